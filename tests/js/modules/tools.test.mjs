// The parts of `node:module` that tools call or patch.

import Module, { SourceMap, findPackageJSON, findSourceMap, stripTypeScriptTypes, syncBuiltinESMExports } from 'node:module';
import os, { homedir } from 'node:os';
import { deepEqual, equal, test, throws } from '../harness.mjs';
import { project } from './project.mjs';

test('a new extension is tried for files, index files and mains', () => {
  const { require } = project({ 'a.txt': '', 'b/index.txt': '', 'c/package.json': '{"main":"main"}', 'c/main.txt': '' });
  require.extensions['.txt'] = (module, filename) => (module.exports = filename.split('/').at(-1));
  deepEqual(['./a', './b', './c'].map((name) => require(name)), ['a.txt', 'index.txt', 'main.txt']);
  delete require.extensions['.txt'];
});

test("a module's own _compile sees TypeScript and ES modules as they are on disk", () => {
  const { require } = project({ 'package.json': '{"type":"module"}', 'a.ts': 'enum A {}', 'b.js': 'export default 1' });
  const original = require.extensions['.js'];
  require.extensions['.js'] = (module, filename) => {
    module._compile = (text) => Module.prototype._compile.call(module, `module.exports = ${JSON.stringify(text)}`, filename);
    original(module, filename);
  };
  deepEqual([require('./a.ts'), require('./b.js')], ['enum A {}', 'export default 1']);
  require.extensions['.js'] = original;
});

test('a patched _compile that passes everything on changes nothing', () => {
  const { require } = project({ 'a.ts': 'module.exports = 1 as number', 'b.mjs': 'export const b = 2', 'c.js': 'export const c = 3', 'd.cjs': '\ufeffexports.d = 4' });
  const { _compile } = Module.prototype;
  Module.prototype._compile = function (...args) { return _compile.apply(this, args); };
  deepEqual([require('./a.ts'), require('./b.mjs').b, require('./c.js').c, require('./d.cjs').d], [1, 2, 3, 4]);
  Module.prototype._compile = _compile;
});

test('a patched wrap is used', () => {
  const { wrap } = Module;
  Module.wrap = (text) => wrap(`const injected = 5; ${text}`);
  equal(project({ 'a.js': 'module.exports = injected' }).require('./a.js'), 5);
  Module.wrap = wrap;
});

test('_findPath and findPackageJSON find packages', () => {
  const { path, url } = project({ 'package.json': '{}', 'src/a.js': '', 'node_modules/@s/p/package.json': '{"exports":"./lib/x.js"}', 'node_modules/@s/p/lib/x.js': '' });
  equal(Module._findPath('@s/p', [path('src/node_modules'), path('node_modules')]), path('node_modules/@s/p/lib/x.js'));
  deepEqual([Module._findPath('./a', [path('src')]), Module._findPath('./b', [path('src')])], [path('src/a.js'), false]);
  equal(findPackageJSON('@s/p', url('src/a.js')), path('node_modules/@s/p/package.json'));
  equal(findPackageJSON('./a.js', path('src/a.js')), path('package.json'));
  throws(() => findPackageJSON('absent', url('src/a.js')), { code: 'ERR_MODULE_NOT_FOUND' });
});

test('stripTypeScriptTypes keeps columns', () => {
  equal(stripTypeScriptTypes('let a: number = 1', { sourceUrl: 'a.ts' }), 'let a         = 1\n\n//# sourceURL=a.ts');
  throws(() => stripTypeScriptTypes('enum A {}'), { name: 'SyntaxError', code: 'ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX' });
});

test('syncBuiltinESMExports updates named imports', () => {
  const original = homedir;
  for (const value of [() => 'patched', original]) {
    os.homedir = value;
    syncBuiltinESMExports();
    equal(homedir, value);
  }
});

test('source maps give their entries', () => {
  const payload = { version: 3, sources: ['a.ts'], names: ['n'], mappings: 'AAAA,IACgBA;AAADA' };
  const map = new SourceMap(payload);
  const place = { generatedLine: 0, generatedColumn: 4, originalSource: 'a.ts', originalLine: 1, originalColumn: 16, name: 'n' };
  deepEqual({ ...map.findEntry(0, 9) }, place);
  deepEqual(map.findOrigin(2, 3), { name: 'n', fileName: 'a.ts', lineNumber: 2, columnNumber: 18 });

  Module.setSourceMapsSupport(true);
  const { path, require, url } = project({ 'a.js': '0;\n//# sourceMappingURL=a.js.map\n', 'a.js.map': JSON.stringify(payload), 'b.js': '' });
  deepEqual([require('./a.js'), require('./b.js')], [{}, {}]);
  equal(findSourceMap(path('a.js')).findEntry(0, 9).originalSource, url('a.ts'));
  equal(findSourceMap(path('b.js')), undefined);
});

test('maps of packages are found only with nodeModules', () => {
  const map = JSON.stringify({ version: 3, sources: ['a.ts'], names: [], mappings: 'AAAA' });
  for (const nodeModules of [false, true]) {
    Module.setSourceMapsSupport(true, { nodeModules });
    const { path, require } = project({ 'node_modules/a.js': '0;\n//# sourceMappingURL=a.map', 'node_modules/a.map': map });
    require('a');
    deepEqual([Module.getSourceMapsSupport().nodeModules, findSourceMap(path('node_modules/a.js')) !== undefined], [nodeModules, nodeModules]);
  }
});
