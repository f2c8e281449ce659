// What needs no files. `tests/programs/loader.rs` has the rest.

import { builtinModules, createRequire, isBuiltin } from 'node:module';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const require = createRequire(import.meta.url);
const url = (source) => `data:text/javascript,${encodeURIComponent(source)}`;

test('a module is evaluated once for each URL', async () => {
  const address = url('export default {}');
  const [one, same, other] = await Promise.all([import(address), import(address), import(`${address}#other`)]);
  deepEqual([one === same, one === other], [true, false]);
});

test('bindings are live, and wait for top-level await', async () => {
  const module = await import(url('export let n = await new Promise((resolve) => setTimeout(resolve, 1, 1)); export const add = () => n++;'));
  module.add();
  equal(module.n, 2);
});

test('a builtin is one object by every route', async () => {
  const path = require('path');
  for (const other of [require('node:path'), (await import('path')).default, process.getBuiltinModule('path')]) equal(other, path);
  deepEqual([isBuiltin('node:path'), isBuiltin('lodash'), builtinModules.includes('path')], [true, false, true]);
});

test('import.meta describes this file', () => {
  equal(import.meta.main, true);
  equal(import.meta.filename, `${import.meta.dirname}/data_urls.test.mjs`);
  equal(import.meta.resolve('./absent.js'), new URL('absent.js', import.meta.url).href);
});

test('failures have their codes, every time', async () => {
  const cases = [
    ['node:absent', { code: 'ERR_UNKNOWN_BUILTIN_MODULE' }],
    ['./absent.mjs', { code: 'ERR_MODULE_NOT_FOUND' }],
    ['.', { code: 'ERR_UNSUPPORTED_DIR_IMPORT' }],
    ['scheme:unknown', { code: 'ERR_UNSUPPORTED_ESM_URL_SCHEME' }],
    ['data:application/json,1', { code: 'ERR_IMPORT_ATTRIBUTE_MISSING' }],
    [url('import "./relative.js"'), { code: 'ERR_UNSUPPORTED_RESOLVE_REQUEST' }],
    [url('import { absent } from "node:path"'), { name: 'SyntaxError' }],
    [url('not valid'), { name: 'SyntaxError' }],
    [url('await 0; throw new RangeError()'), { name: 'RangeError' }],
  ];
  for (const [specifier, expected] of [...cases, ...cases]) await rejects(import(specifier), expected);
  throws(() => require(''), { code: 'ERR_INVALID_ARG_VALUE' });
  throws(() => createRequire('relative.js'), { code: 'ERR_INVALID_ARG_VALUE' });
});
