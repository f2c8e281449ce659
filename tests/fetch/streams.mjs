import { deepEqual, equal, rejects, test } from '../js/harness.mjs';
import { A, at, bytes, counter, echo, fails, pause, raw, until } from './helpers.mjs';

const HALF_A_BODY = 'HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nx';
/** Far more than the kernel's buffers hold. */
const TOO_MUCH = 64 << 20;

const post = (body, init) => ({ method: 'POST', body, duplex: 'half', ...init });

async function expectToLevelOff(measure) {
  for (let last = -1, now; (now = await measure()) !== last || now === 0; last = now) {
    equal(now < TOO_MUCH, true, 'backpressure:');
    for (let turn = 0; turn < 5; turn++) await pause();
  }
}

test('both bodies stream at once', async () => {
  const { readable, writable } = new TransformStream();
  const writer = writable.getWriter();
  const reader = (await fetch(`${A}/duplex`, post(readable))).body.getReader();
  for (const word of ['ping', 'pong']) {
    await writer.write(bytes(word));
    deepEqual((await reader.read()).value, bytes(word));
  }
  await writer.close();
  equal((await reader.read()).done, true);
});

test('large bodies arrive whole', async () => {
  const body = Uint8Array.from({ length: 1 << 20 }, (_, index) => index % 251);
  const back = await (await fetch(`${A}/duplex`, post(ReadableStream.from([body])))).bytes();
  equal(Buffer.compare(back, body), 0);
});

test('a body reads the same in every way, whatever its size and its characters', async () => {
  const ways = {
    text: (response) => response.text(),
    json: async (response) => JSON.stringify(await response.json()),
    bytes: async (response) => Buffer.from(await response.bytes()).toString(),
    stream: async (response) => Buffer.concat(await Array.fromAsync(response.body)).toString(),
    clone: (response) => response.clone().text(),
    upload: async (response) => (await echo(A, post(response.body))).body,
  };
  for (const text of ['', 'plain', 'Zoë 😀', 'x'.repeat(40_000), 'é'.repeat(300_000)]) {
    const body = JSON.stringify(text);
    for (const coding of ['identity', 'gzip']) {
      for (const [name, read] of Object.entries(ways)) {
        const response = await fetch(at('/encode', { as: coding }), post(body));
        equal((await read(response)) === body, true, `${name} of ${body.length} in ${coding}:`);
      }
    }
  }
});

test('a download that is uploaded waits for the server, and ends with the upload', async () => {
  const controller = new AbortController();
  const { body } = await fetch(at('/endless', { tag: 'relayed' }));
  const response = fetch(`${A}/deaf`, post(body, { signal: controller.signal }));
  await expectToLevelOff(() => counter('relayed bytes'));
  controller.abort();
  await rejects(response, { name: 'AbortError' });
  await until('relayed closed');
});

test('a download that is uploaded must be complete, and as long as the upload says', async () => {
  await fails(fetch(A, post((await fetch(raw(HALF_A_BODY))).body)), undefined);
  const { body } = await fetch(at('/endless'));
  await fails(fetch(A, post(body, { headers: { 'content-length': 5 } })), 'UND_ERR_REQ_CONTENT_LENGTH_MISMATCH');
});

test('a download waits for its reader, and cancelling closes the connection', async () => {
  const reader = (await fetch(at('/endless', { tag: 'slow' }))).body.getReader();
  await reader.read();
  await expectToLevelOff(() => counter('slow bytes'));
  await reader.cancel();
  await until('slow closed');
});

test('an upload waits for the server, and aborting cancels its stream', async () => {
  const [controller, cancelled] = [new AbortController(), Promise.withResolvers()];
  let pulled = 0;
  const body = new ReadableStream({
    pull(stream) {
      stream.enqueue(new Uint8Array(1 << 16));
      pulled += 1 << 16;
    },
    cancel: cancelled.resolve,
  });
  const response = fetch(`${A}/deaf`, post(body, { signal: controller.signal }));
  await expectToLevelOff(() => pulled);
  controller.abort();
  await rejects(response, { name: 'AbortError' });
  equal(await cancelled.promise, controller.signal.reason);
});

test('an upload that fails, fails the fetch', async () => {
  const broken = new ReadableStream({ pull: (stream) => stream.error(Object.assign(new Error(), { code: 'MINE' })) });
  await fails(fetch(A, post(broken)), 'MINE');
  await fails(fetch(A, post(ReadableStream.from(['text']))), 'ERR_INVALID_ARG_TYPE');
  const sized = (length) => post(ReadableStream.from([bytes('abc')]), { headers: { 'content-length': length } });
  for (const length of [2, 4]) await fails(fetch(A, sized(length)), 'UND_ERR_REQ_CONTENT_LENGTH_MISMATCH');
  equal((await echo(A, sized(3))).body, 'abc');
});

test('abort works at every stage', async () => {
  await rejects(fetch(A, { signal: AbortSignal.abort() }), { name: 'AbortError' });
  await rejects(fetch(at('/stall'), { signal: AbortSignal.timeout(1) }), { name: 'TimeoutError' });
  for (const [tag, sent, wait] of [
    ['head', '', (response) => response],
    ['text', HALF_A_BODY, async (response) => (await response).text()],
    ['unread', HALF_A_BODY, async (response) => (await response).body.getReader().closed],
  ]) {
    const controller = new AbortController();
    const response = fetch(at('/stall', { tag, bytes: sent }), { signal: controller.signal });
    const outcome = wait(response);
    await (sent ? response : until(`${tag} requests`));
    controller.abort(new RangeError(tag));
    await rejects(outcome, { name: 'RangeError', message: tag });
    await until(`${tag} closed`);
  }
});

test('abort reaches a body that has all arrived', async () => {
  for (const read of [
    (response) => response.text(),
    (response) => response.body.getReader().read(),
    (response) => response.body.getReader().closed,
  ]) {
    const controller = new AbortController();
    const response = await fetch(A, controller);
    controller.abort();
    await rejects(read(response), { name: 'AbortError' });
  }
  for (const wait of [(response) => response.text(), (response) => response.body.getReader().closed]) {
    const controller = new AbortController();
    const outcome = wait(await fetch(A, controller));
    controller.abort();
    await rejects(outcome, { name: 'AbortError' });
  }
});

test('a forgotten response is closed, though its signal lives on', async () => {
  globalThis.controller = new AbortController();
  await fetch(at('/stall', { tag: 'forgotten', bytes: HALF_A_BODY }), globalThis.controller).then(() => {});
  // Large buffers bring on a full collection.
  while ((await counter('forgotten closed')) === 0) globalThis.ballast = new ArrayBuffer(TOO_MUCH);
});

test("a worker's connections end with it", async () => {
  const { Worker } = await import('node:worker_threads');
  const url = at('/stall', { tag: 'worker', bytes: HALF_A_BODY });
  const worker = new Worker(`fetch(${JSON.stringify(url)}).then((response) => response.text())`, { eval: true });
  await until('worker requests');
  await worker.terminate();
  await until('worker closed');
});

test('unread bodies and idle connections let the program end', async () => {
  globalThis.unread = [await fetch(at('/endless')), (await fetch(at('/stall', { bytes: HALF_A_BODY }))).body];
  equal((await echo(A)).method, 'GET');
});

test('a body counts as used from the moment that reading it starts', async () => {
  const response = new Response(ReadableStream.from([bytes('a')]));
  const text = response.text();
  equal(response.bodyUsed, true);
  equal(await text, 'a');
});

test("a chunk's size may have any number of leading zeros", async () => {
  const zeros = '0'.repeat(20);
  const wire = `HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n${zeros}2\r\nhi\r\n${zeros}\r\n\r\n`;
  equal(await (await fetch(raw(wire))).text(), 'hi');
});
