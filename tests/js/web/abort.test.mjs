import { getEventListeners, getMaxListeners, once } from 'node:events';
import { deepEqual, equal, test, throws } from '../harness.mjs';

test('a signal aborts once, with a trusted event', () => {
  const controller = new AbortController();
  const seen = [];
  controller.signal.onabort = (event) => seen.push([event.type, event.isTrusted, controller.signal.reason]);
  controller.signal.throwIfAborted();
  controller.abort(null);
  controller.abort('again');
  deepEqual(seen, [['abort', true, null]]);
  equal(controller.signal.aborted, true);
  equal(getMaxListeners(controller.signal), 0);
});

test('the default reason is an AbortError', () => {
  const controller = new AbortController();
  controller.abort();
  for (const signal of [controller.signal, AbortSignal.abort(), AbortSignal.any([controller.signal])]) {
    throws(() => signal.throwIfAborted(), { name: 'AbortError', code: 20 });
  }
});

test('a timeout aborts with a TimeoutError, and a distant one lets the program end', async () => {
  AbortSignal.timeout(1e9);
  const keepAlive = setInterval(() => {}, 1000);
  const signal = AbortSignal.any([AbortSignal.timeout(1)]);
  await once(signal, 'abort');
  clearInterval(keepAlive);
  equal(signal.reason.name, 'TimeoutError');
});

test('derived signals are all aborted before any listener runs', () => {
  const [first, second] = [new AbortController(), new AbortController()];
  const child = AbortSignal.any([first.signal, second.signal]);
  const grandchild = AbortSignal.any([child]);
  equal(getEventListeners(first.signal, 'abort').length, 0);
  const seen = [];
  for (const [name, signal] of Object.entries({ grandchild, child, source: second.signal })) {
    signal.addEventListener('abort', () => seen.push(`${name} ${grandchild.reason}`));
  }
  second.abort('second');
  first.abort('first');
  deepEqual(seen, ['source second', 'child second', 'grandchild second']);
});

test('a source reaches each of many derived signals', () => {
  const controller = new AbortController();
  const derived = Array.from({ length: 300 }, () => AbortSignal.any([controller.signal]));
  controller.abort();
  equal(derived.every((signal) => signal.aborted), true);
});

test('bad arguments', () => {
  for (const [body, code] of [
    [() => new AbortSignal(), 'ERR_ILLEGAL_CONSTRUCTOR'],
    [() => AbortSignal.timeout('1'), 'ERR_INVALID_ARG_TYPE'],
    [() => AbortSignal.timeout(-1), 'ERR_OUT_OF_RANGE'],
    [() => AbortSignal.any(), 'ERR_INVALID_ARG_TYPE'],
    [() => AbortSignal.any([{}]), 'ERR_INVALID_ARG_TYPE'],
    [() => AbortSignal.prototype.throwIfAborted.call({}), 'ERR_INVALID_THIS'],
  ]) throws(body, { code });
});
