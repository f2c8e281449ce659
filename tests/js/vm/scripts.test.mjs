import vm from 'node:vm';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

test('a script sees and declares globals, and can run again', () => {
  const script = new vm.Script('globalThis.runs = (globalThis.runs ?? 0) + 1');
  deepEqual([script.runInThisContext(), script.runInThisContext(), globalThis.runs], [1, 2, 2]);
  equal(vm.runInThisContext('let lexical = 5; var plain = 6; this'), globalThis);
  deepEqual([vm.runInThisContext('lexical'), globalThis.lexical, globalThis.plain], [5, undefined, 6]);
  equal(vm.runInThisContext('typeof script'), 'undefined');
  equal(vm.runInThisContext('"\ud800é"'), '\ud800é');
  equal(new vm.Script('1\n//# sourceMappingURL=a.map').sourceMapURL, 'a.map');
});

test('a function has its parameters and extensions', () => {
  const add = vm.compileFunction('return a + b + c', ['a', 'b'], { contextExtensions: [{ c: 1 }, { c: 100 }] });
  equal(add(1, 2), 103);
  equal(`${add}`, 'function (a, b) {\nreturn a + b + c\n}');
  equal(vm.compileFunction('')(), undefined);
  throws(() => vm.compileFunction('}); (function () {'), { name: 'SyntaxError' });
});

test('stacks show the filename and the offsets', () => {
  const options = { filename: 'named.js', lineOffset: 10, columnOffset: 5 };
  equal(vm.runInThisContext('new Error().stack', options).split('\n')[1], '    at named.js:11:6');
  equal(vm.compileFunction('\nreturn new Error().stack', [], options)().split('\n')[1], '    at named.js:12:8');
  equal(vm.runInThisContext('new Error().stack').split('\n')[1], '    at evalmachine.<anonymous>:1:1');
});

test('displayErrors puts the line above the stack', () => {
  throws(() => new vm.Script('\nlet 1', 'bad.js'), { stack: /^bad.js:2\nlet 1\n +\^/ });
  throws(() => vm.runInThisContext('null.x', 'bad.js'), { stack: /^bad.js:1\nnull.x\n +\^/ });
  throws(() => vm.runInThisContext('null.x', { displayErrors: false }), { stack: /^TypeError/ });
});

test('import() needs the default loader', async () => {
  const missing = { code: 'ERR_VM_DYNAMIC_IMPORT_CALLBACK_MISSING' };
  await rejects(vm.runInThisContext('import("node:vm")'), missing);
  await rejects(vm.compileFunction('return eval("import(\'node:vm\')")')(), missing);
  const importModuleDynamically = vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER;
  const options = { filename: import.meta.filename, importModuleDynamically };
  equal((await vm.runInThisContext('import("../harness.mjs")', options)).test, test);
});

test('bad arguments throw', () => {
  const wrongType = { code: 'ERR_INVALID_ARG_TYPE' };
  throws(() => vm.compileFunction(1), wrongType);
  throws(() => vm.compileFunction('', [1]), wrongType);
  throws(() => vm.compileFunction('', [], { contextExtensions: [1] }), wrongType);
  throws(() => new vm.Script('', { cachedData: 'text' }), wrongType);
  throws(() => new vm.Script('', { lineOffset: 2 ** 31 }), { code: 'ERR_OUT_OF_RANGE' });
  equal(new vm.Script('', { cachedData: new Uint8Array(64) }).cachedDataRejected, true);
  equal(vm.isContext({}), false);
});

test('cached data is taken for the code that made it', () => {
  const text = '(function cached() { return 6 * 7; })()';
  const script = new vm.Script(text, { produceCachedData: true });
  equal(script.cachedDataProduced, true);
  for (const cachedData of [script.cachedData, script.createCachedData()]) {
    const again = new vm.Script(text, { cachedData, filename: `${Math.random()}` });
    deepEqual([again.cachedDataRejected, again.runInNewContext()], [false, 42]);
    equal(new vm.Script(`${text};`, { cachedData, filename: `${Math.random()}` }).cachedDataRejected, true);
  }
  const { cachedData } = vm.compileFunction('return a + 1', ['a'], { produceCachedData: true });
  const increment = vm.compileFunction('return a + 1', ['a'], { cachedData, filename: 'other' });
  deepEqual([increment.cachedDataRejected, increment(1)], [false, 2]);
});
