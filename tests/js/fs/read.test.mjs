import { Buffer } from 'node:buffer';
import fs from 'node:fs';
import promises from 'node:fs/promises';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const tree = `${import.meta.dirname}/tree`;
const note = `${tree}/café au lait/note.txt`;
const text = '\ufeffné\r\n';

const forms = {
  sync: async (name, ...args) => fs[`${name}Sync`](...args),
  callback: (name, ...args) =>
    new Promise((resolve, reject) => fs[name](...args, (error, value) => (error === null ? resolve(value) : reject(error)))),
  promise: (name, ...args) => promises[name](...args),
};

for (const [form, call] of Object.entries(forms)) {
  test(`${form}: results`, async () => {
    const everything = ['café au lait', 'café au lait/note.txt', 'empty', 'link', 'link/note.txt'];
    const cases = [
      [['readFile', note], Buffer.from(text)],
      [['readFile', Buffer.from(note), 'utf8'], text],
      [['readFile', new URL('tree/café au lait/note.txt', import.meta.url), { encoding: 'hex', flag: 'rs' }], 'efbbbf6ec3a90d0a'],
      [['readFile', note, { buffer: (size) => new Uint8Array(size + 1) }], Buffer.from(text)],
      [['readFile', `${tree}/empty`, 'utf8'], ''],
      [['readFile', '/proc/sys/kernel/ostype', 'latin1'], 'Linux\n'],
      [['readdir', tree], ['café au lait', 'empty', 'link']],
      [['readdir', `${tree}/link`, 'buffer'], [Buffer.from('note.txt')]],
      [['readlink', `${tree}/link`], 'café au lait'],
      [['readlink', `${tree}/link`, 'latin1'], 'cafÃ© au lait'],
      [['realpath', `${tree}/link/./note.txt`], note],
      [['access', note, fs.constants.R_OK], undefined],
      [['stat', `${tree}/absent`, { throwIfNoEntry: false }], undefined],
    ];
    for (const [args, expected] of cases) deepEqual(await call(...args), expected, `${args}`);
    deepEqual((await call('readdir', tree, { recursive: true })).toSorted(), everything);
  });

  test(`${form}: types and times`, async () => {
    const typeOf = (entry) => ['isFile', 'isDirectory', 'isSymbolicLink', 'isCharacterDevice'].filter((is) => entry[is]()).join();
    const entries = await call('readdir', tree, { withFileTypes: true });
    deepEqual(entries.map(typeOf), ['isDirectory', 'isFile', 'isSymbolicLink']);
    deepEqual([entries[1].name, entries[1].parentPath], ['empty', tree]);
    equal(typeOf(await call('stat', `${tree}/link`)), 'isDirectory');
    equal(typeOf(await call('lstat', `${tree}/link`, { bigint: true })), 'isSymbolicLink');
    equal(typeOf(await call('stat', '/dev/null')), 'isCharacterDevice');

    const [stats, exact] = [await call('stat', note), await call('stat', note, { bigint: true })];
    equal(stats instanceof fs.Stats, true);
    deepEqual([stats.size, exact.size, exact.mtimeNs / 1_000_000n], [8, 8n, exact.mtimeMs]);
    equal(Math.abs(stats.mtime - exact.mtime) <= 1, true);
  });

  test(`${form}: errors`, async () => {
    const path = `${tree}/absent`;
    const missing = { readFile: 'open', stat: 'stat', lstat: 'lstat', readdir: 'scandir', readlink: 'readlink', access: 'access' };
    missing.realpath = form === 'promise' ? 'realpath' : 'lstat';
    for (const [name, syscall] of Object.entries(missing)) {
      const message = `ENOENT: no such file or directory, ${syscall} '${path}'`;
      await rejects(call(name, path), { message, errno: -2, code: 'ENOENT', syscall, path });
      await rejects(call(name, 'a\0'), { code: 'ERR_INVALID_ARG_VALUE' });
    }
    const cases = [
      [['readFile', tree], { code: 'EISDIR', syscall: 'read' }],
      [['readFile', {}], { code: 'ERR_INVALID_ARG_TYPE' }],
      [['readFile', note, { flag: 'wx' }], { code: 'EEXIST' }],
      [['readFile', note, { flag: 'q' }], { code: 'ERR_INVALID_ARG_VALUE' }],
      [['readFile', note, 'ebcdic'], { code: 'ERR_INVALID_ARG_VALUE' }],
      [['readFile', note, { buffer: new Uint8Array(1) }], { code: 'ERR_INVALID_ARG_VALUE' }],
      [['readFile', new URL('https://example.com/')], { code: 'ERR_INVALID_URL_SCHEME' }],
      [['readdir', note], { code: 'ENOTDIR' }],
      [['readlink', note], { code: 'EINVAL' }],
      [['access', note, fs.constants.X_OK], { code: 'EACCES' }],
      [['access', note, 8], { code: 'ERR_OUT_OF_RANGE' }],
    ];
    for (const [args, expected] of cases) await rejects(call(...args), expected);
  });
}

test('a signal aborts a read, before it starts or while it runs', async () => {
  for (const call of [forms.callback, forms.promise]) {
    const signal = { aborted: false, reason: 'enough', addEventListener() {}, removeEventListener() {} };
    const running = call('readFile', note, { signal });
    signal.aborted = true;
    for (const read of [running, call('readFile', note, { signal })].map((promise) => rejects(promise, { name: 'AbortError', cause: 'enough' }))) {
      await read;
    }
  }
});

test('the callback form throws at once for a bad argument', () => {
  throws(() => fs.stat(7, () => {}), { code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => fs.readFile(note), { code: 'ERR_INVALID_ARG_TYPE' });
});

test('existsSync never throws', () => {
  deepEqual([note, `${note}/a`, '', 'a\0'].map(fs.existsSync), [true, false, false, false]);
});
