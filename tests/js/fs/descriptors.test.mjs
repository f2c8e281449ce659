import { once } from 'node:events';
import fs from 'node:fs';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { sandbox, text } from './helpers.mjs';

const at = sandbox({ digits: '0123456789', lines: 'one\r\ntwo\nthree' });

test('each way to call read', async () => {
  for (const [args, expected] of [
    [[], '0123'],
    [[1, 2, null], '.01.'],
    [[0, 4, 8], '89..'],
    [[0, 4, 7n], '789.'],
    [[{ offset: 2, position: 5 }], '..56'],
    [[0, 0, 0], '....'],
  ]) {
    await using handle = await fs.promises.open(at('digits'));
    const fds = [fs.openSync(at('digits')), fs.openSync(at('digits'))];
    const buffers = [0, 1, 2].map(() => Buffer.from('....'));
    const counts = [
      fs.readSync(fds[0], buffers[0], ...args),
      (await promisify(fs.read)(fds[1], buffers[1], ...args)).bytesRead,
      (await handle.read(buffers[2], ...args)).bytesRead,
    ];
    deepEqual(buffers.map(String), Array(3).fill(expected));
    deepEqual(counts, Array(3).fill(expected.replaceAll('.', '').length));
    fds.forEach((fd) => fs.closeSync(fd));
  }
});

test('each way to call write', async () => {
  const fd = fs.openSync(at('out'), 'w+');
  equal(fs.writeSync(fd, 'é'), 2);
  equal(fs.writeSync(fd, Buffer.from('abcd'), 1, 2), 2);
  equal(fs.writeSync(fd, '58', 2, 'hex'), 1);
  equal(fs.writeSync(fd, Buffer.from('def'), { offset: 1 }), 2);
  const buffers = [Buffer.from('g'), Buffer.from('hij')];
  deepEqual({ ...(await promisify(fs.write)(fd, '!', 20)) }, { bytesWritten: 1, buffer: '!' });
  equal(fs.writevSync(fd, buffers), 4);
  fs.ftruncateSync(fd, 9);
  deepEqual([text(at('out')), fs.fstatSync(fd).size], ['éXcefghi', 9]);
  deepEqual([fs.readvSync(fd, buffers, 2), ...buffers.map(String)], [4, 'X', 'cef']);
  equal((await promisify(fs.readv)(fd, [Buffer.alloc(0)])).bytesRead, 0);
  await promisify(fs.close)(fd);
});

test('bad arguments', () => {
  const [fd, buffer] = [fs.openSync(at('digits')), Buffer.alloc(4)];
  for (const [call, code] of [
    [() => fs.readSync(fd, buffer, 2, 3, 0), 'ERR_OUT_OF_RANGE'],
    [() => fs.readSync(fd, buffer, 0, 1, '1'), 'ERR_INVALID_ARG_TYPE'],
    [() => fs.readSync(fd, Buffer.alloc(0), 0, 1, 0), 'ERR_INVALID_ARG_VALUE'],
    [() => fs.writeSync(fd, buffer, 5), 'ERR_OUT_OF_RANGE'],
    [() => fs.writeSync(fd, {}), 'ERR_INVALID_ARG_TYPE'],
    [() => fs.writeSync(fd, 'x'), 'EBADF'],
    [() => fs.fstatSync(-1), 'ERR_OUT_OF_RANGE'],
    [() => fs.fsync(fd), 'ERR_INVALID_ARG_TYPE'],
    [() => [fs.closeSync(fd), fs.closeSync(fd)], 'EBADF'],
  ]) {
    throws(call, { code });
  }
});

test('a FileHandle closes after the calls in progress', async () => {
  const handle = await fs.promises.open(at('out'), 'w');
  const writing = handle.write(Buffer.alloc(2 << 20));
  await Promise.all([writing, handle.close(), handle.close()]);
  deepEqual([handle.fd, fs.statSync(at('out')).size], [-1, 2 << 20]);
  await rejects(handle.stat(), { code: 'EBADF', syscall: 'fstat' });
});

test('a FileHandle as lines and as a web stream, and a file as a Blob', async () => {
  const lines = await fs.promises.open(at('lines'));
  deepEqual(await Array.fromAsync(lines.readLines()), ['one', 'two', 'three']);
  const digits = await fs.promises.open(at('digits'));
  equal(`${Buffer.concat(await Array.fromAsync(digits.readableWebStream({ autoClose: true })))}`, '0123456789');
  throws(() => digits.readableWebStream(), { code: 'ERR_INVALID_STATE' });
  const blob = await fs.openAsBlob(at('digits'), { type: 'text/plain' });
  deepEqual([blob.type, await blob.slice(8).text()], ['text/plain', '89']);
});

test("a worker may use its parent's descriptors, and its own end with it", async () => {
  const fd = fs.openSync(at('digits'));
  const source = `const fs = require('fs'), { parentPort, workerData: [fd, path] } = require('worker_threads');
    parentPort.postMessage([fs.readFileSync(fd, 'utf8'), fs.openSync(path)]);`;
  const worker = new Worker(source, { eval: true, workerData: [fd, at('lines')] });
  const [[[contents, own]]] = await Promise.all([once(worker, 'message'), once(worker, 'exit')]);
  deepEqual([contents, fs.fstatSync(fd).size], ['0123456789', 10]);
  throws(() => fs.fstatSync(own), { code: 'EBADF' });
  fs.closeSync(fd);
});

if (process.versions.isoproc) {
  test("the runtime's own descriptors are out of reach", () => {
    const isPoller = (fd) => fs.existsSync(`/proc/self/fd/${fd}`) && fs.readlinkSync(`/proc/self/fd/${fd}`).includes('eventpoll');
    const poller = Number(fs.readdirSync('/proc/self/fd').find(isPoller));
    for (const name of ['fstatSync', 'readFileSync', 'closeSync']) throws(() => fs[name](poller), { code: 'EBADF' });
  });

  test('a write in flight reaches its own file after a close', async () => {
    const fd = fs.openSync(at('first'), 'w');
    const writing = promisify(fs.write)(fd, 'mine');
    fs.closeSync(fd);
    const next = fs.openSync(at('second'), 'w');
    await writing;
    fs.closeSync(next);
    deepEqual([text(at('first')), text(at('second'))], ['mine', '']);
  });

  test('importing node:fs loads no streams', async () => {
    const source = `import('node:fs').then(() => require('worker_threads').parentPort.postMessage(process.moduleLoadList.join()))`;
    const [loaded] = await once(new Worker(source, { eval: true }), 'message');
    deepEqual([/node\/fs/.test(loaded), /node\/stream|fs\/streams/.test(loaded)], [true, false]);
  });
}
