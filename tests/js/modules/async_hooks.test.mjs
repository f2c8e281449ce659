import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { register, registerHooks } from 'node:module';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { project } from './project.mjs';

const { path, url } = project({
  'text.mjs': `
    import { readFile } from 'node:fs/promises';
    import { isMainThread } from 'node:worker_threads';
    let prefix;
    export async function initialize(data) {
      prefix = data.prefix;
      data.port.postMessage({ isMainThread });
      data.port.close();
    }
    export const resolve = async (name, context, next) => next(name.replace(/^alias$/, new URL('./a.txt', import.meta.url).href));
    export async function load(url, context, next) {
      if (url.endsWith('fails.txt')) throw Object.assign(new RangeError('no'), { code: 'OWN' });
      if (!url.endsWith('.txt')) return next(url);
      const text = prefix + (await readFile(new URL(url), 'utf8'));
      return { format: 'module', source: 'export default ' + JSON.stringify(text), shortCircuit: true };
    }`,
  'upper.mjs': `
    import suffix from './suffix.txt';
    export async function load(url, context, next) {
      const loaded = await next(url);
      return url.endsWith('b.txt') ? { ...loaded, source: loaded.source + ' + ' + JSON.stringify(suffix) } : loaded;
    }`,
  'a.txt': 'a',
  'b.txt': 'b',
  'c.txt': 'c',
  'fails.txt': '',
  'suffix.txt': '!',
  'plain.cjs': 'exports.named = require("./other.cjs")',
  'other.cjs': 'module.exports = 7',
  'throws.mjs': 'export function initialize() { throw new TypeError("at once"); }',
  'exits.mjs': 'export const initialize = () => process.exit(42)',
  'stuck.mjs': 'export const initialize = () => new Promise(() => {})',
  'swap.mjs': 'export const load = async (url, context, next) => { const loaded = await next(url); return { ...loaded, source: `${loaded.source}`.replace("before", "after") }; }',
  'node_modules/p/package.json': JSON.stringify({ exports: { custom: './custom.js', default: './absent.js' } }),
  'node_modules/p/custom.js': 'module.exports = "custom"',
  'uses.cjs': 'import("p").then((imported) => console.log(imported.default, require("p")))',
  'main.mjs': 'console.log("before", import.meta.main)',
});

test('hooks run in a worker, and get their data', async () => {
  const { port1, port2 } = new MessageChannel();
  register('./text.mjs', { parentURL: url('any.js'), data: { prefix: '> ', port: port2 }, transferList: [port2] });
  deepEqual((await once(port1, 'message'))[0], { isMainThread: false });
  equal((await import('alias')).default, '> a');
  equal(import.meta.resolve('alias'), url('a.txt'));
  equal((await import(url('plain.cjs'))).named, 7);
});

test('later hooks are loaded through earlier ones, and run before them', async () => {
  register(url('upper.mjs'));
  equal((await import(url('b.txt'))).default, '> b> !');
});

test('synchronous hooks run before all asynchronous ones', async () => {
  using _ = registerHooks({ load: (own, context, next) => ({ format: 'module', source: `${next(own).source} + "?"` }) });
  equal((await import(url('c.txt'))).default, '> c?');
});

test("a hook's errors keep their class and code", async () => {
  await rejects(import(url('fails.txt')), { name: 'RangeError', code: 'OWN' });
  await rejects(import(url('missing.mjs')), { code: 'ERR_MODULE_NOT_FOUND' });
  throws(() => register(url('throws.mjs')), { name: 'TypeError', message: 'at once' });
});

test('a hook that exits, or can never finish, ends the program', () => {
  const statusWith = (name) => spawnSync(process.execPath, ['-e', `require('node:module').register(${JSON.stringify(url(name))})`]).status;
  deepEqual([statusWith('exits.mjs'), statusWith('stuck.mjs') > 0], [42, true]);
});

test('--loader applies to the entry point', () => {
  equal(`${spawnSync(process.execPath, ['--loader', './swap.mjs', 'main.mjs'], { cwd: path('.') }).stdout}`, 'after true\n');
});

test('--conditions applies with hooks and without', () => {
  for (const loader of [[], ['--loader', './node_modules/p/custom.js']]) {
    equal(`${spawnSync(process.execPath, [...loader, '-C', 'custom', 'uses.cjs'], { cwd: path('.') }).stdout}`, 'custom custom\n');
  }
});

test('import.meta.resolve takes a parent only under its option', () => {
  const args = ['--input-type=module', '-e', 'console.log(import.meta.resolve("./a", "file:///parent/"))'];
  const resolveWith = (...options) => `${spawnSync(process.execPath, [...options, ...args], { cwd: path('.') }).stdout}`;
  deepEqual([resolveWith(), resolveWith('--experimental-import-meta-resolve')], [`${url('a')}\n`, 'file:///parent/a\n']);
});
