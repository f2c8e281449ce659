import { once } from 'node:events';
import vm from 'node:vm';
import { Worker } from 'node:worker_threads';
import { deepEqual, equal, test, throws } from '../harness.mjs';

const timedOut = (timeout) => ({ code: 'ERR_SCRIPT_EXECUTION_TIMEOUT', message: `Script execution timed out after ${timeout}ms` });
const NEVER = 1e8;

test('a timeout ends a script that cannot catch it, and the caller goes on', () => {
  for (const text of ['for (;;) try { for (;;); } catch {}', '/^(a+)+$/.test("a".repeat(99) + "b")', 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)']) {
    throws(() => vm.runInNewContext(text, {}, { timeout: 5 }), timedOut(5));
    throws(() => vm.runInThisContext(text, { timeout: 5 }), timedOut(5));
  }
  equal(vm.runInNewContext('6 * 7', {}, { timeout: NEVER }), 42);
  throws(() => vm.runInNewContext('null.a', {}, { timeout: NEVER }), { name: 'TypeError' });
});

test('a timeout covers the microtasks of afterEvaluate', () => {
  const options = { timeout: 5, microtaskMode: 'afterEvaluate' };
  throws(() => vm.runInNewContext('(function again() { Promise.resolve().then(again); })()', {}, options), timedOut(5));
});

test('nested timeouts each end their own script', () => {
  const spin = (timeout) => vm.runInNewContext('for (;;);', {}, { timeout });
  equal(vm.runInNewContext('try { spin(5); } catch (error) { error.code }', { spin }, { timeout: NEVER }), timedOut(5).code);
  throws(() => vm.runInNewContext('try { spin(1e8); } catch {}', { spin }, { timeout: 20 }), timedOut(20));
});

test('terminate() ends a worker inside a script with a timeout', async () => {
  const worker = new Worker(
    `const { parentPort } = require('node:worker_threads');
    require('node:vm').runInNewContext('parentPort.postMessage(0); for (;;);', { parentPort }, { timeout: ${NEVER} });`,
    { eval: true },
  );
  await once(worker, 'message');
  deepEqual(await worker.terminate(), 1);
});
