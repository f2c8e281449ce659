// The values that only natives can see into.

import { equal, test } from '../harness.mjs';

function show(...values) {
  let written;
  new console.Console({ stdout: { write: (text) => (written = text) }, ignoreErrors: false }).log(...values);
  return written.slice(0, -1);
}

test('values', async () => {
  const rejected = Promise.reject(3);
  rejected.catch(() => {});
  class Point { x = 1; }
  const key = {};
  const cases = [
    [[Promise.resolve(4), rejected, new Promise(() => {})], 'Promise { 4 } Promise { <rejected> 3 } Promise { <pending> }'],
    [[new Map([[1, 2]]).entries(), new Set([1]).values()], '[Map Entries] { [ 1, 2 ] } [Set Iterator] { 1 }'],
    [['%o', new WeakSet([key])], 'WeakSet { {} }'],
    [['%o', new Proxy({ a: 1 }, {})], 'Proxy [ { a: 1 }, {} ]'],
    [[Object.assign([1], { extra: 2 })], '[ 1, extra: 2 ]'],
    [[Object.setPrototypeOf(new Point(), null)], '[Point: null prototype] { x: 1 }'],
    [[Object.create(Map.prototype), Object(1n), async function* f() {}], 'Map {} [BigInt: 1n] [AsyncGeneratorFunction: f]'],
    [[new Uint8Array([1, 255]).buffer], 'ArrayBuffer { [Uint8Contents]: <01 ff>, [byteLength]: 2 }'],
    [[await import('data:text/javascript,export let a = 1')], '[Module: null prototype] { a: 1 }'],
    [['%s %s', new URL('http://a/'), Buffer.from('b')], 'http://a/ b'],
    [[new URLSearchParams('a=1')], "URLSearchParams { 'a' => '1' }"],
  ];
  for (const [values, expected] of cases) equal(show(...values), expected);
});
