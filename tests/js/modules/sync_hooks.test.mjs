import { once } from 'node:events';
import { registerHooks } from 'node:module';
import { Worker } from 'node:worker_threads';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { project } from './project.mjs';

const replacing = (from, to) => (url, context, next) => {
  const loaded = next(url, context);
  return loaded.source == null ? loaded : { ...loaded, source: `${loaded.source}`.replace(from, to) };
};

test('hooks make up modules for import, require and import.meta.resolve', async () => {
  const sources = {
    'made:esm': ['module', 'export { default } from "made:inner"; export const url = import.meta.url, later = () => import("made:json");'],
    'made:inner': ['module', 'export default 1'],
    'made:required': ['commonjs', 'module.exports = 2'],
    'made:json': ['json', new TextEncoder().encode('[3]')],
    'made:typed': ['module-typescript', 'export const four: number = 4'],
    'made:wasm': ['wasm', new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0])],
  };
  using _ = registerHooks({
    resolve: (name, context, next) => (`made:${name}` in sources ? { url: `made:${name}`, shortCircuit: true } : next(name, context)),
    load: (url, context, next) => (url in sources ? { format: sources[url][0], source: sources[url][1], shortCircuit: true } : next(url)),
  });
  const esm = await import('esm');
  deepEqual([esm.default, esm.url, (await esm.later()).default], [1, 'made:esm', [3]]);
  deepEqual([project({}).require('required'), (await import('typed')).four, Object.keys(await import('wasm'))], [2, 4, []]);
  equal(import.meta.resolve('esm'), 'made:esm');
});

test('the last hook registered runs first, until it is deregistered', async () => {
  const { require, url } = project({ 'a.cjs': 'module.exports = "a"', 'b.mjs': 'export default "a"', 'c.cjs': 'module.exports = "a"', 'd.json': '"a"' });
  const first = registerHooks({ load: replacing('"a"', '"b"') });
  const second = registerHooks({ load: replacing('"b"', '"c"') });
  deepEqual([require('./a.cjs'), (await import(url('b.mjs'))).default, require('./d.json')], ['c', 'c', 'c']);
  first.deregister();
  equal(require('./c.cjs'), 'a');
  second.deregister();
});

test('hooks see each request once, with its context', async () => {
  const { url } = project({ 'a.mjs': 'import "./b.cjs"; import "./c.json" with { type: "json" }', 'b.cjs': 'require("./d.js")', 'c.json': '1', 'd.js': '' });
  const seen = [];
  const short = (text) => text.split('/').at(-1);
  using _ = registerHooks({
    resolve(name, context, next) {
      seen.push(`${short(name)} from ${short(context.parentURL)} ${context.conditions.includes('import')} ${context.importAttributes?.type}`);
      return next(name, context);
    },
    load(own, context, next) {
      const loaded = next(own, context);
      seen.push(`${short(own)} is ${loaded.format}`);
      return loaded;
    },
  });
  await import(url('a.mjs'));
  deepEqual(seen.toSorted(), [
    'a.mjs from sync_hooks.test.mjs true undefined', 'a.mjs is module', 'b.cjs from a.mjs true undefined', 'b.cjs is commonjs',
    'c.json from a.mjs true json', 'c.json is json', 'd.js from b.cjs false undefined', 'd.js is undefined',
  ]);
});

test("a hook's conditions choose exports, and nothing of them is cached", async () => {
  const { require, url } = project({
    'node_modules/p/package.json': JSON.stringify({ exports: { custom: './custom.js', default: './usual.js' } }),
    'node_modules/p/custom.js': 'module.exports = "custom"',
    'node_modules/p/usual.js': 'module.exports = "usual"',
    'a.mjs': 'export { default } from "p"',
  });
  const hooks = registerHooks({ resolve: (name, context, next) => next(name, { conditions: [...context.conditions, 'custom'] }) });
  deepEqual([require('p'), (await import(url('a.mjs'))).default], ['custom', 'custom']);
  hooks.deregister();
  equal((await import(`${url('a.mjs')}?again`)).default, 'usual');
});

test('a hook changes CommonJS that is imported', async () => {
  using _ = registerHooks({ load: replacing('before', 'after') });
  deepEqual((await import(project({ 'a.cjs': 'exports.before = 1' }).url('a.cjs'))).after, 1);
});

test('a builtin can be replaced', async () => {
  using _ = registerHooks({
    load: (url, context, next) => (url === 'node:zlib' ? { format: 'commonjs', source: 'exports.isFake = true', shortCircuit: true } : next(url)),
  });
  const { require } = project({});
  deepEqual([require('node:zlib').isFake, typeof require('os').tmpdir], [true, 'function']);
});

test("one isolate's hooks do not reach another", async () => {
  const { path, url } = project({
    'value.mjs': 'export default "original"',
    'value.cjs': 'module.exports = "original"',
    'worker.mjs': 'import a from "./value.mjs"; import b from "./value.cjs"; (await import("node:worker_threads")).parentPort.postMessage([a, b])',
  });
  using _ = registerHooks({ load: replacing('original', 'replaced') });
  for (const query of ['', '?2', '?3']) {
    deepEqual([(await import(url('value.mjs') + query)).default, (await import(url('value.cjs'))).default], ['replaced', 'replaced']);
    deepEqual((await once(new Worker(path('worker.mjs')), 'message'))[0], ['original', 'original']);
  }
});

test('bad hooks and results throw', async () => {
  throws(() => registerHooks({ resolve: 1 }), { code: 'ERR_INVALID_ARG_TYPE' });
  const { require, url } = project({ 'a.cjs': '', 'a.mjs': '' });
  for (const hooks of [{ resolve: (name) => ({ url: name }) }, { resolve: () => ({ url: 1, shortCircuit: true }) }, { load: () => ({ source: 1, shortCircuit: true }) }]) {
    using _ = registerHooks(hooks);
    throws(() => require('./a.cjs'), { code: 'ERR_INVALID_RETURN_PROPERTY_VALUE' });
    await rejects(import(url('a.mjs')), { code: 'ERR_INVALID_RETURN_PROPERTY_VALUE' });
  }
  using _ = registerHooks({ load: () => ({ format: 'yaml', source: '', shortCircuit: true }) });
  await rejects(import(url('a.mjs')), { code: 'ERR_UNKNOWN_MODULE_FORMAT' });
  await rejects(import(url('missing.mjs')), { code: 'ERR_MODULE_NOT_FOUND' });
});
