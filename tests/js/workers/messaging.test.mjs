import { markAsUncloneable, receiveMessageOnPort } from 'node:worker_threads';
import { deepEqual, equal, test, throws } from '../harness.mjs';
import { next, run, start } from './helpers.mjs';

test('values come back from a worker unchanged', async () => {
  const cycle = { name: 'cycle' };
  cycle.self = cycle;
  const values = [undefined, -0, 1n, '\ud800é', new Date(1), /a/gy, new Set([new Map([[1, 2]])]), new Float32Array([1.5]), new TypeError('t'), cycle];
  const worker = start("threads.parentPort.on('message', post)");
  for (const value of values) {
    worker.postMessage(value);
    deepEqual(await next(worker), value);
  }
  await worker.terminate();
});

test('what cannot be cloned or transferred throws', () => {
  const [{ port1, port2 }, buffer, marked] = [new MessageChannel(), new ArrayBuffer(1), {}];
  markAsUncloneable(marked);
  const cases = [
    [() => {}],
    [Symbol('s')],
    [new WeakMap()],
    [marked],
    [port2],
    [null, [port1]],
    [null, [buffer, buffer]],
    [null, [{}]],
    [[buffer, () => {}], [buffer]],
  ];
  for (const args of cases) throws(() => port1.postMessage(...args), { name: 'DataCloneError' });
  equal(buffer.detached, false);
});

test('a value that is too deep throws', () => {
  let deep = [];
  for (let level = 0; level < 1e5; level++) deep = [deep];
  throws(() => structuredClone(deep), { name: 'RangeError' });
});

test('a transferred buffer moves, and stays resizable', () => {
  const bytes = new Uint8Array(new ArrayBuffer(2, { maxByteLength: 4 })).fill(7);
  const moved = structuredClone(bytes, { transfer: [bytes.buffer] });
  moved.buffer.resize(3);
  deepEqual([bytes.length, ...moved], [0, 7, 7, 0]);
});

test('a port travels inside a port, with the messages that wait in it', async () => {
  const [outer, inner] = [new MessageChannel(), new MessageChannel()];
  inner.port1.postMessage('waiting');
  outer.port1.postMessage(inner.port2, [inner.port2]);
  const source = 'const { receiveMessageOnPort: take } = threads; post(take(take(threads.workerData).message).message)';
  deepEqual((await run(source, { workerData: outer.port2, transferList: [outer.port2] })).messages, ['waiting']);
});

test('close comes after the messages before it', async () => {
  const [{ port1, port2 }, seen] = [new MessageChannel(), []];
  for (const value of [1, 2, 3]) port1.postMessage(value);
  port1.close();
  deepEqual(receiveMessageOnPort(port2), { message: 1 });
  await next(port2.on('message', (value) => seen.push(value)), 'close');
  deepEqual(seen, [2, 3]);
});

test('nothing that a worker sent is lost when it exits', async () => {
  const { messages } = await run('for (let n = 0; n < 2000; n++) post(n); process.exit()');
  deepEqual(messages, Array.from({ length: 2000 }, (_, n) => n));
});

test('a broadcast reaches every other channel of its name', async () => {
  const [own, other] = [new BroadcastChannel('news'), new BroadcastChannel('other')];
  const source = "const channel = new BroadcastChannel('news'); channel.onmessage = ({ data }) => { post(data); channel.close(); }; post()";
  const workers = [start(source), start(source)];
  await Promise.all(workers.map((worker) => next(worker)));
  own.postMessage('hello');
  deepEqual(await Promise.all(workers.map((worker) => next(worker))), ['hello', 'hello']);
  deepEqual([receiveMessageOnPort(own), receiveMessageOnPort(other)], [undefined, undefined]);
  for (const channel of [own, other]) channel.close();
  throws(() => own.postMessage(1), { name: 'InvalidStateError' });
});

test('workers share a SharedArrayBuffer, and wake a waiter', async () => {
  const counter = new Int32Array(new SharedArrayBuffer(8));
  const woken = Atomics.waitAsync(counter, 1, 0).value;
  const source = 'for (let n = 0; n < 1e4; n++) Atomics.add(threads.workerData, 0, 1); Atomics.notify(threads.workerData, 1)';
  await Promise.all([1, 2, 3].map(() => run(source, { workerData: counter })));
  deepEqual([counter[0], await woken], [3e4, 'ok']);
});

test('and WebAssembly modules and memories', async () => {
  // (func (export "f") (result i32) i32.const 42)
  const module = await WebAssembly.compile(Uint8Array.fromHex('0061736d010000000105016000017f03020100070501016600000a06010400412a0b'));
  const memory = new WebAssembly.Memory({ initial: 1, maximum: 2, shared: true });
  const source = `
    const { module: compiled, memory } = threads.workerData;
    memory.grow(1);
    new Uint8Array(memory.buffer)[65536] = new WebAssembly.Instance(compiled).exports.f();`;
  await run(source, { workerData: { module, memory } });
  deepEqual([memory.grow(0), new Uint8Array(memory.buffer)[65536]], [2, 42]);
});
