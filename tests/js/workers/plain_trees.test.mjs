// `structuredClone` copies plain trees itself. A transfer list, even an empty one, sends any value to V8's serializer.

import { deepStrictEqual } from 'node:assert';
import { equal, test, throws } from '../harness.mjs';

const copiesTrees = () => process.moduleLoadList.includes('NativeModule internal/messaging/plain_trees');
const nested = (depth) => (depth === 0 ? 1 : [{ next: nested(depth - 1) }]);
const shared = { n: 1 };

class Point {
  x = 1.5;
  get y() {
    throw new Error('a getter of the prototype was called');
  }
}

function check(value) {
  const copy = structuredClone(value);
  deepStrictEqual(copy, structuredClone(value, { transfer: [] }));
  return copy;
}

test('what is not a plain tree is left to the serializer', () => {
  const cycle = { list: [] };
  cycle.list.push(cycle);
  const copy = structuredClone(cycle);
  equal(copy.list[0], copy);
  const twice = check([shared, { shared }]);
  equal(twice[0], twice[1].shared);

  let reads = 0;
  const getter = { get: () => ++reads, enumerable: true };
  for (const value of [Object.defineProperty({}, 'a', getter), Object.defineProperty([0], 0, getter)]) structuredClone([value]);
  equal(reads, 2);

  for (const value of [
    // oxlint-disable-next-line no-sparse-arrays
    [1, , 3], [{}, , {}], [1.5, , 2.5], Array(3), Object.assign([1], { extra: {} }), Object.freeze([{}]), { 0: {} },
    { [Symbol('key')]: 1 }, Object.defineProperty({}, 'hidden', { value: 1 }), new Date(0), new Map([[1, {}]]),
    Uint8Array.of(1), Object(1), /a/, nested(100), Array(1e5).fill(0),
  ]) check({ value });
  for (const value of [Symbol('value'), () => {}, new Proxy({}, {}), new Proxy([], {}), new URL('a:b')]) {
    for (const holder of [value, [value], { value }]) throws(() => structuredClone(holder), { name: 'DataCloneError' });
  }
  equal(copiesTrees(), false);
});

test('arrays of each kind are plain trees', () => {
  check({ small: [1, 2], doubles: [1.5, -0, NaN], mixed: ['a', null, undefined, 1n, {}], filled: Array(2).fill(1), made: Array.from({ length: 2 }, () => []) });
  equal(copiesTrees(), Boolean(process.versions.isoproc));
});

test('a copy is plain, and shares nothing', () => {
  for (const value of [undefined, null, '💩', 1n, nested(20), new Point(), JSON.parse('{"__proto__":{"a":1}}'), new (class extends Array {})(1, 2)]) check(value);
  const original = Object.freeze({ number: 1.5, inner: { number: 2.5, list: [{}] } });
  const copy = check(original);
  copy.number++;
  copy.inner.number++;
  copy.inner.list[0].added = true;
  deepStrictEqual(original, { number: 1.5, inner: { number: 2.5, list: [{}] } });
});
