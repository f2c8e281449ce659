import { SHARE_ENV, Worker, setEnvironmentData } from 'node:worker_threads';
import { deepEqual, equal, test, throws } from '../harness.mjs';
import { next, outcome, run, start } from './helpers.mjs';

test('a worker gets what its options give it', async () => {
  setEnvironmentData('key', 'inherited');
  const cases = [
    ['threads.workerData', { workerData: new Map([[1, 2n]]) }, new Map([[1, 2n]])],
    ['process.argv.slice(2)', { argv: ['a', 1] }, ['a', '1']],
    ['{ ...process.env }', { env: { ONLY: 1 } }, { ONLY: '1' }],
    ['threads.threadName', { name: 'named' }, 'named'],
    ['threads.resourceLimits.maxOldGenerationSizeMb', { resourceLimits: { maxOldGenerationSizeMb: 24 } }, 24],
    ["threads.getEnvironmentData('key')", {}, 'inherited'],
    ['[threads.isMainThread, threads.threadId > 0]', {}, [false, true]],
  ];
  for (const [source, options, value] of cases) deepEqual((await run(`post(${source})`, options)).messages, [value], source);
});

test('env is a copy unless it is shared', async () => {
  await run("process.env.COPIED = 'yes'");
  await run("process.env.SHARED = 'yes'", { env: SHARE_ENV });
  deepEqual([process.env.COPIED, process.env.SHARED], [undefined, 'yes']);
});

test('the entry may be a data: URL or module source', async () => {
  const source = "import { parentPort } from 'node:worker_threads'; parentPort.postMessage(await 1);";
  for (const worker of [() => new Worker(new URL(`data:text/javascript,${source}`)), () => new Worker(source, { eval: true })]) {
    deepEqual(await outcome(worker()), { messages: [1], errors: [], code: 0 });
  }
});

test('bad arguments throw', () => {
  throws(() => new Worker('bare.js'), { code: 'ERR_WORKER_PATH' });
  throws(() => new Worker(1), { code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => new Worker(new URL('about:blank')), { code: 'ERR_INVALID_URL_SCHEME' });
  throws(() => start('', { env: 1 }), { code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => start('', { workerData: () => {} }), { name: 'DataCloneError' });
});

test('events come in order', async () => {
  const [worker, events] = [start("threads.parentPort.on('message', () => { post(1); throw 1; })"), []];
  worker.on('online', () => worker.postMessage('go'));
  for (const event of ['online', 'message', 'exit']) worker.on(event, () => events.push(event));
  await outcome(worker);
  deepEqual([events, worker.threadId, await worker.terminate()], [['online', 'message', 'exit'], -1, undefined]);
});

test('exit codes', async () => {
  const cases = [
    ['process.exitCode = 3', 3],
    ['setTimeout(() => process.exit(4)); setInterval(() => {})', 4],
    ["process.on('exit', () => { process.exitCode = 5; }); throw 1", 5],
    ['structuredClone({ get value() { process.exit(6); } })', 6],
    ['import("data:text/javascript,await 0; process.exit(7)")', 7],
    ['Promise.reject(new Error())', 1],
  ];
  for (const [source, code] of cases) equal((await run(source)).code, code, source);
});

test('an error arrives with its class and properties', async () => {
  const cases = [
    ["throw Object.assign(new RangeError('far'), { code: 'FAR', at: [1] })", { constructor: RangeError, message: 'far', code: 'FAR', at: [1] }],
    ["throw new (class extends Error { name = 'Own' })('m', { cause: new TypeError('why') })", { name: 'Own', cause: new TypeError('why') }],
    ["Error.prepareStackTrace = () => { throw 1; }; throw new Error('no stack')", { message: 'no stack' }],
    ['(function recurse() { recurse(); })()', { constructor: RangeError }],
    ['not valid', { constructor: SyntaxError }],
    ["require('./absent')", { code: 'MODULE_NOT_FOUND' }],
    ['Promise.reject(1)', { code: 'ERR_UNHANDLED_REJECTION' }],
    ['throw { plain: true }', { plain: true }],
  ];
  for (const [source, expected] of cases) {
    const { errors, code } = await run(source);
    deepEqual([errors.length, code], [1, 1], source);
    for (const [key, value] of Object.entries(expected)) deepEqual(errors[0][key], value, source);
  }
});

test('terminate ends a worker whatever it is doing', async () => {
  const sources = [
    'post(); setInterval(() => {}, 1e6)',
    'post(); for (;;) try { for (;;); } catch {}',
    'post(); (function again() { queueMicrotask(again); })()',
    'post(); (function again() { process.nextTick(again); })()',
    'post(); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)',
    'structuredClone({ get value() { post(); for (;;); } })',
    'globalThis.ready = post; import("data:text/javascript,ready(); for (;;);")',
    'globalThis.ready = post; import("data:text/javascript,await 0; ready(); for (;;);")',
    'post(); (async () => { for (let n = 0; ; n++) await import(`data:text/javascript,${n}`); })()',
    "process.on('uncaughtException', () => { post(); for (;;); }); throw 1",
  ];
  for (const source of sources) {
    const worker = start(source);
    await next(worker);
    deepEqual(await Promise.all([worker.terminate(), worker.terminate()]), [1, 1], source);
  }
});

test('and at any point of its start', async () => {
  for (let turns = 0; turns < 2000; turns = turns * 2 + 1) {
    const worker = start('for (;;);');
    const ended = outcome(worker);
    for (let turn = 0; turn < turns; turn++) await new Promise(setImmediate);
    await worker.terminate();
    deepEqual((await ended).errors, []);
  }
});

test('workers nest, and end with their parent', async () => {
  const inner = "require('node:worker_threads').workerData.on('message', () => {}).postMessage('deep')";
  const { port1, port2 } = new MessageChannel();
  const source = `new threads.Worker(${JSON.stringify(inner)}, { eval: true, workerData: threads.workerData, transferList: [threads.workerData] })`;
  const outer = start(source, { workerData: port2, transferList: [port2] });
  equal(await next(port1), 'deep');
  await Promise.all([next(port1.on('message', () => {}), 'close'), outer.terminate()]);
});

test('an unreferenced worker does not keep its parent alive', async () => {
  equal((await run("new threads.Worker('for (;;);', { eval: true }).unref()")).code, 0);
});

test('a worker that outgrows its heap ends alone', async () => {
  const { errors, code } = await run('for (const kept = []; ; ) kept.push({ kept })', { resourceLimits: { maxOldGenerationSizeMb: 8 } });
  deepEqual([errors.map((error) => error.code), code], [['ERR_WORKER_OUT_OF_MEMORY'], 1]);
});
