import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire, findSourceMap } from 'node:module';
import { tmpdir } from 'node:os';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { deepEqual, equal, test, throws } from '../harness.mjs';

const root = realpathSync(mkdtempSync(`${tmpdir()}/maps (é) `));
process.on('exit', () => rmSync(root, { recursive: true }));
mkdirSync(`${root}/maps`);
const require = createRequire(`${root}/`);

/** The error is made at 2:1. */
const CODE = 'globalThis.make = (message) =>\nnew Error(message);';
/** From 2:1 to 10:5. */
const MAP = { version: 3, sources: ['a.ts'], mappings: ';AASI' };
const inline = (map) => `data:application/json;charset=utf-8;base64,${btoa(JSON.stringify(map))}`;
const topOf = (error) => /\((.*)\)$/m.exec(error.stack)[1];
let count = 0;

function write(text, extension = 'cjs') {
  const path = `${root}/${count++}.${extension}`;
  writeFileSync(path, text);
  return path;
}

/** The top frame of an error from CODE, with the module's own path as `self`. */
function frameWith(map) {
  const name = `maps/${count} é.map`;
  writeFileSync(`${root}/${name}`, typeof map === 'string' ? map : JSON.stringify(map));
  return frameAfter(`//# sourceMappingURL=${encodeURI(name)}`);
}

function frameAfter(comment) {
  const path = write(`${CODE}\n${comment}`);
  require(path);
  return topOf(make()).replace(path, 'self').replace(root, '');
}

test('sources are relative to the map and its sourceRoot', () => {
  equal(frameWith(MAP), '/maps/a.ts:10:5');
  equal(frameWith({ ...MAP, sourceRoot: '../src', sources: ['b é.ts'] }), '/src/b é.ts:10:5');
  equal(frameWith({ ...MAP, sources: ['webpack://app/./a.ts'] }), 'webpack://app/./a.ts:10:5');
  equal(frameWith({ ...MAP, sourceRoot: null, sourcesContent: [null, '\ud800'] }), '/maps/a.ts:10:5');
  equal(frameWith(`\ufeff${JSON.stringify(MAP)}\r\n`), '/maps/a.ts:10:5');
  equal(frameWith({ ...MAP, mappings: ';UAAA,VASI' }), '/maps/a.ts:10:5');
});

test('the comment has several forms, and must follow the code', () => {
  const url = inline(MAP);
  equal(frameAfter(`//# sourceMappingURL=${url}\r\n//# debugId=1\r\n\r\n`), '/a.ts:10:5');
  equal(frameAfter(`0;/*# sourceMappingURL=${url} */`), '/a.ts:10:5');
  equal(frameAfter(`//@ sourceMappingURL=data:,${encodeURIComponent(JSON.stringify(MAP))}`), '/a.ts:10:5');
  equal(frameAfter(`'//# sourceMappingURL=${url}'`), 'self:2:1');
  equal(frameAfter(`\`\n//# sourceMappingURL=${url}\n\``), 'self:2:1');
});

test('an index map is followed', () => {
  const section = (line, column, source) => ({
    offset: { line, column },
    map: { ...MAP, sources: [source], mappings: 'AASI' },
  });
  const sections = [section(0, 0, 'x.ts'), section(1, 0, 'y.ts'), section(1, 4, 'z.ts')];
  equal(frameWith({ version: 3, sections }), '/maps/y.ts:10:5');
  equal(frameWith({ version: 3, sections: sections.toReversed() }), 'self:2:1');
});

test('a map that cannot be used changes nothing', () => {
  for (const mappings of ['', 'AAAA', ';A', ';ACAA', ';AADA', ';AA', ';!', ';gggggggggggggggggB', 7]) {
    equal(frameWith({ ...MAP, mappings }), 'self:2:1', mappings);
  }
  for (const map of ['', '{', '[]', '['.repeat(1e5), { ...MAP, version: 2 }, { ...MAP, sources: [null] }]) {
    equal(frameWith(map), 'self:2:1');
  }
  for (const url of ['missing.map', 'maps', '/dev/zero', 'data:;base64,%', 'other://a/b.map', '%00']) {
    equal(frameAfter(`//# sourceMappingURL=${url}`), 'self:2:1', url);
  }
});

test('every way of loading a module is covered', async () => {
  const text = `\ufeff${CODE}\n//# sourceMappingURL=${inline(MAP)}\n`.replaceAll('\n', '\r\n');
  for (const extension of ['cjs', 'mjs', 'ts']) {
    for (const load of [require, (path) => import(`${pathToFileURL(path)}?query`)]) {
      await load(write(text, extension));
      equal(topOf(make()), `${root}/a.ts:10:5`, extension);
    }
  }
  const worker = new Worker(write(text.replace('Error(message);', 'Error(); throw make();'), 'mjs'));
  equal(topOf(await new Promise((resolve) => worker.on('error', resolve))), `${root}/a.ts:10:5`);
});

test('a module that is loaded again gets its new map', () => {
  const path = write('');
  for (const source of ['old.ts', 'new.ts']) {
    writeFileSync(path, `${CODE}\n//# sourceMappingURL=${inline({ ...MAP, sources: [source] })}`);
    delete require.cache[path];
    require(path);
    equal(topOf(make()), `${root}/${source}:10:5`);
  }
});

test('only positions change', () => {
  const path = write(`${CODE}\n//# sourceMappingURL=${inline(MAP)}`);
  require(path);
  const message = `looks like a frame\n    at ${path}:2:1`;
  equal(make(message).stack.startsWith(`Error: ${message}\n    at globalThis.make (${root}/a.ts:10:5)\n`), true);
  equal(findSourceMap(path).payload.version, 3);
  equal(findSourceMap(import.meta.filename), undefined);
  const recurse = () => {
    try {
      return recurse();
    } catch (error) {
      return error.stack;
    }
  };
  equal(recurse().startsWith('RangeError'), true);
});

test('Error.prepareStackTrace decides alone', () => {
  frameWith(MAP);
  try {
    Error.prepareStackTrace = function (error, [site]) {
      return [this === Error, error.message, site.getLineNumber()];
    };
    deepEqual(make('text').stack, [true, 'text', 2]);
    Error.prepareStackTrace = (error) => error === globalThis;
    Error.captureStackTrace(globalThis);
    equal(globalThis.stack, true);
    Error.prepareStackTrace = () => {
      throw new TypeError('mine');
    };
    throws(() => make().stack, { message: 'mine' });
  } finally {
    delete Error.prepareStackTrace;
  }
});

test('a package keeps its own file in stacks, until maps are asked for', () => {
  mkdirSync(`${root}/node_modules`);
  const path = `${root}/node_modules/package.cjs`;
  writeFileSync(path, `${CODE}\n//# sourceMappingURL=${inline(MAP)}`);
  require(path);
  equal(topOf(make()), `${path}:2:1`);
  process.setSourceMapsEnabled(true);
  equal(topOf(make()), `${root}/node_modules/a.ts:10:5`);
});

test('following maps can be turned off', () => {
  equal(process.sourceMapsEnabled, true);
  process.setSourceMapsEnabled(false);
  deepEqual([process.sourceMapsEnabled, frameWith(MAP)], [false, 'self:2:1']);
  process.setSourceMapsEnabled(true);
  equal(topOf(make()), `${root}/maps/a.ts:10:5`);
});
