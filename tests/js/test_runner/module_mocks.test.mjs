import { deepEqual, test } from '../harness.mjs';
import { outcomes, project } from './project.mjs';

test('modules of each kind are mocked for import and require, and restored', async () => {
  const { run } = project({
    'lib/clock.mjs': 'export const now = () => "real"; export default "real default";',
    'lib/uses.mjs': 'import { now } from "./clock.mjs"; export const time = now();',
    'lib/legacy.cjs': 'exports.name = "real"',
    'lib/data.json': '{ "real": true }',
    'a.test.mjs': `
      import assert from 'node:assert/strict';
      import { createRequire } from 'node:module';
      import { test } from 'node:test';
      const require = createRequire(import.meta.url);
      test('an ES module', async (t) => {
        t.mock.module('./lib/clock.mjs', { namedExports: { now: () => 'fake' }, defaultExport: 1 });
        assert.equal((await import('./lib/uses.mjs')).time, 'fake');
        assert.equal((await import('./lib/clock.mjs')).default, 1);
        assert.notEqual(await import('./lib/clock.mjs'), await import('./lib/clock.mjs'));
        assert.throws(() => t.mock.module('./lib/clock.mjs'), { code: 'ERR_INVALID_STATE' });
      });
      test('CommonJS, cached', async (t) => {
        t.mock.module('./lib/legacy.cjs', { cache: true, exports: { name: 'fake' } });
        assert.deepEqual([require('./lib/legacy.cjs').name, (await import('./lib/legacy.cjs')).name], ['fake', 'fake']);
        assert.equal(require('./lib/legacy.cjs'), require('./lib/legacy.cjs'));
      });
      test('a builtin and JSON', async (t) => {
        const context = t.mock.module('node:os', { exports: { hostname: () => 'fake' } });
        t.mock.module('./lib/data.json', { exports: { default: { real: false } } });
        assert.deepEqual([require('os').hostname(), (await import('os')).hostname()], ['fake', 'fake']);
        assert.equal((await import('./lib/data.json', { with: { type: 'json' } })).default.real, false);
        context.restore();
        assert.equal(typeof require('os').cpus, 'function');
      });
      test('restored', async () => {
        assert.deepEqual([(await import('./lib/clock.mjs')).now(), require('./lib/legacy.cjs').name], ['real', 'real']);
      });`,
  });
  const { stdout } = await run(['--experimental-test-module-mocks', '--test', '--test-reporter=tap']);
  deepEqual(outcomes(stdout), ['ok an ES module', 'ok CommonJS, cached', 'ok a builtin and JSON', 'ok restored'], stdout);
});
