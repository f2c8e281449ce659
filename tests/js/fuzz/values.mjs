// Structured cloning by every route, and the wire format of node:v8.

import { once } from 'node:events';
import v8 from 'node:v8';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';
import { equal, rejects } from '../harness.mjs';

const NUMBERS = [0, -0, 1, -1, 127, 128, 255, 256, 2 ** 30, 2 ** 31 - 1, 2 ** 31, -(2 ** 31), -(2 ** 31) - 1, 2 ** 32, 2 ** 53, 0.1, 5e-324, NaN, Infinity];
const TEXTS = ['', 'a', 'é', '€', '😀', '\ud800', '\0', '"\\'];
const KEYS = ['a', 'b', 'c', '', 'é', '€', '0', '1', '-0', '01', '4294967294', '4294967295', '__proto__', 'constructor', 'toJSON'];
const VIEWS = [Uint8Array, Int16Array, Float64Array, BigInt64Array, DataView];

class Instance {
  get inherited() {
    throw new Error('an inherited getter was called');
  }
}

/** A graph. Half of them are plain data only, for which a runtime may have a path of its own. */
function generate(random) {
  const [made, isPlain] = [[], random.oneIn(2)];
  const graph = { getters: 0, calls: 0, isCloneable: true };
  const keep = (object) => (made.push(object), object);
  const fill = (object, most, depth) => {
    for (const key of new Set(random.some(most, () => random.pick(KEYS)))) {
      const value = any(depth + 1);
      const isGetter = random.oneIn(isPlain ? 200 : 10);
      graph.getters += isGetter;
      const descriptor = isGetter ? { get: () => (graph.calls++, value) } : { value, writable: true };
      if (!Object.hasOwn(object, key)) Object.defineProperty(object, key, { ...descriptor, enumerable: true, configurable: true });
    }
    return object;
  };
  const list = (array, depth) => (random.some(5, () => array.push(any(depth + 1))), array);
  const primitives = [
    () => random.pick(NUMBERS),
    () => random.pick([null, undefined, true, false]),
    () => random.pick(TEXTS).repeat(random.below(2 ** random.below(random.oneIn(30) ? 17 : 9))) + random.pick(TEXTS),
    () => BigInt(random.below(3) - 1) << BigInt(random.pick([0, 31, 63, 64, 200])),
  ];
  const plain = [
    (depth) => fill(keep({}), 5, depth),
    (depth) => list(keep([]), depth),
    () => keep(random.some(2 ** random.below(9), () => random.pick(NUMBERS))),
    () => keep(random.some(4, () => ({ a: random.pick(NUMBERS), b: random.pick(TEXTS) }))),
  ];
  const unusual = [
    () => (made.length > 0 ? random.pick(made) : null),
    () => Array.from({ length: random.below(200) }).reduce((inner, _, level) => (level % 2 ? [inner] : { inner }), 0),
    (depth) => fill(keep(random.pick([Object.create(null), new Instance(), Object.create({ inherited: 1 })])), 3, depth),
    (depth) => Object.freeze(fill(keep(Object.defineProperties({}, { hidden: { value: Symbol }, [Symbol.iterator]: { value: 1, enumerable: true } })), 2, depth)),
    (depth) => list(keep(Object.assign([], { length: random.pick([1, 3, 100_000]) })), depth),
    (depth) => Object.assign(list(keep([]), depth), { extra: any(depth + 1) }),
    (depth) => [keep(new Map())].map((map) => (random.some(3, (_, index) => map.set(random.oneIn(2) ? index : { index }, any(depth + 1))), map))[0],
    (depth) => keep(new Set(list([], depth))),
    () => keep(random.pick([new Date(random.pick(NUMBERS)), /é+/giu, new RangeError('€'), Object(random.pick([1, 'a', true, 1n]))])),
    () => keep(new (random.pick(VIEWS))(made.findLast((old) => old instanceof ArrayBuffer) ?? keep(Uint8Array.from({ length: 24 }, () => random.below(256)).buffer), 8, 2)),
    () => (random.oneIn(4) ? ((graph.isCloneable = false), random.pick([Symbol(), () => {}, new Proxy({}, {}), new Proxy([], {}), new WeakMap(), Promise.resolve()])) : 0),
  ];
  const any = (depth) => {
    if (random.below(5) < depth) return random.pick(primitives)();
    return random.pick(random.oneIn(isPlain ? 30 : 2) ? unusual : plain)(depth);
  };
  graph.value = any(random.oneIn(8) ? 5 : 0);
  return graph;
}

/** All that a clone must keep: types, contents, the order of keys, holes, and which objects are the same. */
function shapeOf(root, { isClone, keepsBuffers }) {
  const numbers = new Map();
  return (function shape(value) {
    if (Object(value) !== value) return typeof value === 'string' ? JSON.stringify(value) : `${typeof value} ${Object.is(value, -0) ? '-0' : String(value)}`;
    if (numbers.has(value)) return `#${numbers.get(value)}`;
    numbers.set(value, numbers.size);
    const type = Object.prototype.toString.call(value).slice(8, -1);
    if (value instanceof ArrayBuffer) return `${type}(${new Uint8Array(value)})`;
    if (ArrayBuffer.isView(value)) {
      const { buffer, byteOffset, byteLength } = value;
      return `${type}(${keepsBuffers ? [shape(buffer), byteOffset, byteLength] : new Uint8Array(buffer, byteOffset, byteLength)})`;
    }
    if (type === 'Map' || type === 'Set') return `${type}(${Array.from(value, shape)})`;
    if (type !== 'Object' && type !== 'Array') return `${type}(${value.valueOf()})`;
    const keys = Object.keys(value);
    if (isClone) {
      equal(Object.getPrototypeOf(value), globalThis[type].prototype);
      equal(Reflect.ownKeys(value).length, keys.length + (type === 'Array'));
      equal(keys.every((key) => Object.getOwnPropertyDescriptor(value, key).writable), true);
    }
    return `${type}${value.length ?? ''}{${keys.map((key) => `${JSON.stringify(key)}: ${shape(value[key])}`)}}`;
  })(root);
}

function through(route, keepsBuffers = true) {
  return {
    cases: 200,
    generate,
    async check(graph) {
      const copying = (async () => [await route(graph.value)])();
      if (!graph.isCloneable) return rejects(copying, { message: /could not be cloned/ });
      const [copy] = await copying;
      equal(graph.calls, graph.getters, 'calls of getters:');
      return equal(shapeOf(copy, { isClone: true, keepsBuffers }), shapeOf(graph.value, { keepsBuffers }));
    },
  };
}

const { port1, port2 } = new MessageChannel();

export const clone = through(structuredClone);
export const messageEvent = through(async (value) => (port1.postMessage(value), (await once(port2, 'message'))[0]));
export const messageTaken = through((value) => (port1.postMessage(value), receiveMessageOnPort(port2).message));
export const channel = through(async (value) => {
  const pipe = (await import('isoproc')).chan(1);
  await pipe.send(value);
  return pipe.recv();
}, false);
export const serialized = through((value) => v8.deserialize(v8.serialize(value)), false);

/** A task keeps more than a clone does, such as classes and functions. It refuses only a proxy or a promise. */
export const task = {
  cases: 200,
  generate,
  async check({ value, isCloneable, getters }) {
    const { go } = await import('isoproc');
    const outcome = await Promise.try(go, (same) => [same], value).catch((error) => error);
    if (outcome instanceof Error && !isCloneable) return equal(/is a Proxy|is a Promise|could not be cloned/.test(outcome.message), true, outcome.message);
    if (outcome instanceof Error) throw outcome;
    if (Object(value) === value) equal(Object.getPrototypeOf(outcome[0]), Object.getPrototypeOf(value));
    // A getter that comes back is the caller's own, so it gives parts of the original and not of the copy.
    return getters > 0 ? undefined : equal(shapeOf(outcome[0], {}), shapeOf(value, {}));
  },
};

export const damagedWire = {
  cases: 500,
  generate(random) {
    const { value, isCloneable } = generate(random);
    const wire = v8.serialize(isCloneable ? value : Buffer.alloc(3)).toString('latin1');
    return Buffer.from(random.mutate([wire], ['\\', '\\\x08', '^', 'V', 'B', '~', 'o', 'A', 'a', 'r', 'u', 'w', 'm', 'p', 't', '\xff', '\xff\xff\xff\x0f']), 'latin1');
  },
  check(wire) {
    try {
      v8.deserialize(wire);
    } catch (error) {
      equal(error instanceof Error, true);
    }
  },
};
