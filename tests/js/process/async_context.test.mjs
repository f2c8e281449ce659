import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { stat } from 'node:fs';
import { deepEqual, equal, test, throws } from '../harness.mjs';

const storage = new AsyncLocalStorage();

const SCHEDULERS = {
  setTimeout,
  setImmediate,
  queueMicrotask,
  nextTick: process.nextTick,
  promise: (callback) => Promise.resolve().then(callback),
  file: (callback) => stat('.', callback),
};

test('a store follows every kind of callback, and only its own', async () => {
  const follow = (store, schedule) => new Promise((resolve) => storage.run(store, schedule, () => resolve(storage.getStore())));
  for (const [name, schedule] of Object.entries(SCHEDULERS)) {
    deepEqual(await Promise.all([1, undefined, 3].map((store) => follow(store, schedule))), [1, undefined, 3], name);
  }
  equal(storage.getStore(), undefined);
});

test('what a callback enters does not leak into the next', async () => {
  for (const name of ['setTimeout', 'setImmediate', 'nextTick', 'file']) {
    SCHEDULERS[name](() => storage.enterWith('leaked'));
    equal(await new Promise((resolve) => SCHEDULERS[name](() => resolve(storage.getStore()))), undefined, name);
  }
});

test('run restores the store after a throw, and exit hides it', () => {
  storage.run('outer', () => {
    throws(() => storage.run('inner', () => JSON.parse('')), { name: 'SyntaxError' });
    deepEqual([storage.getStore(), storage.exit(() => storage.getStore())], ['outer', undefined]);
  });
  equal(new AsyncLocalStorage({ defaultValue: 7 }).getStore(), 7);
});

test('a resource, a bound function and a snapshot keep the context of their making', () => {
  const read = () => storage.getStore();
  const [resource, bound, snapshot] = storage.run('made', () => [new AsyncResource('x'), AsyncResource.bind(read), AsyncLocalStorage.snapshot()]);
  deepEqual(storage.run('used', () => [resource.runInAsyncScope(read), bound(), snapshot(read), read()]), ['made', 'made', 'made', 'used']);
  throws(() => new AsyncResource(1), { code: 'ERR_INVALID_ARG_TYPE' });
});

test('run undoes what its function enters in that storage, and in no other', () => {
  const other = new AsyncLocalStorage();
  storage.run('outer', () => {
    storage.run('inner', () => {
      storage.enterWith('entered');
      other.enterWith('stays');
    });
    deepEqual([storage.getStore(), other.getStore()], ['outer', 'stays']);
  });
});
