// `process.finalization`: callbacks for the end of the process, which do not keep their objects from being collected.

const { invalidArgType } = require('internal/errors/codes');
const { validateFunction } = require('internal/errors/validators');

/** @typedef {{ ref: WeakRef<object>, event: string, callback: Function }} Registration */

/** @type {Set<Registration>} */
const registrations = new Set();
/** @type {FinalizationRegistry<Registration>} */
const collected = new FinalizationRegistry((registration) => registrations.delete(registration));
/** @type {Set<string>} The events of `process` that have this module's listener. */
const awaited = new Set();

/** @type {(event: 'exit' | 'beforeExit', object: any, callback: Function) => void} */
function add(event, object, callback) {
  if (Object(object) !== object) throw invalidArgType('obj', 'of type object', object);
  validateFunction(callback, 'fn');
  const registration = { ref: new WeakRef(object), event, callback };
  registrations.add(registration);
  collected.register(object, registration, object);
  if (awaited.has(event)) return;
  awaited.add(event);
  process.once(event, () => run(event));
}

/** @param {string} event */
function run(event) {
  awaited.delete(event);
  for (const registration of [...registrations].filter((candidate) => candidate.event === event)) {
    const object = registration.ref.deref();
    if (registrations.delete(registration) && object !== undefined) registration.callback(object, event);
  }
}

const finalization = {
  /** @type {(object: object, callback: Function) => void} */
  register: (object, callback) => add('exit', object, callback),
  /** @type {(object: object, callback: Function) => void} */
  registerBeforeExit: (object, callback) => add('beforeExit', object, callback),
  /** @param {object} object */
  unregister(object) {
    if (Object(object) !== object || !collected.unregister(object)) return;
    for (const registration of registrations) {
      if (registration.ref.deref() === object) registrations.delete(registration);
    }
  },
};

module.exports = { finalization };
