import { mock } from 'node:test';
import promises from 'node:timers/promises';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

test('a function records its calls, and changes its implementation', () => {
  const sum = mock.fn((a, b) => a + b, (a, b) => a * b, { times: 2 });
  sum.mock.mockImplementationOnce(() => { throw new Error('once'); }, 1);
  equal(sum.call('receiver', 2, 3), 6);
  throws(() => sum(), { message: 'once' });
  equal(sum(2, 3), 5);
  const [first, second] = sum.mock.calls;
  deepEqual([first.arguments, first.result, first.this, second.error.message, sum.length], [[2, 3], 6, 'receiver', 'once', 2]);
  sum.mock.resetCalls();
  equal(sum.mock.callCount(), 0);
  const Mocked = mock.fn(Map);
  deepEqual([new Mocked() instanceof Map, Mocked.mock.calls[0].target], [true, Map]);
});

test('methods, accessors and properties are replaced and restored', () => {
  class Box {
    plain = 1;
    open() { return 'real'; }
    get size() { return 2; }
    set size(size) { this.plain = size; }
  }
  const box = new Box();
  const realFetch = mock.method(globalThis, 'fetch', () => 'no network') && Object.getPrototypeOf(fetch);
  mock.method(box, 'open', () => 'fake');
  mock.getter(box, 'size', () => 3);
  const property = mock.property(box, 'plain', 4);
  deepEqual([fetch(), box.open(), box.size, box.plain], ['no network', 'fake', 3, 4]);
  box.size = 5;
  deepEqual(property.mock.accesses.map(({ type, value }) => [type, value]), [['get', 4], ['set', 5]]);
  mock.reset();
  deepEqual([fetch.mock, Object.getPrototypeOf(fetch), box.open(), box.size, box.plain], [undefined, realFetch, 'real', 2, 1]);
  throws(() => mock.method(box, 'plain'), { code: 'ERR_INVALID_ARG_VALUE' });
  throws(() => mock.fn(() => {}, { times: 0 }), { code: 'ERR_OUT_OF_RANGE' });
});

test('timers and dates follow the mocked clock', async () => {
  const real = setTimeout;
  throws(() => mock.timers.tick(), { code: 'ERR_INVALID_STATE' });
  mock.timers.enable({ now: 1000 });
  const fired = [];
  setTimeout((name) => fired.push(name), 30, 'timeout');
  clearTimeout(setTimeout(() => fired.push('cleared'), 1));
  const interval = setInterval(() => fired.push('interval') > 3 && clearInterval(interval), 20);
  setImmediate(() => fired.push('immediate'));
  const slept = promises.setTimeout(500, 'awake');
  const controller = new AbortController();
  const aborted = promises.setTimeout(9, null, { signal: controller.signal });
  controller.abort();
  await rejects(aborted, { name: 'AbortError' });
  mock.timers.tick(100);
  deepEqual([fired, Date.now(), new Date().getTime(), new Date(5).getTime()], [['immediate', 'interval', 'timeout', 'interval'], 1100, 1100, 5]);
  mock.timers.runAll();
  deepEqual([await slept, Date.now()], ['awake', 1500]);
  mock.timers.reset();
  deepEqual([setTimeout === real, Date.now() > 1e12], [true, true]);
});
