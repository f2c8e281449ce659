import { AsyncLocalStorage } from 'node:async_hooks';
import { channel, hasSubscribers, subscribe, tracingChannel, unsubscribe } from 'node:diagnostics_channel';
import { EventEmitterAsyncResource, once } from 'node:events';
import { deepEqual, equal, test, throws } from '../harness.mjs';

test('subscribers hear a channel until they leave', () => {
  const heard = [];
  const listen = (...args) => heard.push([...args, unsubscribe('a', listen)]);
  subscribe('a', listen);
  equal(hasSubscribers('a'), true);
  channel('a').publish(1);
  channel('a').publish(2);
  deepEqual([heard, hasSubscribers('a')], [[[1, 'a', true]], false]);
  throws(() => channel(1), { code: 'ERR_INVALID_ARG_TYPE' });
});

test("a subscriber's exception is uncaught, and spares the publisher", async () => {
  subscribe('b', () => { throw new Error('mine'); });
  channel('b').publish(1);
  equal((await once(process, 'uncaughtException'))[0].message, 'mine');
});

test('a traced call publishes its events in order', async () => {
  const traced = tracingChannel('c');
  const events = [];
  traced.subscribe(Object.fromEntries(['start', 'end', 'asyncStart', 'asyncEnd', 'error'].map((name) => [name, () => events.push(name)])));
  const cases = [
    [() => traced.traceSync(() => 1), 'start end'],
    [() => throws(() => traced.traceSync(() => null.a), { name: 'TypeError' }), 'start error end'],
    [() => traced.tracePromise(() => Promise.reject(1)).catch(() => {}), 'start end error asyncStart asyncEnd'],
    [() => new Promise((done) => traced.traceCallback(setImmediate, 0, {}, null, done)), 'start end asyncStart asyncEnd'],
  ];
  for (const [call, order] of cases) {
    await call();
    equal(events.splice(0).join(' '), order);
  }
});

test('a bound store holds the message for the length of a call', () => {
  const storage = new AsyncLocalStorage();
  channel('d').bindStore(storage, (n) => n * 2);
  deepEqual([channel('d').runStores(2, () => storage.getStore()), storage.getStore()], [4, undefined]);
});

test('an EventEmitterAsyncResource emits in the context where it was made', () => {
  const storage = new AsyncLocalStorage();
  const emitter = storage.run('made', () => new EventEmitterAsyncResource({ name: 'e' }));
  const seen = [];
  emitter.on('a', (value) => seen.push(value, storage.getStore()));
  storage.run('emitted', () => emitter.emit('a', 1));
  deepEqual(seen, [1, 'made']);
  equal(emitter.asyncResource.eventEmitter, emitter);
});
