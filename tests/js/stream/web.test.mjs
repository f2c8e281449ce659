import { Duplex, PassThrough, Readable, Writable, addAbortSignal } from 'node:stream';
import { text } from 'node:stream/consumers';
import { finished, pipeline } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const letters = () => Readable.from(['a', 'b'], { objectMode: false });

test('data crosses each adapter', async () => {
  const routes = {
    readable: () => Readable.fromWeb(Readable.toWeb(letters())),
    bytes: () => Readable.toWeb(letters(), { type: 'bytes' }),
    duplexToWeb: () => Readable.toWeb(letters()).pipeThrough(Duplex.toWeb(new PassThrough())),
    duplexFromWeb: () => letters().pipe(Duplex.fromWeb(new TransformStream())),
    writable() {
      const through = new PassThrough();
      letters().pipe(Writable.fromWeb(Writable.toWeb(through)));
      return through;
    },
  };
  for (const [name, route] of Object.entries(routes)) equal(await text(route()), 'ab', name);
});

test('errors cross each adapter', async () => {
  const error = new Error('broken');
  await rejects(text(Readable.toWeb(new Readable({ read() { this.destroy(error); } }))), { message: 'broken' });
  await rejects(text(Readable.fromWeb(new ReadableStream({ pull: (controller) => controller.error(error) }))), { message: 'broken' });
  await rejects(pipeline(letters(), Writable.fromWeb(new WritableStream({ write: () => Promise.reject(error) }))), { message: 'broken' });
  await rejects(ReadableStream.from(['a']).pipeTo(Writable.toWeb(new Writable({ write: (_, __, done) => done(error) }))), { message: 'broken' });
});

test('a source that nobody reads is not drained, and cancelling destroys it', async () => {
  let reads = 0;
  const source = new Readable({ read() { this.push(++reads < 100 ? Buffer.alloc(65536) : null); } });
  const web = Readable.toWeb(source);
  await setImmediate();
  equal(reads < 10, true, `${reads} reads`);
  await web.cancel();
  equal(source.destroyed, true);
});

test('pipeline, finished and addAbortSignal take web streams', async () => {
  const chunks = [];
  const sink = new WritableStream({ write: (chunk) => chunks.push(chunk) });
  await Promise.all([finished(sink), pipeline(ReadableStream.from([1, 2]), new TransformStream(), sink)]);
  deepEqual(chunks, [1, 2]);
  await rejects(finished(addAbortSignal(AbortSignal.abort(), new ReadableStream())), { name: 'AbortError' });
});

test('an adapter refuses what is not its kind of stream', () => {
  for (const Class of [Readable, Writable, Duplex]) {
    for (const method of ['toWeb', 'fromWeb']) throws(() => Class[method]({}), { code: 'ERR_INVALID_ARG_TYPE' });
  }
});
