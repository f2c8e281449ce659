import { once } from 'node:events';
import { createRequire, registerHooks, stripTypeScriptTypes } from 'node:module';
import { resolve } from 'node:path';
import vm from 'node:vm';
import { Worker } from 'node:worker_threads';
import { go } from 'isoproc';
import { DENIED, expect } from './outcome.mjs';

const require = createRequire(import.meta.url);
const load = async (specifier) => (await import(specifier)).default;
const work = (...args) => once(new Worker(...args), 'exit');

/** Calls `body` with a hook that has the loader read `path` in place of any module. */
async function reading(path, body) {
  using _ = registerHooks({ load: (url, context, next) => next(new URL(path, import.meta.url).href, { format: 'commonjs' }) });
  return await body();
}

function offerOwnCache() {
  const script = new vm.Script('1', { produceCachedData: true });
  const cachedData = script.createCachedData();
  return [script.cachedDataProduced, cachedData.length, new vm.Script('1', { cachedData }).cachedDataRejected];
}

expect([
  [offerOwnCache, [false, 0, true]],
  [() => vm.runInNewContext('for (;;);', {}, { timeout: 1 }), 'ERR_SCRIPT_EXECUTION_TIMEOUT'],
  [() => vm.runInNewContext('', {}, { breakOnSigint: true }), DENIED],
  [() => stripTypeScriptTypes(''), DENIED],
  [() => reading('./own.js', () => load('data:text/javascript,')), 'own'],
  [() => load('./own.js'), 'own'],
  [() => require('./own'), 'own'],
  [() => load('esm'), 'pooled'],
  [() => require('cjs'), 'pooled'],
  [() => go(async () => (await import('esm')).default), 'pooled'],
  [() => work('./own.js'), [0]],
  [() => load('data:text/javascript,export default 1'), 1],
  [() => load('./nothing.js'), 'ERR_MODULE_NOT_FOUND'],
  [() => load('nothing'), 'ERR_MODULE_NOT_FOUND'],
  [() => require('./nothing'), 'MODULE_NOT_FOUND'],
  [() => createRequire(resolve('sub/x.js'))('hidden'), 'MODULE_NOT_FOUND'],
  [() => createRequire(resolve('sub/x.js'))('sly'), 'MODULE_NOT_FOUND'],
  [() => createRequire(resolve('../outside/x.js'))('hidden'), 'MODULE_NOT_FOUND'],
  [() => require.resolve('hidden', { paths: ['../outside'] }), 'MODULE_NOT_FOUND'],
  [() => ((process.env.NODE_PATH = resolve('../outside/node_modules')), require('hidden')), 'MODULE_NOT_FOUND'],
  [() => require('../package.json'), DENIED],
  [() => load('../x.js').catch(({ permission, resource }) => [permission, resource]), ['FileSystemRead', resolve('../x.js')]],
]);

for (const path of ['../outside/secret.js', '../outside/nothing.js', '../outside', './to-secret.js']) {
  const calls = [
    () => load(path),
    () => load(resolve(path)),
    () => load(`data:text/javascript,import ${JSON.stringify(new URL(path, import.meta.url).href.replaceAll('%', '%25'))}`),
    () => require(path),
    () => require.resolve(path),
    () => require.extensions['.js']({}, resolve(path)),
    () => reading(path, () => load('data:text/javascript,0')),
    () => work(`require('node:module').register(${JSON.stringify(new URL(path, import.meta.url))})`, { eval: true }),
    () => work(path),
    () => work(`require(${JSON.stringify(path)})`, { eval: true }),
    () => go((name) => import(name).catch((error) => error.code), path),
  ];
  expect(calls.map((call) => [call, DENIED]), path);
}
