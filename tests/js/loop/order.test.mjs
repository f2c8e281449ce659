// Each script runs in a worker of its own, and `log`s in alphabetical order if the loop is right.

import { deepEqual, test } from '../harness.mjs';
import { run } from '../workers/helpers.mjs';

const PRELUDE = `
  const { nextTick } = process, log = (letter) => () => post(letter);
  const fail = () => { throw new Error('failed'); };
  const pause = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
  const survive = (letter) => process.on('uncaughtException', log(letter));`;

const cases = {
  'ticks come before microtasks': ['ab', `setImmediate(() => { queueMicrotask(log('b')); nextTick(log('a')); })`],
  'a tick from a microtask waits for the other microtasks': ['ab', `queueMicrotask(() => nextTick(log('b'))); queueMicrotask(log('a'))`],
  'ticks and microtasks run between timers': ['abc', `setTimeout(() => { nextTick(log('a')); queueMicrotask(log('b')); }); setTimeout(log('c'))`],
  'and between immediates': ['ab', `setImmediate(() => queueMicrotask(log('a'))); setImmediate(log('b'))`],
  'an immediate from a timer comes before its timer': ['ab', `setTimeout(() => { setTimeout(log('b')); setImmediate(log('a')); })`],
  'and one from I/O too': ['ab', `require('node:fs').readFile('/dev/null', () => { setTimeout(log('b')); setImmediate(log('a')); pause(3); })`],
  'an immediate from an immediate waits for timers': ['ab', `setImmediate(() => { setImmediate(log('b')); setTimeout(log('a')); pause(3); })`],
  'timers with one delay keep their order': ['abcdefg', `for (const letter of 'abcdefg') setTimeout(log(letter), 2)`],
  'a timer can be cleared by its number': ['a', `clearTimeout(+setTimeout(log('x'))); setTimeout(log('a'), 2)`],
  'or by one that is due with it': ['', `setTimeout(() => clearTimeout(other)); const other = setTimeout(log('x')); pause(3)`],
  'an immediate can clear the next': ['', `setImmediate(() => clearImmediate(other)); const other = setImmediate(log('x'))`],
  'an interval repeats until it clears itself': ['abc', `const rest = [...'cba']; setInterval(function () { post(rest.pop()); if (!rest.length) clearInterval(this); })`],
  'refresh restarts a timer that has fired': ['ab', `const rest = [...'ba'], timer = setTimeout(() => { post(rest.pop()); if (rest.length) timer.refresh(); })`],
  'arguments are passed on': ['abc', `nextTick(post, 'a'); setImmediate((letter) => { post(letter); setTimeout(post, 1, 'c'); }, 'b')`],
  'an unreferenced timer does not keep the loop alive': ['', `setTimeout(log('x'), 1e6).unref().unref(); setInterval(() => {}).unref()`],
  'but fires while something else does': ['ab', `setTimeout(log('a')).unref(); setTimeout(log('b'), 5)`],
  'ref undoes unref': ['a', `setTimeout(log('a'), 5).unref().ref().ref()`],
  'an unreferenced port does not keep the loop alive': ['', `new MessageChannel().port1.on('message', fail).unref()`],
  'beforeExit can make more work': ['abc', `process.once('beforeExit', () => { post('a'); setTimeout(log('b')); }).on('exit', log('c'))`],
  'process.exit skips it': ['a', `process.on('beforeExit', log('x')).on('exit', log('a')); try { process.exit(); } finally { post('x'); }`],
  'timers go on after one throws': ['ab', `survive('a'); setTimeout(fail); setTimeout(log('b'))`],
  'immediates too': ['ab', `survive('a'); setImmediate(fail); setImmediate(log('b'))`],
  'ticks too': ['ab', `survive('a'); nextTick(fail); nextTick(log('b'))`],
  'microtasks too': ['ab', `survive('a'); queueMicrotask(fail); queueMicrotask(log('b'))`],
  'an interval survives its own throw': ['aa', `survive('a'); let n = 0; const timer = setInterval(() => { if (++n === 2) clearInterval(timer); fail(); })`],
  'the monitor hears first': ['ab', `survive('b'); process.on('uncaughtExceptionMonitor', log('a')); setTimeout(fail)`],
  'a rejection is reported after ticks and before immediates': ['abc', `process.on('unhandledRejection', log('b')); Promise.reject(); nextTick(log('a')); setImmediate(log('c'))`],
  'a handler from a tick is in time': ['a', `const promise = Promise.reject(); nextTick(() => promise.catch(log('a')))`],
  'a later one is announced': ['ab', `process.on('unhandledRejection', log('a')).on('rejectionHandled', log('b')); const promise = Promise.reject(); setTimeout(() => promise.catch(() => {}))`],
  'replacing the language leaves the loop working': ['ab', `Promise.prototype.then = Map.prototype.set = Function.prototype.apply = null; queueMicrotask(log('a')); setTimeout(log('b'))`],
};

for (const [name, [letters, source]] of Object.entries(cases)) {
  test(name, async () => deepEqual(await run(PRELUDE + source), { messages: [...letters], errors: [], code: 0 }));
}

test('timers with one `_idleStart` fire in one turn', async () => {
  const order = [];
  await new Promise((resolve) => {
    const first = setTimeout(() => order.push('first') && setImmediate(resolve), 20);
    for (const until = performance.now() + 10; performance.now() < until;);
    const second = setTimeout(() => order.push('second'), 20);
    Reflect.set(second, '_idleStart', Reflect.get(first, '_idleStart'));
  });
  deepEqual(order, ['first', 'second']);
});
