// Each kind of memory counts while a script holds it, and not once it is garbage.

import { createServer } from 'node:http';
import { brotliCompressSync, constants } from 'node:zlib';
import { deepEqual, equal, rejects, test } from '../harness.mjs';
import { MIB, launch, outcomeOf, run } from './limited.mjs';

const memory = 16 * MIB;
const ENDED = { code: 'ERR_WORKER_OUT_OF_MEMORY', limit: 'memory' };

/** Each makes a thing of about 1 MiB, and has a second function if the thing needs more than to be forgotten. */
const KINDS = {
  'objects': [() => Array.from({ length: 25_000 }, (_, index) => ({ index }))],
  'strings': [() => Buffer.alloc(MIB, 'a').toString()],
  'ArrayBuffers': [() => new ArrayBuffer(MIB)],
  'small ArrayBuffers': [() => Array.from({ length: 2500 }, () => new ArrayBuffer(128))],
  'SharedArrayBuffers': [() => new SharedArrayBuffer(MIB)],
  'resizable buffers': [() => [new ArrayBuffer(0, { maxByteLength: MIB })].filter((buffer) => !buffer.resize(MIB))],
  'growable shared buffers': [() => [new SharedArrayBuffer(0, { maxByteLength: MIB })].filter((buffer) => !buffer.grow(MIB))],
  'reserved address space': [() => new ArrayBuffer(0, { maxByteLength: 2 ** 34 })],
  'buffers that natives made': [() => crypto.randomBytes(MIB)],
  'transferred buffers': [() => [new ArrayBuffer(MIB)].map((buffer) => structuredClone(buffer, { transfer: [buffer] }))],
  'wasm memories': [() => new WebAssembly.Memory({ initial: 16, maximum: 16 })],
  'wasm memories grown from JavaScript': [() => [new WebAssembly.Memory({ initial: 0, maximum: 16 })].filter((own) => !own.grow(16))],
  'shared wasm memories': [() => [new WebAssembly.Memory({ initial: 0, maximum: 16, shared: true })].filter((own) => !own.grow(16))],
  'wasm memories grown from within': [
    () => {
      // The start function is `memory.grow(16)`.
      globalThis.grower ??= new WebAssembly.Module(wasm([1, [1, 96, 0, 0]], [3, [1, 0]], [5, [1, 1, 0, 16]], [8, [0]], [10, [1, 7, 0, 65, 16, 64, 0, 26, 11]]));
      return new WebAssembly.Instance(globalThis.grower);
    },
  ],
  'wasm tables': [() => new WebAssembly.Table({ element: 'externref', initial: MIB / 8 })],
  'wasm modules': [() => new WebAssembly.Module(wasm([0, Buffer.alloc(MIB / 4)]))],
  'wasm modules behind instances': [async () => (await WebAssembly.instantiate(wasm([0, Buffer.alloc(MIB / 4)]))).instance],
  'cloned wasm modules': [async () => structuredClone(await WebAssembly.compile(wasm([0, Buffer.alloc(MIB / 4)])))],
  'Intl objects': [() => (globalThis.segmenter ??= new Intl.Segmenter()).segment((globalThis.text ??= 'x'.repeat(MIB / 2)))],
  'compiled code': [() => new Function(`return '${Math.random()}${'x'.repeat(MIB)}'`)],
  'contexts': [() => Array.from({ length: 5 }, () => require('node:vm').createContext({}, { microtaskMode: 'afterEvaluate' }))],
  'wasm modules of a context': [() => require('node:vm').runInNewContext('WebAssembly.compile(bytes)', { bytes: wasm([0, Buffer.alloc(MIB / 4)]) })],
  'regular expressions': [() => new RegExp(`${Math.random()}${'x'.repeat(MIB)}`)],
  'compressors': [
    () => Promise.all([zlib.createGzip(), zlib.createDeflate(), zlib.createGzip()].map((stream) => {
      return new Promise((resolve) => stream.write('a', () => resolve(stream)));
    })),
    (streams) => Promise.all(streams.map((stream) => once(stream.end().resume(), 'end'))),
  ],
  'hashes': [() => Array.from({ length: 400 }, () => crypto.createHash('sha256').update(new Uint8Array(1 << 13)))],
  'variables of process.env': [() => void (process.env[`KEPT_${globalThis.made}`] = 'x'.repeat(MIB)), () => delete process.env[`KEPT_${globalThis.made}`]],
  'ports': [() => Array.from({ length: 200 }, () => new MessageChannel()), (channels) => Promise.all(channels.map(({ port1, port2 }) => once(port2, 'close', port1.close())))],
  'messages for a port': [
    () => {
      const { port1, port2 } = new MessageChannel();
      port1.postMessage((globalThis.text ??= 'x'.repeat(MIB)));
      return port2;
    },
    (port) => [receiveMessageOnPort(port), port.close()],
  ],
  'messages for a BroadcastChannel': [
    () => {
      const channels = Array.from({ length: 5 }, () => new BroadcastChannel(`${globalThis.made}`));
      channels[0].postMessage((globalThis.text ??= 'x'.repeat(MIB / 4)));
      return channels;
    },
    (channels) => channels.forEach((channel) => channel.close()),
  ],
  'values in a channel': [() => [chan(1)].filter((channel) => channel.send((globalThis.text ??= 'x'.repeat(MIB))))],
};

for (const [kind, [make, release = () => {}]] of Object.entries(KINDS)) {
  const loop = (count, use) => `async () => {
    const kept = [];
    for (globalThis.made = 0; made < ${count}; made++) await (${use})(await (${make})());
    // An audit may be a few milliseconds behind.
    for (const end = Date.now() + ${count < 50 ? 2000 : 0}; Date.now() < end; );
    return kept.length;
  }`;
  test(`${kind} count`, () => rejects(run({ memory }, loop(24, '(thing) => kept.push(thing)')), ENDED));
  test(`${kind} do not count as garbage`, async () => equal(await run({ memory }, loop(50, release)), 0));
}

/** What could never fit is refused, and the worker goes on. */
const REFUSED = [
  [() => new ArrayBuffer(17 * MIB), 'RangeError'],
  [() => new SharedArrayBuffer(2 ** 32), 'RangeError'],
  [() => new ArrayBuffer(0, { maxByteLength: 2 ** 30 }).resize(2 ** 30), 'RangeError'],
  [() => new ArrayBuffer(0, { maxByteLength: 2 ** 44 }), 'RangeError'],
  [() => new WebAssembly.Memory({ initial: 1000 }), 'RangeError'],
  [() => new WebAssembly.Memory({ initial: 1 }).grow(1000), 'RangeError'],
  [() => WebAssembly.compile(wasm([0, Buffer.alloc(4 * MIB)])), 'memory'],
  [() => new Promise((_, reject) => crypto.randomBytes(17 * MIB, reject)), 'memory'],
  [() => crypto.scryptSync('', '', 1, { N: 2 ** 16, maxmem: 2 ** 30 }), 'memory'],
  [() => zlib.brotliCompressSync(Buffer.alloc(2 * MIB)), 'memory'],
  [() => zlib.zstdCompressSync(Buffer.alloc(4 * MIB), { params: { 100: 22 } }), 'memory'],
  // A frame with a window of 128 MiB.
  [() => zlib.zstdDecompressSync(Buffer.from('28b52ffd0088190000616263', 'hex')), 'memory'],
];

for (const [body, refusal] of REFUSED) {
  test(`${body} is refused`, async () => {
    equal(await run({ memory }, `async () => { try { await (${body})(); } catch (error) { return error.limit ?? error.name; } }`), refusal);
  });
}

/** These share the budget with the worker that starts them. */
const SHARERS = {
  'workers': () => new Promise(() => [1, 2, 3].forEach(() => start('globalThis.kept = new ArrayBuffer(5 * 2 ** 20); setInterval(() => {}, 1e6)'))),
  'idle workers': () => new Promise(() => Array.from({ length: 16 }, () => start('setInterval(() => {}, 1e6)'))),
  'a worker with a higher limit': () => once(start('for (globalThis.kept = []; kept.length < 24; ) kept.push(new ArrayBuffer(2 ** 20)); for (;;);', { limits: { memory: 2 ** 30 } }), 'exit'),
  'tasks': () => go(() => { for (const kept = []; ; ) if (kept.length < 24) kept.push(new ArrayBuffer(2 ** 20)); }).catch(() => {}),
  'tasks and results that wait': () => { for (const text = 'x'.repeat(2 ** 16); ; ) go((own) => own, text); },
  'messages that the parent has not read': () => { for (const text = 'x'.repeat(2 ** 16); ; ) workerData.postMessage(text); },
  'waits of Atomics.waitAsync': () => { for (const cell = new Int32Array(new SharedArrayBuffer(4)); ; Atomics.notify(cell, 0)) Atomics.waitAsync(cell, 0, 0, 1e9); },
  'the types of wasm modules that are gone': () => {
    for (let serial = 0; serial < 400; serial++) {
      const parameters = Array.from({ length: 1000 }, (_, bit) => (bit < 9 && (serial >> bit) & 1 ? 126 : 127));
      globalThis.last = new WebAssembly.Module(new Uint8Array(wasm([0, [0]], [1, [5, ...Array(5).fill([96, 232, 7, ...parameters, 0]).flat()]])).buffer);
    }
  },
  'pending operations': () => { for (;;) require('node:fs').stat('.', () => {}); },
};

for (const [name, body] of Object.entries(SHARERS)) {
  test(`${name} count`, async () => {
    const { port1, port2 } = new MessageChannel();
    await rejects(run({ memory }, body, { workerData: port1, transferList: [port1] }), { limit: 'memory' });
    port2.close();
  });
}

test('a worker that holds over half of its budget churns through much more, and so do its children', async () => {
  const body = async () => {
    const kept = new ArrayBuffer(18 * MIB);
    const churn = 'for (let count = 0; count < 200; count++) new Uint8Array(2 ** 20)';
    const children = [start(churn), start(churn)].map((child) => once(child, 'exit'));
    for (let count = 0; count < 200; count++) new Uint8Array(MIB).at(0);
    return [await Promise.all(children), kept.byteLength / MIB];
  };
  deepEqual(await run({ memory: 32 * MIB }, body), [[0, 0], 18]);
});

test("an idle isolate's garbage is collected for another's sake", async () => {
  const body = async () => {
    await once(start(`new ArrayBuffer(9 * 2 ** 20); require('node:worker_threads').parentPort.on('message', () => {}).postMessage(0)`), 'message');
    const kept = new ArrayBuffer(9 * MIB);
    await new Promise((resolve) => setTimeout(resolve, 50));
    return kept.byteLength / MIB;
  };
  equal(await run({ memory }, body), 9);
});

for (const options of [{}, { maxByteLength: MIB }]) {
  test(`a buffer made with ${JSON.stringify(options)} stops counting once it has been given away`, async () => {
    const body = async (own) => {
      for (let count = 0; count < 40; count++) {
        const { buffer } = new Uint8Array(new ArrayBuffer(MIB, own)).fill(count, 0, 1);
        parentPort.postMessage(buffer, [buffer]);
        await once(parentPort, 'message');
      }
    };
    const [worker, kept] = [launch({ memory }, body, { workerData: options }), []];
    worker.on('message', (buffer) => buffer instanceof ArrayBuffer && worker.postMessage(kept.push(buffer)));
    equal((await outcomeOf(worker)).code, 0);
    deepEqual(kept.map((buffer) => new Uint8Array(buffer)[0]), [...Array(40).keys()]);
  });
}

/** Each takes far more than the budget inside one call to V8, which answers no interrupt. */
const SILENT = [
  () => structuredClone(Array(10_000).fill('x'.repeat(MIB))),
  () => new RegExp('[\\p{L}]'.repeat(200_000), 'u'),
  () => 'x'.repeat(2 ** 28).at(-1),
];

for (const body of SILENT) {
  test(`${body} is stopped on its way`, async () => {
    const before = process.memoryUsage.rss();
    await rejects(run({ memory }, body), ENDED);
    equal(process.memoryUsage.rss() - before < 512 * MIB, true);
  });
}

/** The same, in calls that run JavaScript and so do answer. */
const HIDDEN = [
  (text) => JSON.stringify(Array(500).fill({ toJSON: () => text })),
  (text) => structuredClone(Array.from({ length: 500 }, () => ({ get text() { return text; } }))),
];

for (const body of HIDDEN) {
  test(`${body} is stopped on its way`, async () => {
    const calls = new Int32Array(new SharedArrayBuffer(4));
    const counted = `${body}`.replace(/(?<==> |return )text/, '(Atomics.add(workerData, 0, 1), text)');
    await rejects(run({ memory }, `() => (${counted})('x'.repeat(MIB))`, { workerData: calls }), ENDED);
    equal(calls[0] > 16 && calls[0] < 400, true, `${calls} MiB`);
  });
}

test('churn in one long turn is not growth, even while the rest of the process grows', async () => {
  const [stage, kept] = [new Int32Array(new SharedArrayBuffer(8)), []];
  const body = (own) => {
    for (let count = 0; count < 60 || own[1] === 0; Atomics.store(own, 0, ++count)) JSON.stringify(new Uint8Array(4 * MIB).fill(1).length + 'x'.repeat(MIB));
    return 'done';
  };
  const outcome = run({ memory }, body, { workerData: stage });
  while (Atomics.load(stage, 0) < 10) await new Promise((resolve) => setTimeout(resolve, 1));
  while (kept.length < 4) kept.push(Buffer.alloc(40 * MIB, 1));
  Atomics.store(stage, 1, 1);
  equal(await outcome, 'done');
});

test('the same wasm types are paid for once', async () => {
  const body = () => {
    const bytes = wasm([1, [5, ...Array(5).fill([96, 232, 7, ...Array(1000).fill(127), 0]).flat()]]);
    for (let count = 0; count < 400; count++) globalThis.last = new WebAssembly.Module(bytes);
    return 'done';
  };
  equal(await run({ memory }, body), 'done');
});

test("the windows of fetch's decompressors count as they fill", async () => {
  const params = { [constants.BROTLI_PARAM_QUALITY]: 2, [constants.BROTLI_PARAM_LGWIN]: 24 };
  const bodies = [MIB / 4, 12 * MIB].map((size) => brotliCompressSync(Buffer.alloc(size), { params }));
  const server = createServer(({ url }, response) => response.setHeader('content-encoding', 'br').end(bodies[url.slice(1)]));
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const body = async (url) => {
    const readers = [];
    while (readers.length < 8) {
      readers.push((await fetch(url)).body.getReader());
      await readers.at(-1).read();
    }
    return 'done';
  };
  const [small, large] = [0, 1].map((index) => ({ workerData: `http://127.0.0.1:${server.address().port}/${index}` }));
  try {
    equal(await run({ memory }, body, small), 'done');
    equal(await run({ memory }, body, large).catch((error) => error.limit), 'memory');
  } finally {
    server.close();
  }
});

test('resourceLimits cannot exceed the budget', async () => {
  const resourceLimits = { maxOldGenerationSizeMb: 4096, maxYoungGenerationSizeMb: 1024, codeRangeSizeMb: 2048 };
  const limits = await run({ memory }, () => require('node:worker_threads').resourceLimits, { resourceLimits });
  deepEqual({ ...limits }, { maxOldGenerationSizeMb: 20, maxYoungGenerationSizeMb: 3, codeRangeSizeMb: 20, stackSizeMb: 4 });
});

test('a suspended WebAssembly stack counts, and can be used again', async () => {
  const body = async (atOnce) => {
    const f = new WebAssembly.Suspending(() => new Promise(setImmediate));
    // Its export `g` calls its import `m.f`.
    const bytes = wasm([1, [1, 96, 0, 0]], [2, [1, 1, 109, 1, 102, 0, 0]], [3, [1, 0]], [7, [1, 1, 103, 0, 1]], [10, [1, 4, 0, 16, 0, 11]]);
    const call = WebAssembly.promising(new WebAssembly.Instance(new WebAssembly.Module(bytes), { m: { f } }).exports.g);
    for (let round = 0; round < 50; round++) await Promise.all(Array.from({ length: atOnce }, () => call()));
    return 'done';
  };
  equal(await run({ memory }, body, { workerData: 4 }), 'done');
  await rejects(run({ memory }, body, { workerData: 100 }), ENDED);
});

test('WebAssembly works as it does without a budget', async () => {
  const body = async () => {
    class Own extends WebAssembly.Module {}
    const [module, failure] = [new Own(wasm()), (error) => error.name];
    return [
      module instanceof Own,
      (await WebAssembly.instantiate(module)) instanceof WebAssembly.Instance,
      Object.keys(await WebAssembly.instantiate(new Uint8Array(wasm()).buffer)),
      await WebAssembly.compile(new Uint8Array(8)).catch(failure),
      await WebAssembly.instantiate('text').catch(failure),
    ];
  };
  deepEqual(await run({}, body), await run(undefined, body));
});

test('a small typed array gives its buffer while the budget is overdrawn for a moment', async () => {
  const body = () => {
    const [small, text] = [new Uint8Array(64), 'x'.repeat(12 * MIB)];
    Object.assign(process.env, { FIRST: text, SECOND: text });
    const { byteLength } = small.buffer;
    ['FIRST', 'SECOND'].forEach(Reflect.deleteProperty.bind(null, process.env));
    return byteLength;
  };
  // The budget's monitor may end it in that moment, but V8 must not give up on it.
  const outcome = await run({ memory }, body).catch((error) => error.message);
  equal(outcome === 64 || outcome.endsWith('the memory budget is used up'), true, outcome);
});

test('a module in shared memory compiles as it does without a budget', async () => {
  const body = () => {
    const bytes = wasm([0, [1, 97, 7]]);
    const shared = new Uint8Array(new SharedArrayBuffer(bytes.length + 1), 1);
    shared.set(bytes);
    return [...new Uint8Array(WebAssembly.Module.customSections(new WebAssembly.Module(shared), 'a')[0])];
  };
  deepEqual([await run({}, body), await run(undefined, body)], [[7], [7]]);
});
