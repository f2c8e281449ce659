import { createRequire } from 'node:module';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const ending = (stream) => stream[Symbol.for('nodejs.webstream.isClosedPromise')].promise;
const flags = (stream) => ['disturbed', 'readable', 'errored'].filter((name) => stream[Symbol.for(`nodejs.stream.${name}`)]);

test('node:stream/web has the global classes', () => {
  const web = createRequire(import.meta.url)('node:stream/web');
  for (const name of ['ReadableStream', 'WritableStream', 'CountQueuingStrategy', 'TextDecoderStream']) equal(web[name], globalThis[name]);
});

test('a pipe through a transform', async () => {
  const written = [];
  await ReadableStream.from([1, 2, 3])
    .pipeThrough(new TransformStream({ transform: (chunk, controller) => controller.enqueue(chunk * 2) }))
    .pipeTo(new WritableStream({ write: (chunk) => void written.push(chunk) }));
  deepEqual(written, [2, 4, 6]);
});

test('a string is a source, and disposing of an iterator cancels', async () => {
  const stream = ReadableStream.from('abc');
  {
    await using iterator = stream.values();
    equal((await iterator.next()).value, 'a');
  }
  deepEqual(await Array.fromAsync(stream), []);
});

test('a signal stops a pipe, and reaches the sink', async () => {
  const controller = new AbortController();
  let sinkSignal;
  const sink = new WritableStream({ start: ({ signal }) => void (sinkSignal = signal) });
  const piped = new ReadableStream().pipeTo(sink, { signal: controller.signal });
  controller.abort(new RangeError('enough'));
  await rejects(piped, { message: 'enough' });
  equal(sinkSignal.reason, controller.signal.reason);
});

test('streams do not depend on globals that a script can replace', async () => {
  const saved = { AbortController, queueMicrotask };
  Object.assign(globalThis, { AbortController: undefined, queueMicrotask() {} });
  try {
    let signal;
    await ReadableStream.from([1]).tee()[0].pipeTo(new WritableStream({ start: (controller) => void ({ signal } = controller) }));
    equal(signal.aborted, false);
  } finally {
    Object.assign(globalThis, saved);
  }
});

test('the symbols of node:stream follow the state', async () => {
  const stream = ReadableStream.from([1]);
  const ended = ending(stream);
  deepEqual(flags(stream), ['readable']);
  await Array.fromAsync(stream);
  await ended;
  deepEqual(flags(stream), ['disturbed']);

  for (const failing of [new ReadableStream(), new WritableStream()]) {
    const failed = ending(failing);
    failing[Symbol.for('nodejs.webstream.controllerErrorFunction')](new Error('broken'));
    await rejects(failed, { message: 'broken' });
    deepEqual(flags(failing), ['errored']);
  }
});

test('JSON shows nothing of a stream', () => {
  equal(JSON.stringify([new ReadableStream(), new TransformStream(), new WritableStream().getWriter()]), '[{},{},{}]');
});

test('a stream cannot be cloned', () => {
  for (const Class of [ReadableStream, WritableStream, TransformStream]) throws(() => structuredClone(new Class()), { name: 'DataCloneError' });
});

test('a pipe writes after `enqueue` has returned, even if it is then aborted', async () => {
  const written = [];
  const aborter = new AbortController();
  let source;
  const sink = new WritableStream({ write: (chunk) => void written.push(chunk) });
  const piped = new ReadableStream({ start: (controller) => void (source = controller) }).pipeTo(sink, aborter);
  await new Promise((resolve) => setTimeout(resolve));
  source.enqueue(1);
  deepEqual(written, []);
  aborter.abort();
  await rejects(piped, { name: 'AbortError' });
  deepEqual(written, [1]);
});

test('promises that are asked for late tell what has happened', async () => {
  const reader = ReadableStream.from([]).getReader();
  await reader.read();
  equal(await reader.closed, undefined);
  reader.releaseLock();
  await rejects(reader.closed, { code: 'ERR_INVALID_STATE' });

  const writer = new WritableStream().getWriter();
  await writer.abort(new RangeError('enough'));
  await rejects(writer.ready, { message: 'enough' });
  await rejects(writer.closed, { message: 'enough' });
});

test('a closed controller refuses a chunk with the code that libraries look for', () => {
  for (const type of [undefined, 'bytes']) {
    const start = (controller) => (controller.close(), controller.enqueue(new Uint8Array(1)));
    throws(() => new ReadableStream({ type, start }), { code: 'ERR_INVALID_STATE' });
  }
});

test('a byte stream cannot take the pool that small Buffers share', () => {
  const neighbour = Buffer.from('kept');
  throws(() => new ReadableStream({ type: 'bytes', start: (controller) => controller.enqueue(Buffer.from('x')) }), { name: 'TypeError' });
  equal(neighbour.toString(), 'kept');
});

test('a body that is passed on unread gives what its stream would, and is used up', async () => {
  for (const content of ['', 'Zoë', '\ud800', new Uint8Array([104, 105]), 'é'.repeat(200_000), 'x'.repeat(300_000)]) {
    for (const method of ['text', 'bytes']) {
      const expected = await new Response(new Response(content).body.pipeThrough(new TransformStream()))[method]();
      const first = new Response(content);
      const copy = first.clone();
      const got = await new Response(first.body)[method]();
      equal(`${got}`, `${expected}`);
      deepEqual([first.bodyUsed, first.body.locked], [true, true]);
      got.fill?.(0);
      equal(`${await copy[method]()}`, `${expected}`);
    }
  }
});

test('a body that is passed on ends for whoever watches its stream', async () => {
  const { body } = new Response('text');
  const ended = ending(body);
  equal(await new Response(body).text(), 'text');
  await ended;
});

test('a body is read whole whether its chunks are queued or late, and fails with its stream', async () => {
  const read = (source) => new Response(new ReadableStream(source)).text();
  const start = (controller) => ['a', 'b'].forEach((text) => controller.enqueue(new TextEncoder().encode(text)));
  equal(await read({ start: (controller) => (start(controller), controller.close()) }), 'ab');
  equal(await read({ start: (controller) => void (start(controller), setTimeout(() => (start(controller), controller.close()))) }), 'abab');
  await rejects(read({ start, pull: (controller) => controller.error(new Error('midway')) }), { message: 'midway' });
  await rejects(read({ start, pull: (controller) => controller.enqueue('text') }), { name: 'TypeError' });
});
