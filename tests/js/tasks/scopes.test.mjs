// Every way in which V8 stores a variable. `src/engine/v8_internals/scopes.rs` reads them by their layout.

import { sep } from 'node:path';
import { go } from 'isoproc';
import { deepEqual, rejects, test } from '../harness.mjs';
import { add } from './fixtures/library.mjs';

export let exported = 1;
exported += 1;
const topLevel = 'top';

async function same(task) {
  deepEqual(await go(task), await task(), `${task}:`);
}

test('imports, exports and the variables of a module', () => same(() => [sep, add(1, 2), exported, topLevel, this]));

test('parameters, blocks, loops and catch clauses', async () => {
  const tasks = [];
  (function outer(parameter, { field } = { field: 2 }, ...rest) {
    for (let index = 0; index < 2; index++) {
      for (const letter of 'ab') {
        try {
          throw letter;
        } catch (caught) {
          tasks.push(() => [parameter, field, rest, index, letter, caught, outer.name, this.own]);
        }
      }
    }
  }).call({ own: 4 }, 1, undefined, 3);
  for (const task of tasks) await same(task);
});

test('an inner variable hides an outer one', async () => {
  const topLevel = 'inner';
  const performance = 'not the global';
  await same(() => [topLevel, performance]);
});

test('mutable numbers, which optimised code keeps unboxed', async () => {
  let small = 0;
  let wide = 2 ** 30;
  let fraction = 0.5;
  let changing = 0;
  const step = () => {
    small++;
    wide = (wide + 12345) | 0;
    fraction *= 1.00001;
  };
  for (const value of [1, 1.5, 'text', -0, NaN, 10n, undefined, null, [1]]) {
    for (let count = 0; count < 20_000; count++) step();
    changing = value;
    await same(() => [small, wide, fraction, changing]);
  }
});

test('a scope with so many variables that their names are hashed', async () => {
  for (const count of [74, 75, 76, 3000]) {
    const names = Array.from({ length: count }, (_, index) => `v${index}`);
    const declarations = names.map((name, index) => `${name} = ${index}`);
    await same(Function(`const ${declarations}; return () => [${names}, typeof missing]`)());
    await same(Function(`return (function self() { const ${declarations}; return () => [${names}, self.name] })()`)());
    await same((await import(`data:text/javascript,const ${declarations}; export let e = 5; export default () => [${names}, e]`)).default);
  }
});

test('a variable whose declaration has not run', async () => {
  const unreached = go((reach) => (reach ? late : 'fine'), false);
  const reached = go(() => late);
  const late = 1;
  deepEqual(await unreached, 'fine');
  await rejects(reached, { name: 'ReferenceError', message: /'late' before initialization/ });
});

test('the variables of a generator and of a class', async () => {
  function* generate(seed) {
    const next = seed + 1;
    yield () => seed * next;
  }
  class Named {
    static factor = 6;
    static task = () => Named.factor * this.factor;
  }
  await same(generate(3).next().value);
  await same(Named.task);
});

test('bound functions', async () => {
  const { max } = Math;
  const bound = function (a, b) { return [this.own, a, b]; }.bind({ own: 1 }, 2).bind(null, 3);
  const atLeast = max.bind(null, 10);
  await same(() => [bound(), bound.name, atLeast(4)]);
  await same(bound);
});

test('a with statement skips the names that its object marks as unscopable', async () => {
  await same(Function('keys', 'with ([1, 2]) return () => [keys, length]')('outer'));
});
