import { on, once } from 'node:events';
import fs from 'node:fs';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { sandbox } from './helpers.mjs';

/** The events up to and including the first about `last`. */
async function changesUntil(watcher, last) {
  const changes = [];
  for await (const [type, name] of on(watcher, 'change')) {
    changes.push(`${type} ${name}`);
    if (name === last) break;
  }
  return changes;
}

test('watchers of one directory are independent', async () => {
  const at = sandbox({ old: '' });
  const watchers = [fs.watch(at()), fs.watch(at(), { ignore: '*.log' }), fs.watch(at('old')), fs.watch(at())];
  watchers.pop().close();
  const changes = Promise.all(watchers.map((watcher, index) => changesUntil(watcher, index < 2 ? 'end' : 'old')));
  fs.appendFileSync(at('old'), 'x');
  fs.symlinkSync('old', at('é.log'));
  fs.symlinkSync('old', at('end'));
  deepEqual(await changes, [['change old', 'rename é.log', 'rename end'], ['change old', 'rename end'], ['change old']]);
  for (const watcher of watchers) watcher.close();
  await once(watchers[0], 'close');
});

test('a recursive watcher follows new directories', async () => {
  const at = sandbox({ 'a/file': '' });
  const watcher = fs.watch(at(), { recursive: true });
  fs.mkdirSync(at('a/b/c'), { recursive: true });
  equal((await changesUntil(watcher, 'a/b/c')).at(-1), 'rename a/b/c');
  fs.writeFileSync(at('a/b/c/new'), '');
  equal((await changesUntil(watcher, 'a/b/c/new')).at(-1), 'rename a/b/c/new');
  watcher.close();
});

test('the iterator ends on abort', async () => {
  const [at, controller] = [sandbox(), new AbortController()];
  const changes = fs.promises.watch(at(), { signal: controller.signal });
  const first = changes.next();
  fs.symlinkSync('none', at('link'));
  deepEqual({ ...(await first).value }, { eventType: 'rename', filename: 'link' });
  const second = changes.next();
  controller.abort();
  await rejects(second, { name: 'AbortError' });
});

test('a missing file is an error, and an unreferenced watcher lets the program end', () => {
  const at = sandbox();
  throws(() => fs.watch(at('none')), { code: 'ENOENT', syscall: 'watch', path: at('none') });
  fs.watch(at(), { persistent: false });
  fs.watchFile(at(), () => {}).unref();
});

test('watchFile reports a file that comes and goes', async () => {
  const at = sandbox({ ready: 'abc' });
  const watcher = fs.watchFile(at('file'), { interval: 2 }, () => {});
  const sizes = async () => (await once(watcher, 'change')).map((stats) => stats.size);
  deepEqual(await sizes(), [0, 0]);
  fs.renameSync(at('ready'), at('file'));
  deepEqual(await sizes(), [3, 0]);
  fs.unlinkSync(at('file'));
  deepEqual(await sizes(), [0, 3]);
  fs.unwatchFile(at('file'));
});
