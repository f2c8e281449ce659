// A task gives the answer of a direct call, or fails.

import fs from 'node:fs';
import { createRequire } from 'node:module';
import * as os from 'node:os';
import { promisify } from 'node:util';
import { isMainThread } from 'node:worker_threads';
import zlib from 'node:zlib';
import { chan, go } from 'isoproc';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import * as library from './fixtures/library.mjs';
import { Shape, areaOf, square } from './fixtures/shapes.mjs';

async function same(task, ...args) {
  deepEqual(await go(task, ...args), await task(...args), `${task}:`);
}

const refused = (start, message) => throws(start, { code: 'ERR_INVALID_TASK', message });
const loses = (task, message) => rejects(go(task), { code: 'ERR_INVALID_TASK', message });

test('data of every kind', async () => {
  const key = Symbol('key');
  const cycle = { [key]: 1, [Symbol.for('shared')]: 2, get computed() { return this[key] + 1; } };
  cycle.self = cycle;
  const dictionary = Object.assign(Object.create(null), { ['__proto__']: 1 });
  const sparse = Object.assign([1, 2, 3], { length: 5, extra: true });
  const collections = [new Map([[cycle, new Set([cycle])]]), new WeakMap([[cycle, 7]]), new WeakSet([cycle])];
  const frozen = Object.freeze({ list: Object.freeze([1]) });
  const error = Object.assign(new RangeError('no'), { code: 'E' });
  await same(() => [cycle.self.self.computed, cycle[Symbol.for('shared')], Object.entries(dictionary), 'toString' in dictionary]);
  await same(() => [4 in sparse, sparse.length, sparse.extra, Object.isFrozen(frozen.list)]);
  await same(() => [collections[0].get(cycle).has(cycle), collections[1].get(cycle), collections[2].has(cycle)]);
  await same(() => [error instanceof RangeError, error.code, error.stack]);

  const [date, word, url] = [new Date(5), /\w+/g, new URL('http://a/b?c=d')];
  const [money, day] = [new Intl.NumberFormat('de', { style: 'currency', currency: 'EUR' }), new Intl.DateTimeFormat('fr', { dateStyle: 'long' })];
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder('latin1')];
  await same(() => ['a b'.match(word), url.searchParams.get('c'), money.format(1e3), day.format(date), decoder.decode(encoder.encode('é'))]);

  const floats = new Float32Array([1.5]);
  const bits = new Uint32Array(floats.buffer);
  const small = Buffer.from('text');
  await same(() => [bits[0], bits.buffer === floats.buffer, small.toString('hex'), Buffer.isBuffer(small)]);
});

test('builtins, however they were obtained', async () => {
  const require = createRequire(import.meta.url);
  const { join } = require('node:path');
  const [gzip, sleep, { readFile }, { slice }] = [promisify(zlib.gzip), promisify(setTimeout), fs.promises, Array.prototype];
  const { env } = process;
  env.PLANTED = 'now';
  await same(async () => [join('a', 'b'), os.EOL, require('node:os').EOL, slice.call('ab'), env.PLANTED, await sleep(1, 2)]);
  await same(async () => [await gzip('abc'), (await readFile(import.meta.filename)).length, import.meta.resolve('./a.js'), import.meta.main]);
  await same(Math.max, 1, 2);
  await same(zlib.gzipSync, 'abc');
  await same(() => fs.statSync(import.meta.filename).isFile());
  const [stats, [entry]] = await go(() => [fs.statSync(import.meta.filename), fs.readdirSync(import.meta.dirname, { withFileTypes: true })]);
  deepEqual([stats.isFile(), entry.isFile()], [true, true]);
  deepEqual([isMainThread, await go(() => isMainThread)], [true, false]);
});

test('classes, with their parents, private members and later changes', async () => {
  const hidden = Symbol('hidden');
  let definitions = 0;
  const mixin = (Base) => class extends Base { describe() { return `mixed ${super.describe()}`; } };
  class Money {
    static #made = 0;
    static { definitions++; }
    static rate = 1;
    #cents;
    [hidden] = 'field';
    constructor(cents) { this.#cents = cents; }
    static note() { Money.#made++; }
    static get made() { return Money.#made; }
    #format() { return `${this.#cents * Money.rate}`; }
    describe() { return this.#format(); }
    replaced() { return 'old'; }
    *[Symbol.iterator]() { yield this.#cents; }
    static is(value) { return #cents in value; }
  }
  class Price extends mixin(Money) {}
  class List extends Array { get last() { return this.at(-1); } }
  Money.rate = 2;
  Money.note();
  Money.prototype.replaced = () => 'new';
  const [price, list] = [new Price(5), List.from([1, 2])];
  await same(() => [price.describe(), new Price(1).describe(), [...price], price.replaced(), new Money(0)[hidden], Money.is(price)]);
  await same(() => [Money.made, definitions, list.last, list.map((n) => n + 1) instanceof List]);

  function Old(name) { this.name = name; }
  Old.prototype = { greet() { return `hello ${this.name}`; } };
  await same(() => new Old('you').greet());
});

test('instances and functions as arguments and results', async () => {
  class Money {
    #cents;
    constructor(cents) { this.#cents = cents; }
    get cents() { return this.#cents; }
    plus(other) { return new Money(this.#cents + other.#cents); }
  }
  const sum = await go(([a, b]) => ({ total: a.plus(b) }), [new Money(1), new Money(2)]);
  deepEqual([sum.total instanceof Money, sum.total.plus(new Money(4)).cents], [true, 7]);
  await same((apply, n) => apply(n), (n) => n + sum.total.cents, 1);
  equal((await go((n) => (m) => n + m, 1))(2), 3);
  const tag = Symbol('tag');
  equal(await go(() => tag), tag);
  deepEqual(await Array.fromAsync(go(function* () { yield new Money(8); }), (money) => money.cents), [8]);

  const shapes = go.module('./fixtures/shapes.mjs');
  const made = await shapes.square(3);
  deepEqual([made instanceof Shape, areaOf(made), await shapes.areaOf(square(2))], [true, 9, 4]);

  class Invalid extends Error {}
  equal(await go(() => { throw new Invalid(); }).catch((error) => error instanceof Invalid), true);
});

test('each task has the values of its own call', async () => {
  const table = Array.from({ length: 1000 }, (_, id) => ({ id, tags: new Set([id]) }));
  const bytes = new Uint8Array(10_000);
  const numbers = Array.from({ length: 2000 }, () => 0);
  let text = 'a'.repeat(10_000);
  const read = () => [table.length, table[7].id, table[8].tags.size, table[9].added, bytes[5], text.at(-1), numbers[3]];
  const changes = [
    () => table[7].id++,
    () => table[8].tags.add(-1),
    () => (table[9].added = 1),
    () => delete table[9].added,
    () => table.push({}),
    () => bytes[5]++,
    ...[-0, NaN, 1, '1', 0].map((value) => () => (numbers[3] = value)),
    () => (text += 'b'),
  ];
  const [tasks, expected] = [[], []];
  for (const change of [...changes, ...changes, ...changes]) {
    change();
    // Another task sees the change first.
    tasks.push(go(() => table[7].id), ...[1, 2, 3].map(() => go(read)));
    expected.push(table[7].id, read(), read(), read());
  }
  deepEqual(await Promise.all(tasks), expected);
});

test('the records of large tables keep their classes and identities', async () => {
  class Row { constructor(id) { Object.assign(this, { id, at: new Date(id), tags: [id], read: Math.abs }); } get twice() { return 2 * this.id; } }
  const rows = Array.from({ length: 1000 }, (_, id) => new Row(id));
  const byId = new Map(rows.map((row) => [row.id, row]));
  const data = { rows, frozen: Object.freeze(rows.map((row) => Object.freeze({ row }))) };
  for (let round = 0; round < 9; round++) {
    const row = rows[round * 3];
    if (round % 4 === 3) rows.unshift(Object.assign(rows.pop(), { id: -round }));
    await same(() => [rows.indexOf(row), row.twice, rows[5].at, rows[5].tags, rows[5].read(-1)]);
    await same(() => [byId.get(7) === rows.find(({ id }) => id === 7), byId.get(row.id) === row]);
    await same(() => [data.frozen[8].row === byId.get(8), Object.isFrozen(data.frozen[8]), data.rows === rows]);
    await same(() => [row.id, byId.size]);
    await same(() => row.twice);
    await loses(() => rows[900].tags.push(1), /changed 'rows'/);
    await loses(() => [rows.length, row.id++], /changed 'rows'/);
  }
});

test('a table that has not changed is not copied again', async () => {
  const table = Array.from({ length: 1000 }, (_, id) => id);
  const copies = new Set();
  for (let n = 0; n < 200; n++) {
    const item = { n };
    copies.add(await go(() => {
      const ids = (globalThis.copyIds ??= new WeakMap());
      if (!ids.has(table)) ids.set(table, Math.random());
      return item && ids.get(table);
    }));
  }
  equal(copies.size < 20, true, `${copies.size} copies`);
});

test('a change that would be lost is an error', async () => {
  let total = 0;
  const [list, settings, seen, bytes] = [[], { nested: { level: 1 } }, new Map(), new Uint8Array(4)];
  const next = () => ++total;
  class Counter { #count = 0; static made = 0; step() { return ++this.#count; } }
  const counter = new Counter();
  for (let round = 0; round < 3; round++) {
    await loses(() => { total += 1; }, /changed 'total'\./);
    await loses(() => next(), /changed 'total', which next uses\./);
    await loses(async () => { await 1; list.push(1); }, /changed 'list'/);
    await loses(() => { settings.nested.level = 2; }, /changed 'settings.nested.level'/);
    await loses(() => { try { seen.set(1, 1); } catch {} }, /changed 'seen'/);
    await loses(() => bytes.fill(1), /changed 'bytes'/);
    await loses(() => counter.step(), /changed 'counter'/);
    await loses(() => Counter.made++, /changed 'Counter.made'/);
    await loses(() => library.count(), /changed 'calls', which count uses/);
    await same(() => [total, list, settings, seen, bytes, Counter.made]);
  }
  await rejects(Array.fromAsync(go(function* () { yield list.push(1); })), { message: /changed 'list'/ });
});

test('a change that is undone, or that is shared or owned, is none', async () => {
  let depth = 0;
  const current = () => depth;
  const nested = () => { depth++; try { return current(); } finally { depth--; } };
  await same(() => [nested(), current()]);
  const word = /\w+/y;
  for (let round = 0; round < 5; round++) deepEqual(await go(() => word.exec('ab')[0]), 'ab');
  deepEqual(await go((own) => own.sort(), [2, 1]), [1, 2]);
  const [shared, channel] = [new Int32Array(new SharedArrayBuffer(4)), chan(3)];
  for (let round = 0; round < 3; round++) await go(() => channel.send(Atomics.add(shared, 0, 1)));
  deepEqual([shared[0], channel.length], [3, 3]);
});

test('what cannot be copied is refused at the call, by name', function () {
  const [promise, proxy, timer] = [Promise.resolve(), new Proxy({}, {}), setTimeout(() => {})];
  const context = { 'a b': [{ steps: [1].values() }] };
  const helper = () => timer;
  class Secret { #value = 1; task() { return () => this.#value; } }
  refused(() => go(() => promise), /'promise' is a Promise.* Await it/);
  refused(() => go(() => proxy), /'proxy' is a Proxy/);
  refused(() => go(() => helper()), /'timer', which helper uses, is a Timeout.* Create it inside the task/);
  refused(() => go(() => context), /'context\[a b\]\[0\].steps' is an Array Iterator/);
  refused(() => go(() => 1, { promise }), /'arguments\[0\].promise' is a Promise/);
  refused(() => go(new Secret().task()), /uses #value/);
  refused(() => go(() => arguments), /uses the arguments of/);
  // oxlint-disable-next-line no-eval
  refused(() => go(() => eval('timer')), /uses eval/);
});

test('patched globals are in place for the tasks that use them, and only for as long as the caller has them', async () => {
  const { random } = Math;
  const { toJSON } = Date.prototype;
  const [roll, stamp, read] = [() => Math.random() > 1, () => JSON.stringify(new Date(0)), () => typeof planted];
  const checkAll = async () => { for (const task of [roll, stamp, read]) await same(task); };
  await checkAll();
  Math.random = () => random() + 2;
  /* oxlint-disable no-extend-native */
  Date.prototype.toJSON = () => 'a date';
  globalThis.planted = { count: 0 };
  await checkAll();
  await loses(() => planted.count++, /changed 'planted.count'/);
  await loses(() => { globalThis.planted = 1; }, /changed 'planted'/);
  Math.random = random;
  Date.prototype.toJSON = toJSON;
  delete globalThis.planted;
  await checkAll();
});

test('a stack has the lines and columns of the file', async () => {
  const frames = () => new Error().stack.split('\n').slice(1, 6).map((line) => line.trim());
  class Deep { static field = 1; constructor() { this.got = frames(); }
    static async method() { return new Deep().got; } }
  const object = { method(argument = 0) { return argument || Deep.method(); } };
  function   declared () { return object.method(); }
  const task = async () => declared();
  const positions = (lines) => lines.map((line) => /[^/]*:\d+:\d+/.exec(line)[0]);
  deepEqual(positions(await go(task)), positions(await task()));
  deepEqual(positions(await go(() => go(task))), positions(await task()));
});

test('a bound method may use private names and super', async () => {
  class Base { size() { return 1; } }
  class Box extends Base {
    static #made = 3;
    #extra = 2;
    constructor() { super(); this.size = this.size.bind(this); }
    size(factor = 1) { return (super.size() + this.#extra) * factor; }
    static made() { return this.#made; }
  }
  const box = new Box();
  await same(() => box.size());
  await same(box.size, 2);
  await same(Box.prototype.size.bind(box, 5));
  await same(Box.made.bind(Box));
});

test('a method is not taken for the one that its class would make', async () => {
  const classOf = (value) => class { get() { return value; } };
  const [First, Second] = [classOf(1), classOf(2)];
  First.prototype.get = Second.prototype.get;
  await same(() => new First().get());

  class Routes { list() {} }
  Routes.prototype.list.path = '/list';
  await same(() => new Routes().list.path);
});

test('a method that is named function', async () => {
  const describe = { function() { return 'code'; }, number() { return 'data'; } };
  await same(() => [describe.function(), describe.number()]);
});

test('a new symbol key, hidden property or property of a table is a change', async () => {
  const key = Symbol('key');
  const object = { a: 1 };
  const rows = Array.from({ length: 200 }, (_, id) => ({ id }));
  await loses(() => { object[key] = 1; }, /changed 'object\[Symbol\(key\)\]'/);
  await loses(() => { Object.defineProperty(object, 'hidden', { value: 1 }); }, /changed 'object.hidden'/);
  await loses(() => { rows.total = 1; }, /changed 'rows'/);

  const read = () => [object[key], rows.total];
  await same(read);
  object[key] = rows.total = 2;
  await same(read);
});

test('a subclass of a typed array keeps its class as an argument and as a result', async () => {
  class Vector extends Float64Array { sum() { return this.reduce((sum, part) => sum + part); } }
  await same((vector) => vector.sum(), Vector.of(1, 2));
  equal((await go(() => Vector.of(1, 2))).sum(), 3);
  const moved = Vector.of(3, 4);
  equal(await go((vector) => vector.sum(), go.transfer(moved)), 7);
  equal(moved.length, 0);
});

test('reading a date of a Stats is no change', async () => {
  const stats = fs.statSync(import.meta.filename);
  await loses(() => { stats.mtime = new Date(0); }, /changed 'stats.mtime'/);
  await same(() => [stats.mtime, stats.isFile()]);
});

test('a global that is reached by a computed key or through another name', async () => {
  const [name, symbol, root] = ['registry', Symbol.for('registry'), globalThis];
  globalThis[name] = globalThis[symbol] = { size: 1 };
  await same(() => globalThis[name].size);
  await same(() => globalThis[Symbol.for('registry')].size);
  await same(() => root.registry.size);
  delete globalThis[name];
  delete globalThis[symbol];
});

test('a Proxy of a function is refused as a Proxy', () => {
  const traced = new Proxy(() => 1, {});
  refused(() => go(() => traced()), /'traced' is a Proxy/);
});

test('globals that are loaded on first use', async () => {
  const { subtle, webcrypto } = await import('node:crypto');
  await same(async () => [(await subtle.digest('SHA-1', new Uint8Array(1))).byteLength, webcrypto.randomUUID().length]);
  // The task's isolate has never read the global `Headers`.
  equal((await go(() => new Response('text').headers)).get('content-type'), 'text/plain;charset=UTF-8');
});

test('a builtin that isoproc lacks fails only when it is called', async () => {
  const { default: repl, start } = await import('node:repl');
  const run = (prompt) => (prompt === undefined ? typeof repl.REPLServer : start(prompt));
  await same(run);
  await rejects(go(run, '> '), { code: 'ERR_UNSUPPORTED_OPERATION' });
});

test('a method gains and loses a property between tasks', async () => {
  class Tagged {
    first() {}
    second() {}
  }
  Tagged.prototype.shared = { size: 1 };
  const read = () => [Tagged.prototype.first.tag, Tagged.prototype.second.tag, new Tagged().shared];
  await same(read);
  Tagged.prototype.first.tag = 'before the class is in a parcel';
  await same(read);
  delete Tagged.prototype.first.tag;
  await same(read);
  await same(read);
  Tagged.prototype.second.tag = 'after';
  await same(read);
});

test('an object with a length is not taken for an array', async () => {
  const column = { length: 200, values: new Float64Array(200) };
  await same(() => column.values.length + column.length);
});
