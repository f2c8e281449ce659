import { once } from 'node:events';
import { deepEqual, equal, test, throws } from '../harness.mjs';

test('a listener is added once, and may be an object', () => {
  const target = new EventTarget();
  const calls = [];
  const listener = (event) => calls.push([event.target === target, event.eventPhase]);
  target.addEventListener('x', listener);
  target.addEventListener('x', listener);
  target.addEventListener('x', { handleEvent: () => calls.push('object') }, { once: true });
  const event = new Event('x');
  target.dispatchEvent(event);
  target.removeEventListener('x', listener);
  target.dispatchEvent(event);
  deepEqual(calls, [[true, Event.AT_TARGET], 'object']);
  deepEqual([event.currentTarget, event.eventPhase, event.isTrusted], [null, Event.NONE, false]);
});

test('cancelling and stopping', () => {
  for (const [cancelable, passive, proceeds] of [[true, false, false], [false, false, true], [true, true, true]]) {
    const target = new EventTarget();
    let reached = false;
    target.addEventListener('x', (event) => { event.preventDefault(); event.stopImmediatePropagation(); }, { passive });
    target.addEventListener('x', () => (reached = true));
    deepEqual([target.dispatchEvent(new Event('x', { cancelable })), reached], [proceeds, false]);
  }
});

test('a throw is an uncaught exception, and the next listener still runs', async () => {
  const target = new EventTarget();
  const uncaught = once(process, 'uncaughtException');
  let reached = false;
  target.addEventListener('x', () => { throw new Error('thrown'); });
  target.addEventListener('x', () => (reached = true));
  target.dispatchEvent(new Event('x'));
  deepEqual([reached, (await uncaught)[0].message], [true, 'thrown']);
});

test('a port gives values to Node-style listeners and events to the others', async () => {
  const { port1, port2 } = new MessageChannel();
  const heard = [];
  port1.on('message', (value) => heard.push(value));
  port1.onmessage = () => heard.push('replaced');
  port1.onmessage = (event) => heard.push([event.constructor.name, event.data]);
  port2.postMessage(7);
  await once(port1, 'message');
  deepEqual(heard, [7, ['MessageEvent', 7]]);
  deepEqual(port1.removeAllListeners('message').listenerCount('message'), 0);
  port1.close();
});

test('subclasses of Event', () => {
  deepEqual([new CustomEvent('x').detail, new CustomEvent('x', { detail: 0 }).detail], [null, 0]);
  const { data, origin, ports } = new MessageEvent('x', { data: 1 });
  deepEqual([data, origin, ports], [1, '', []]);
  equal(new ErrorEvent('x', { lineno: '3' }).lineno, 3);
});

test('bad arguments', () => {
  throws(() => new Event(), { code: 'ERR_MISSING_ARGS' });
  throws(() => new Event('x', 1), { code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => new EventTarget().dispatchEvent({ type: 'x' }), { code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => EventTarget.prototype.addEventListener.call({}, 'x', Date), { code: 'ERR_INVALID_THIS' });
});

test('DOMException', () => {
  for (const [name, code] of [['IndexSizeError', 1], ['AbortError', 20], ['DataCloneError', 25], ['Other', 0]]) {
    const error = new DOMException('why', name);
    deepEqual([error.name, error.message, error.code, Error.isError(error)], [name, 'why', code, true]);
    equal(error.stack.split('\n')[0], `${name}: why`);
    const copy = structuredClone(error);
    deepEqual([copy.constructor, copy.name, copy.code, copy.stack], [DOMException, name, code, error.stack]);
  }
  deepEqual([DOMException.TIMEOUT_ERR, new DOMException('', { name: 'A', cause: 1 }).cause], [23, 1]);
});

test('types of event stay apart, and in order, as their listeners come and go', () => {
  const { port1: target } = new MessageChannel();
  const calls = [];
  const listener = (event) => calls.push(event.type);
  for (const [verb, type, expected] of [
    ['add', 'a', 'a'], ['remove', 'a', ''], ['add', 'b', 'b'], ['add', 'c', 'bc'],
    ['remove', 'b', 'c'], ['add', 'a', 'ca'], ['add', 'b', 'cab'], ['remove', 'c', 'ab'],
  ]) {
    target[`${verb}EventListener`](type, listener);
    equal(target.eventNames().filter((name) => name.length === 1).join(''), expected);
    for (const name of 'abc') target.dispatchEvent(new Event(name));
    deepEqual(calls.splice(0), [...expected].toSorted());
  }
  target.close();
});
