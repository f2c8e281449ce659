import { once } from 'node:events';
import fs from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { sandbox, text } from './helpers.mjs';

const at = sandbox({ text: 'añb012' });

test('what a ReadStream reads', async () => {
  for (const [options, expected] of [
    [{}, ['añb012']],
    [{ highWaterMark: 2 }, ['a', 'ñb', '01', '2']],
    [{ start: 3, end: 4 }, ['b0']],
    [{ end: 0 }, ['a']],
    [{ start: 99 }, []],
  ]) {
    deepEqual(await fs.createReadStream(at('text'), { encoding: 'utf8', ...options }).toArray(), expected);
  }
});

test('a WriteStream opens, writes in order and closes', async () => {
  const events = [];
  const stream = fs.createWriteStream(at('out'), { flush: true });
  for (const type of ['open', 'ready', 'finish', 'close']) stream.on(type, () => events.push(type));
  await pipeline(Readable.from(['a', 'b', 'c', 'd']), stream);
  await once(fs.createWriteStream(at('out'), { flags: 'r+', start: 1 }).end('XY'), 'close');
  deepEqual([events, stream.bytesWritten, stream.fd, text(at('out'))], [['open', 'ready', 'finish', 'close'], 4, null, 'aXYd']);
});

test('writes keep their order while the file opens', async () => {
  const stream = fs.createWriteStream(at('out'));
  stream.write('a');
  stream.on('open', () => {
    stream.write('b');
    process.nextTick(() => stream.end('c'));
  });
  await once(stream, 'close');
  equal(text(at('out')), 'abc');
});

test('a short write is continued', async () => {
  const write = (fd, buffer, offset, _, position, done) => fs.write(fd, buffer, offset, 1, position, done);
  await once(fs.createWriteStream(at('out'), { fs: { open: fs.open, close: fs.close, write } }).end('slow'), 'close');
  equal(text(at('out')), 'slow');
});

test('a stream closes its FileHandle, unless told not to', async () => {
  const [kept, closed] = [await fs.promises.open(at('out'), 'w'), await fs.promises.open(at('out'))];
  const writer = kept.createWriteStream({ autoClose: false });
  await once(writer.end('kept'), 'finish');
  equal((await kept.stat()).size, 4);
  const reader = closed.createReadStream({ encoding: 'utf8' });
  deepEqual(await once(reader, 'data'), ['kept']);
  await once(reader, 'close');
  await once(writer.destroy(), 'close');
  deepEqual([kept.fd, closed.fd], [-1, -1]);
});

test('failures', async () => {
  await rejects(fs.createReadStream(at('none')).toArray(), { code: 'ENOENT' });
  await rejects(fs.createReadStream(at()).toArray(), { code: 'EISDIR' });
  await rejects(fs.createReadStream(at('text'), { signal: AbortSignal.abort() }).toArray(), { name: 'AbortError' });
  throws(() => fs.createReadStream(at('text'), { start: 2, end: 1 }), { code: 'ERR_OUT_OF_RANGE' });
  throws(() => fs.createWriteStream(null, { fd: 'one' }), { code: 'ERR_INVALID_ARG_TYPE' });
});

test('streams can be subclassed in either style, and see a patched fs', async () => {
  function Old(...args) {
    fs.ReadStream.apply(this, args);
  }
  Old.prototype = Object.create(fs.ReadStream.prototype);
  Old.prototype.open = function () {
    fs.open(at('text'), (_, fd) => this.emit('open', (this.fd = fd)));
  };
  class New extends fs.ReadStream {}

  const { read } = fs;
  let reads = 0;
  fs.read = (...args) => {
    reads++;
    read(...args);
  };
  for (const stream of [new Old(at('ignored'), 'utf8'), new New(at('text'), 'utf8'), fs.ReadStream(at('text'), 'utf8')]) {
    deepEqual([stream instanceof fs.ReadStream, stream instanceof Readable, await stream.toArray()], [true, true, ['añb012']]);
  }
  fs.read = read;
  deepEqual([reads, fs.ReadStream.prototype.constructor === fs.ReadStream], [6, true]);
});
