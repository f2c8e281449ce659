import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { getHeapStatistics } from 'node:v8';
import vm from 'node:vm';
import { runtime } from 'isoproc';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { MIB, launch, run } from '../limits/limited.mjs';
import { project } from '../modules/project.mjs';

const TIMED_OUT = { code: 'ERR_SCRIPT_EXECUTION_TIMEOUT' };

test('timeouts work on one P, and an outer one is not lost to inner ones', () => {
  const procs = runtime.maxProcs(1);
  try {
    const spin = () => vm.runInThisContext('for (;;);', { timeout: 1 });
    throws(() => vm.runInNewContext('for (;;) try { spin(); } catch {}', { spin }, { timeout: 50 }), TIMED_OUT);
  } finally {
    runtime.maxProcs(procs);
  }
});

const catchTimeoutsForever = () => {
  parentPort.postMessage({});
  for (;;) {
    try {
      require('node:vm').runInThisContext('for (;;);', { timeout: 1 });
    } catch {}
  }
};

test('timeouts cancel neither a limit nor terminate()', async () => {
  await rejects(run({ cpu: 200 }, catchTimeoutsForever), { limit: 'cpu' });
  for (let count = 0; count < 5; count++) {
    const worker = launch(undefined, catchTimeoutsForever);
    await once(worker, 'message');
    await new Promise((resolve) => setTimeout(resolve, 3 * count));
    equal(await worker.terminate(), 1);
  }
});

test('a builtin whose loading a timeout has cut short loads again', async () => {
  const body = () => {
    // `node:assert` uses `Object.assign` while it loads.
    const { assign } = Object;
    const vm = require('node:vm');
    const load = () => {
      Object.assign = () => { for (;;); };
      process.getBuiltinModule('node:assert');
    };
    let code;
    try {
      vm.runInNewContext('load()', { load }, { timeout: 200 });
    } catch (error) {
      code = error.code;
    }
    Object.assign = assign;
    return [code, typeof require('node:assert').strict];
  };
  deepEqual(await run(undefined, body), [TIMED_OUT.code, 'function']);
});

test("a sandbox's names do not keep a context from its guards", async () => {
  const body = () => {
    const sandbox = { Object: {}, Atomics: {}, WebAssembly: {}, bytes: wasm([0, Buffer.alloc(MIB)]) };
    const text = '(async () => { for (const kept = []; kept.length < 64;) kept.push(await WebAssembly.compile(bytes)); })()';
    const vm = require('node:vm');
    vm.createContext(sandbox);
    delete sandbox.WebAssembly;
    return vm.runInContext(text, sandbox);
  };
  await rejects(run({ memory: 16 * MIB }, body), { limit: 'memory' });
});

test('dropped contexts are collected', async () => {
  const count = async () => {
    await vm.measureMemory({ execution: 'eager' });
    return getHeapStatistics().number_of_native_contexts;
  };
  const before = await count();
  for (let index = 0; index < 50; index++) {
    vm.runInNewContext('globalThis.self = () => this', {}, { microtaskMode: index % 2 ? 'afterEvaluate' : undefined });
  }
  equal((await count()) - before < 5, true);
});

test('damaged cached data is rejected, as is that of other text with the same length', () => {
  const { cachedData } = new vm.Script('1 + 1', { produceCachedData: true });
  const other = new vm.Script('2 + 2', { cachedData });
  deepEqual([other.cachedDataRejected, other.runInThisContext()], [true, 4]);
  cachedData[cachedData.length >> 1] ^= 1;
  equal(new vm.Script('1 + 1', { cachedData }).cachedDataRejected, true);
});

test('what V8 cannot do is refused', async () => {
  const unsupported = { code: 'ERR_UNSUPPORTED_OPERATION' };
  throws(() => vm.compileFunction('', [], { contextExtensions: [new Proxy({}, {})] }), unsupported);
  await rejects(vm.measureMemory({ mode: 'detailed' }), unsupported);
  for (const name of ['', 'a b', '1', 'a) {']) {
    throws(() => vm.compileFunction('', [name]), { code: 'ERR_INVALID_ARG_VALUE' });
  }
  equal(vm.compileFunction('', Array.from({ length: 65_525 }, (_, index) => `a${index}`))(), undefined);
});

test('a context that could not be finished stays out of reach', () => {
  const foreign = [];
  let isMade = false;
  function deep() {
    try {
      deep();
    } catch {}
    try {
      isMade ||= Boolean(vm.createContext({}));
    } catch (error) {
      if (!(error instanceof Error)) foreign.push(error);
    }
  }
  vm.createContext({});
  deep();
  equal(foreign.length, 0);
});

test('one long name is not copied many times over', () => {
  throws(() => vm.compileFunction('', Array(1000).fill('a'.repeat(1e7))), { code: 'ERR_INVALID_ARG_TYPE' });
});

test('a module that the loader has from its code cache is not taken for one of node:vm', () => {
  const { path } = project({
    // A short text would not be cached.
    'imports.mjs': 'export default () => import("node:os");'.padEnd(2000),
    'main.mjs': `
      import { readFileSync } from 'node:fs';
      import { SourceTextModule } from 'node:vm';
      import './imports.mjs';
      const url = new URL('./imports.mjs', import.meta.url);
      const options = { identifier: url.href, importModuleDynamically: () => Promise.reject('own callback') };
      const module = new SourceTextModule(readFileSync(url, 'utf8'), options);
      await module.link(() => {});
      await module.evaluate();
      await module.namespace.default().catch(console.log);`,
  });
  const args = ['--experimental-vm-modules', '--code-cache', path('cache'), path('main.mjs')];
  for (const turn of ['cold', 'warm']) equal(`${spawnSync(process.execPath, args).stdout}`, 'own callback\n', turn);
});
