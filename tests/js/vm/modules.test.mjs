import { spawnSync } from 'node:child_process';
import vm from 'node:vm';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const { SourceTextModule, SyntheticModule } = vm;

if (SourceTextModule === undefined) {
  const flags = ['--experimental-vm-modules', '--no-warnings'];
  process.exit(spawnSync(process.execPath, [...flags, import.meta.filename], { stdio: 'inherit' }).status ?? 1);
}

test('a graph with a cycle and a synthetic module is linked and evaluated in its context', async () => {
  const context = vm.createContext({ base: 40 });
  const modules = {
    a: new SourceTextModule('import { b } from "b"; export const a = 1, sum = await b() + base;', { context }),
    b: new SourceTextModule('import { a } from "a"; import c from "c" with { type: "own" }; export const b = () => a + c;', { context }),
    c: new SyntheticModule(['default'], function () { this.setExport('default', 1); }, { context }),
  };
  deepEqual([modules.a.status, modules.a.hasTopLevelAwait(), modules.b.hasTopLevelAwait()], ['unlinked', true, false]);
  throws(() => modules.a.namespace, { code: 'ERR_VM_MODULE_STATUS' });
  await modules.a.link((specifier) => modules[specifier]);
  deepEqual([modules.a.status, modules.b.moduleRequests[1].attributes.type, modules.a.hasAsyncGraph()], ['linked', 'own', true]);
  await modules.a.evaluate();
  deepEqual([modules.a.status, modules.a.namespace.sum, modules.a.identifier], ['evaluated', 42, 'vm:module(0)']);
});

test('import.meta and import() call back', async () => {
  const inner = new SourceTextModule('export default 2');
  inner.linkRequests([]);
  inner.instantiate();
  await inner.evaluate();
  const outer = new SourceTextModule('export default import.meta.n + (await import("inner")).default', {
    initializeImportMeta: (meta, module) => (meta.n = Number(module === outer)),
    importModuleDynamically: (specifier, referrer) => (specifier === 'inner' && referrer === outer ? inner : undefined),
  });
  await outer.link(() => {});
  await outer.evaluate();
  equal(outer.namespace.default, 3);
  equal((await vm.runInThisContext('import("a")', { importModuleDynamically: () => inner })).default, 2);
  await rejects(vm.runInThisContext('import("a")', { importModuleDynamically: () => ({}) }), { code: 'ERR_VM_MODULE_NOT_MODULE' });
});

test('a module answers import() and import.meta after a collection, while only its code is left', async () => {
  const context = vm.createContext();
  const late = await (async () => {
    const options = { context, initializeImportMeta: (meta) => (meta.n = 1), importModuleDynamically: () => import('node:vm') };
    const module = new SourceTextModule('export default async () => [import.meta.n, (await import("a")).default]', options);
    await module.link(() => {});
    await module.evaluate();
    return module.namespace.default;
  })();
  await new Promise(setImmediate);
  await vm.measureMemory({ execution: 'eager' });
  const [n, imported] = await late();
  deepEqual([n, imported === vm], [1, true]);
});

test('failures are reported', async () => {
  const linked = async (text, linker = () => {}) => {
    const module = new SourceTextModule(text);
    await module.link(linker);
    return module;
  };
  const failing = await linked('throw new RangeError("no")');
  await rejects(failing.evaluate(), { name: 'RangeError' });
  deepEqual([failing.status, failing.error.message], ['errored', 'no']);
  await rejects(linked('import "a"', () => failing), { code: 'ERR_VM_MODULE_LINK_FAILURE' });
  await rejects(linked('import { a } from "a"', () => new SourceTextModule('')), { name: 'SyntaxError' });
  await rejects(linked('import "a"', () => new SourceTextModule('', { context: vm.createContext() })), { code: 'ERR_VM_MODULE_DIFFERENT_CONTEXT' });
  await rejects(new SourceTextModule('').evaluate(), { code: 'ERR_VM_MODULE_STATUS' });
  throws(() => new SourceTextModule('import "a"').instantiate(), { code: 'ERR_VM_MODULE_LINK_FAILURE' });
  throws(() => new SyntheticModule([], () => {}).setExport('a', 1), { name: 'ReferenceError' });
  await rejects((await linked('for (;;);')).evaluate({ timeout: 5 }), { code: 'ERR_SCRIPT_EXECUTION_TIMEOUT' });
});

test('cached data is taken for the same text', () => {
  const cachedData = new SourceTextModule('export const a = 1').createCachedData();
  equal(new SourceTextModule('export const a = 1', { cachedData }).status, 'unlinked');
  throws(() => new SourceTextModule('export const other = 1', { cachedData }), { code: 'ERR_VM_MODULE_CACHED_DATA_REJECTED' });
});

test('code from cached data keeps its own import callback', async () => {
  const text = 'import("cached")';
  const body = `return ${text}`;
  const moduleText = `export default ${text}`;
  const caches = [
    new vm.Script(text).createCachedData(),
    vm.compileFunction(body, [], { produceCachedData: true }).cachedData,
    new SourceTextModule(moduleText).createCachedData(),
  ];
  for (const message of ['first', 'second']) {
    const importModuleDynamically = () => Promise.reject(new Error(message));
    const options = (index) => ({ filename: 'same', identifier: 'same', cachedData: caches[index], importModuleDynamically });
    await rejects(vm.runInThisContext(text, options(0)), { message });
    await rejects(vm.compileFunction(body, [], options(1))(), { message });
    const module = new SourceTextModule(moduleText, options(2));
    await module.link(() => {});
    await Promise.all([module.evaluate(), rejects(module.namespace.default, { message })]);
  }
});
