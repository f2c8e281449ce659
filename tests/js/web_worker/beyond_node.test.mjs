// The web's `Worker`, which Node lacks.

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { pathToFileURL } from 'node:url';
import { deepEqual, equal, test, throws } from '../harness.mjs';
import { run } from '../workers/helpers.mjs';

const start = (source, options) => new Worker(URL.createObjectURL(new Blob([source])), { type: 'module', ...options });
const next = (target, type = 'message') => new Promise((resolve) => target.addEventListener(type, resolve, { once: true }));

test('a file, a data: URL and a blob: URL all run', async () => {
  const folder = mkdtempSync(`${tmpdir()}/web worker é `);
  const source = 'onmessage = ({ data }) => { postMessage([data * 2, name, location.protocol]); close(); };';
  writeFileSync(`${folder}/worker.mjs`, source);
  const scripts = [
    [pathToFileURL(`${folder}/worker.mjs`), 'file:'],
    [`${folder}/worker.mjs`, 'file:'],
    [`data:text/javascript,${encodeURIComponent(source)}`, 'data:'],
    [URL.createObjectURL(new Blob([source])), 'blob:'],
  ];
  for (const [url, protocol] of scripts) {
    const worker = new Worker(url, { type: 'module', name: 'doubler' });
    worker.postMessage(21);
    deepEqual((await next(worker)).data, [42, 'doubler', protocol]);
  }
  rmSync(folder, { recursive: true });
});

test('the global object is the target of its events, which carry ports', async () => {
  const worker = start(`self.addEventListener('message', function (event) {
    const { port1, port2 } = new MessageChannel();
    event.ports[0].postMessage([this === self, event.target === self, self instanceof WorkerGlobalScope]);
    port1.postMessage('back');
    postMessage(null, { transfer: [port2] });
  }, { once: true });`);
  const { port1, port2 } = new MessageChannel();
  worker.postMessage(null, [port2]);
  const [reply, event] = await Promise.all([next(port1), next(worker)]);
  deepEqual(reply.data, [true, true, true]);
  equal(event.target, worker);
  equal((await next(event.ports[0])).data, 'back');
});

test('close lets the present callback finish, and nothing after it', async () => {
  const worker = start("setTimeout(() => { close(); postMessage('same'); }); setTimeout(() => postMessage('later'));");
  const heard = [];
  worker.onmessage = ({ data }) => heard.push(data);
  await next(worker);
  await new Promise((resolve) => setTimeout(resolve, 50));
  deepEqual(heard, ['same']);
});

test('an uncaught error is an ErrorEvent in the parent', async () => {
  const event = await next(start("\nthrow new RangeError('broken');"), 'error');
  deepEqual([event instanceof ErrorEvent, event.message, event.lineno, event.error.name], [true, 'broken', 2, 'RangeError']);
  equal((await next(new Worker('./no such file.js'), 'error')).error.code, 'MODULE_NOT_FOUND');
});

test('a worker that cancels its own error events goes on', async () => {
  const worker = start(`const seen = [];
    onerror = (message) => { seen.push(message); return true; };
    onunhandledrejection = (event) => { event.preventDefault(); postMessage([...seen, event.reason]); };
    setTimeout(() => { throw new Error('thrown'); });
    setTimeout(() => Promise.reject('rejected'), 5);`);
  deepEqual((await next(worker)).data, ['thrown', 'rejected']);
});

test('limits hold, and refuse profiles', async () => {
  equal((await next(start('for (;;);', { limits: { cpu: 50 } }), 'error')).error.limit, 'cpu');
  const { errors } = await run("new Worker('data:text/javascript,')", { limits: { workers: 0 } });
  equal(errors[0].limit, 'workers');
  for (const call of ['getHeapSnapshot', 'startCpuProfile', 'startHeapProfile']) {
    equal((await run(`require('node:v8').${call}()`, { limits: {} })).errors[0].code, 'ERR_UNSUPPORTED_OPERATION');
  }
});

test('what cannot be run is refused', () => {
  throws(() => new Worker('https://example.invalid/worker.js'), { name: 'NotSupportedError' });
  throws(() => new Worker('blob:nodedata:gone'), { name: 'NotFoundError' });
  throws(() => start('', { type: 'other' }), { name: 'TypeError' });
  throws(() => start('', { deno: { permissions: 'none' } }), { code: 'ERR_UNSUPPORTED_OPERATION' });
});

test('a worker of node:worker_threads does not look like a browser', async () => {
  const { messages } = await run('post([typeof postMessage, typeof addEventListener, typeof WorkerGlobalScope, typeof location])');
  deepEqual(messages, [Array(4).fill('undefined')]);
});
