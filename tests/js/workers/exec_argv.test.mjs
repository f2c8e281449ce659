import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { text } from 'node:stream/consumers';
import { deepEqual, equal, test, throws } from '../harness.mjs';
import { run, start } from './helpers.mjs';

test('a worker has the options that it is given, and passes them on', async () => {
  const execArgv = ['--throw-deprecation', '--unhandled-rejections', 'none'];
  const source = 'Promise.reject(1); require("worker_threads").parentPort.postMessage([process.execArgv, process.throwDeprecation])';
  const { messages, code } = await run(`new threads.Worker(${JSON.stringify(source)}, { eval: true }).on('message', post)`, { execArgv });
  deepEqual([messages, code], [[[execArgv, true]], 0]);
  equal(process.throwDeprecation, undefined);
});

test('warnings are printed as the options say', async () => {
  const worker = start("process.emitWarning('one', 'Hidden'); process.emitWarning('two', 'Shown')", { execArgv: ['--disable-warning=Hidden'], stderr: true });
  deepEqual((await text(worker.stderr)).match(/Hidden|Shown/g), ['Shown']);
});

test("the NODE_OPTIONS of a worker's environment apply", async () => {
  const folder = mkdtempSync(`${tmpdir()}/exec argv é `);
  writeFileSync(`${folder}/preload.cjs`, 'globalThis.preloaded = 42');
  deepEqual((await run('post(preloaded)', { env: { NODE_OPTIONS: `-r "${folder}/preload.cjs"` } })).messages, [42]);
  rmSync(folder, { recursive: true });
});

test('an option that cannot be honoured is refused', () => {
  for (const option of ['--no-such-option', '--max-old-space-size=64', '--title=x', '--require']) {
    throws(() => start('', { execArgv: [option] }), { code: 'ERR_WORKER_INVALID_EXEC_ARGV' });
  }
  throws(() => start('', { env: { NODE_OPTIONS: '--no-such-option' } }), { code: 'ERR_WORKER_INVALID_EXEC_ARGV' });
});
