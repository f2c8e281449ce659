import { AsyncLocalStorage } from 'node:async_hooks';
import { chan, go } from 'isoproc';
import { deepEqual, test } from '../harness.mjs';

const user = new AsyncLocalStorage();

test('each caller keeps its store across a task and a channel', async () => {
  const [names, channel] = [['ada', undefined, 'bob'], chan()];
  const follow = (wait) => Promise.all(names.map((name) => user.run(name, () => wait().then(() => user.getStore()))));
  deepEqual(await follow(() => go(() => 1)), names);
  deepEqual(await Promise.all([follow(() => channel.recv()), follow(() => channel.send(1))]), [names, names]);
});

function swapStore(store) {
  const storage = (globalThis.storage ??= new AsyncLocalStorage());
  const before = storage.getStore();
  storage.enterWith(store);
  return before;
}

test('what a task enters does not reach the next in its isolate', async () => {
  const seen = await Promise.all(Array.from({ length: 50 }, (_, index) => go(swapStore, index)));
  deepEqual(new Set(seen), new Set([undefined]));
});
