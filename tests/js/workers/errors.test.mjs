import { go } from 'isoproc';
import { deepEqual, equal, test } from '../harness.mjs';
import { run } from './helpers.mjs';

const CARRIERS = {
  worker: async (make) => (await run(`throw (${make})()`)).errors[0],
  task: (make) => go(new Function(`throw (${make})()`)).catch((error) => error),
};

for (const [name, carry] of Object.entries(CARRIERS)) {
  test(`an error from a ${name} keeps its standard class`, async () => {
    for (const make of [
      () => new URIError('m'),
      () => new AggregateError([], 'm'),
      () => new SuppressedError(1, 2, 'm'),
      () => new DOMException('m', 'TimeoutError'),
      () => new WebAssembly.RuntimeError('m'),
      () => Object.assign(new TypeError('m'), { name: 'RangeError' }),
    ]) {
      const [error, local] = [await carry(make), make()];
      equal(error.constructor, local.constructor);
      deepEqual([error.name, error.message, error.code], [local.name, local.message, local.code]);
    }
  });

  test(`so do the errors inside one from a ${name}`, async () => {
    const error = await carry(() => {
      const inner = Object.assign(new RangeError('r'), { code: 'C' });
      inner.cause = new AggregateError([inner, 5], 'm', { cause: new DOMException('d', 'AbortError') });
      return inner.cause;
    });
    const [inner, other] = error.errors;
    deepEqual([inner.constructor, inner.code, other, error.cause.constructor], [RangeError, 'C', 5, DOMException]);
    equal(inner.cause, error);
  });

  test(`a subclass from a ${name} keeps what its getters give, and a symbol stays one`, async () => {
    const error = await carry(() => new (class extends TypeError { get status() { return 404; } })());
    deepEqual([error.constructor, error.status], [TypeError, 404]);
    equal(await carry(() => Symbol.for('s')), Symbol.for('s'));
  });
}
