import fs from 'node:fs';
import { deepEqual, equal, rejects, test } from '../harness.mjs';
import { forms, sandbox, text } from './helpers.mjs';

for (const [form, run] of Object.entries(forms)) {
  test(`${form}: writing whole files`, async () => {
    const file = sandbox()('file');
    await run('writeFile', file, 'café', { mode: 0o600, flush: true });
    await run('appendFile', file, '21', 'hex');
    await run('appendFile', file, Uint16Array.of(0x3f3f));
    deepEqual([text(file), fs.statSync(file).mode & 0o777], ['café!??', 0o600]);
    await run('truncate', file, 3);
    equal(text(file), 'caf');
    const big = Buffer.alloc(1_200_000, 'abcdefg');
    await run('writeFile', file, big);
    equal(big.equals(fs.readFileSync(file)), true);
  });

  test(`${form}: directories and links`, async () => {
    const at = sandbox({ file: 'x', 'kept/file': 'y' });
    equal(await run('mkdir', at('a/b/c'), { recursive: true }), at('a'));
    equal(await run('mkdir', at('a/b'), { recursive: true }), undefined);
    equal((await run('mkdtemp', at('a/t-'))).length, at('a/t-XXXXXX').length);
    await run('symlink', '../kept', at('a/link'));
    await run('link', at('file'), at('a/b/hard'));
    await run('copyFile', at('file'), at('a/b/hard'));
    await run('copyFile', at('a/b/hard'), at('copy'));
    await run('rename', at('copy'), at('moved'));
    deepEqual([fs.statSync(at('file')).nlink, text(at('moved')), text(at('a/link/file'))], [2, 'x', 'y']);
    await run('rmdir', at('a/b/c'));
    await run('unlink', at('file'));
    await run('rm', at('a'), { recursive: true });
    await run('rm', at('a'), { force: true });
    deepEqual(fs.readdirSync(at(), { recursive: true }).toSorted(), ['kept', 'kept/file', 'moved']);
  });

  test(`${form}: attributes`, async () => {
    const at = sandbox({ file: 'x', link: '-> file' });
    await run('chmod', at('link'), '640');
    await run('chown', at('file'), -1, fs.statSync(at()).gid);
    await run('utimes', at('link'), 1.5, new Date(1_700_000_000_123));
    await run('lutimes', at('link'), 7, '8');
    const { mode, atimeMs, mtime } = fs.statSync(at('file'));
    deepEqual([mode & 0o777, atimeMs, +mtime, fs.lstatSync(at('link')).mtimeMs], [0o640, 1500, 1_700_000_000_123, 8000]);
    equal((await run('statfs', at(), { bigint: true })).bsize > 0n, true);
  });

  test(`${form}: cp`, async () => {
    const at = sandbox({ 'src/a': 'new', 'src/skip/b': '', 'src/sub/c': 'c', 'src/link': '-> a', 'kept/a': 'old' });
    fs.utimesSync(at('src/a'), 5, 5);
    const filter = (path) => !path.endsWith('skip');
    await run('cp', at('src'), at('deep/dest'), { recursive: true, filter, preserveTimestamps: true, verbatimSymlinks: true });
    deepEqual(fs.readdirSync(at('deep/dest'), { recursive: true }).toSorted(), ['a', 'link', 'sub', 'sub/c']);
    deepEqual([fs.readlinkSync(at('deep/dest/link')), fs.statSync(at('deep/dest/a')).mtimeMs], ['a', 5000]);
    await run('cp', at('src'), at('kept'), { recursive: true, force: false });
    deepEqual([text(at('kept/a')), fs.readlinkSync(at('kept/link'))], ['old', at('src/a')]);
  });

  test(`${form}: failures`, async () => {
    const at = sandbox({ file: 'x', 'dir/file': 'y' });
    for (const [name, args, expected] of [
      ['writeFile', [at('file'), 'y', { flag: 'wx' }], { code: 'EEXIST', syscall: 'open', path: at('file') }],
      ['writeFile', [at('file'), 1], { code: 'ERR_INVALID_ARG_TYPE' }],
      ['mkdir', [at('file'), { recursive: true }], { code: 'EEXIST' }],
      ['mkdir', [at('file/a/b'), { recursive: true }], { code: 'ENOTDIR' }],
      ['rmdir', [at('dir')], { code: 'ENOTEMPTY' }],
      ['rm', [at('dir')], { code: 'ERR_FS_EISDIR' }],
      ['rm', [at('none')], { code: 'ENOENT' }],
      ['rename', [at('none'), at('b')], { message: `ENOENT: no such file or directory, rename '${at('none')}' -> '${at('b')}'`, dest: at('b') }],
      ['copyFile', [at('file'), at('dir/file'), fs.constants.COPYFILE_EXCL], { code: 'EEXIST' }],
      ['chmod', [at('file'), '9'], { code: 'ERR_INVALID_ARG_VALUE' }],
      ['utimes', [at('file'), NaN, 0], { code: 'ERR_INVALID_ARG_TYPE' }],
      ['cp', [at('dir'), at('copy')], { code: 'ERR_FS_EISDIR' }],
      ['cp', [at('dir'), at('dir/inner'), { recursive: true }], { code: 'ERR_FS_CP_EINVAL' }],
      ['cp', [at('file'), at('dir')], { code: 'ERR_FS_CP_NON_DIR_TO_DIR' }],
      ['cp', [at('file'), at('dir/file'), { force: false, errorOnExist: true }], { code: 'ERR_FS_CP_EEXIST' }],
    ]) {
      await rejects(run(name, ...args), expected);
    }
    deepEqual([text(at('file')), text(at('dir/file'))], ['x', 'y']);
  });
}

test('an aborted write leaves the file alone', async () => {
  const file = sandbox({ file: 'x' })('file');
  await rejects(fs.promises.writeFile(file, 'y', { signal: AbortSignal.abort() }), { name: 'AbortError' });
  equal(text(file), 'x');
});

test('the promise form writes iterables', async () => {
  const at = sandbox();
  await fs.promises.writeFile(at('a'), ['a', Buffer.from('b')]);
  await fs.promises.writeFile(at('b'), fs.createReadStream(at('a')));
  equal(text(at('b')), 'ab');
});

test('a disposable directory goes with its contents', async () => {
  const at = sandbox();
  {
    using one = fs.mkdtempDisposableSync(at('a'));
    await using other = await fs.promises.mkdtempDisposable(at('b'));
    for (const { path } of [one, other]) fs.writeFileSync(`${path}/file`, '');
  }
  deepEqual(fs.readdirSync(at()), []);
});
