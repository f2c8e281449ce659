import EventEmitter, { errorMonitor, getEventListeners, getMaxListeners, on, once, setMaxListeners } from 'node:events';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

test('listeners run in order, with the emitter as this', () => {
  const emitter = new EventEmitter();
  const calls = [];
  const record = (name) => function (...args) { calls.push([name, this === emitter, ...args].join()); };
  emitter.on('x', record('b')).once('x', record('c')).prependListener('x', record('a'));
  deepEqual([emitter.emit('x', 1, 2), emitter.emit('x'), emitter.emit('y')], [true, true, false]);
  deepEqual(calls, ['a,true,1,2', 'b,true,1,2', 'c,true,1,2', 'a,true', 'b,true']);
});

test('changes during an emit apply to the next one', () => {
  const emitter = new EventEmitter();
  let calls = '';
  const b = () => (calls += 'b');
  emitter.on('x', () => emitter.on('x', () => (calls += 'c')).off('x', b)).on('x', b);
  emitter.emit('x');
  emitter.emit('x');
  equal(calls, 'bc');
});

test('old code can inherit, and read _events', () => {
  function Old() { EventEmitter.call(this); }
  Old.prototype = new EventEmitter();
  const [one, other] = [new Old(), new Old()];
  equal(one.on('x', Date)._events.x, Date);
  deepEqual(one.on('x', Date)._events.x, [Date, Date]);
  deepEqual([one._eventsCount, other._eventsCount], [1, 0]);
  deepEqual(Object.create(EventEmitter.prototype).on('y', Date).eventNames(), ['y']);
});

test('newListener and removeListener report the original function', () => {
  const emitter = new EventEmitter();
  const heard = [];
  emitter.on('removeListener', (type, listener) => heard.push(['remove', type, listener === Date]));
  emitter.on('newListener', (type, listener) => heard.push(['new', type, listener === Date]));
  emitter.once('x', Date);
  deepEqual([emitter.listeners('x'), emitter.rawListeners('x')[0].listener, emitter.listenerCount('x', Date)], [[Date], Date, 1]);
  emitter.off('x', Date).removeAllListeners();
  deepEqual(heard, [['new', 'x', true], ['remove', 'x', true], ['remove', 'newListener', false]]);
  deepEqual(emitter.eventNames(), []);
});

test('an error without a listener throws, after errorMonitor', () => {
  const seen = [];
  const emitter = new EventEmitter().on(errorMonitor, (error) => seen.push(error));
  throws(() => emitter.emit('error', new RangeError('no')), { name: 'RangeError' });
  throws(() => emitter.emit('error', 'no'), { code: 'ERR_UNHANDLED_ERROR', message: "Unhandled error. ('no')", context: 'no' });
  equal(seen.length, 2);
});

test('captureRejections turns a rejection into an error event', async () => {
  const emitter = new EventEmitter({ captureRejections: true });
  emitter.on('x', () => Promise.reject(new Error('late'))).emit('x');
  equal((await once(emitter, 'error'))[0].message, 'late');
});

test('too many listeners raise a warning', async () => {
  const emitter = new EventEmitter();
  setMaxListeners(1, emitter);
  emitter.on('x', Date).on('x', Date).on('x', Date);
  const [{ name, type, count }] = await once(process, 'warning');
  deepEqual([name, type, count, getMaxListeners(emitter)], ['MaxListenersExceededWarning', 'x', 2, 1]);
});

test('once settles, and removes its listeners', async () => {
  const emitter = new EventEmitter();
  const signal = Object.assign(new EventTarget(), { aborted: false, reason: 'why' });
  const value = once(emitter, 'x');
  emitter.emit('x', 1, 2);
  deepEqual(await value, [1, 2]);
  const failure = once(emitter, 'x');
  emitter.emit('error', new Error('failed'));
  await rejects(failure, { message: 'failed' });
  const aborted = once(emitter, 'x', { signal });
  signal.dispatchEvent(new Event('abort'));
  await rejects(aborted, { name: 'AbortError', code: 'ABORT_ERR', cause: 'why' });
  deepEqual([emitter.eventNames(), getEventListeners(signal, 'abort')], [[], []]);
});

test('on buffers events, pauses their source, and ends', async () => {
  const log = [];
  const emitter = Object.assign(new EventEmitter(), { pause: () => log.push('pause'), resume: () => log.push('resume') });
  const events = on(emitter, 'x', { close: ['end'], highWaterMark: 1 });
  for (const value of [1, 2]) emitter.emit('x', value);
  emitter.emit('end');
  deepEqual(await Array.fromAsync(events), [[1], [2]]);
  deepEqual([log[0], emitter.eventNames()], ['pause', []]);
});

test('bad arguments', () => {
  throws(() => new EventEmitter().on('x', 1), { code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => new EventEmitter().setMaxListeners(-1), { code: 'ERR_OUT_OF_RANGE' });
  throws(() => new EventEmitter({ captureRejections: 1 }), { code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => on({}, 'x'), { code: 'ERR_INVALID_ARG_TYPE' });
});

test('once accepts a wrapper that cannot remove listeners', async () => {
  const emitter = new EventEmitter();
  const waiting = once({ on: emitter.on.bind(emitter), once: emitter.once.bind(emitter) }, 'exit');
  emitter.emit('exit', 3);
  deepEqual(await waiting, [3]);
});

test('an error shows its code as text', () => {
  try {
    new EventEmitter().on('x', 1);
  } catch (error) {
    return equal(String(error), `TypeError [ERR_INVALID_ARG_TYPE]: ${error.message}`);
  }
  throw new Error('nothing was thrown');
});
