// The Web IDL rules that every web interface shares. In the snapshot.

const { coded, invalidArgType } = require('internal/errors/codes');

/**
 * Gives a class the shape of an interface: enumerable members, constants and a string tag.
 * @param {Function} Class
 * @param {Record<string, number>} [constants]
 */
function defineInterface(Class, constants = {}) {
  for (const holder of [Class, Class.prototype]) {
    const ordinary = holder === Class ? ['length', 'name', 'prototype'] : ['constructor'];
    for (const name of Object.getOwnPropertyNames(holder)) {
      if (!ordinary.includes(name)) Object.defineProperty(holder, name, { enumerable: true });
    }
    for (const [name, value] of Object.entries(constants)) {
      Object.defineProperty(holder, name, { value, enumerable: true });
    }
  }
  Object.defineProperty(Class.prototype, Symbol.toStringTag, { value: Class.name, configurable: true });
}

/** @param {string[]} names The arguments that a call must have. */
function missingArguments(...names) {
  const subject = `"${names.join('" and "')}" argument${names.length > 1 ? 's' : ''}`;
  return coded(TypeError, 'ERR_MISSING_ARGS', `The ${subject} must be specified`);
}

/** @param {string} type */
function invalidThis(type) {
  return coded(TypeError, 'ERR_INVALID_THIS', `Value of "this" must be of type ${type}`);
}

const EMPTY_DICTIONARY = Object.freeze(Object.create(null));

/** @type {(value: unknown, name: string) => Record<string, any>} */
function toDictionary(value, name) {
  if (value === undefined || value === null) return EMPTY_DICTIONARY;
  if (typeof value !== 'object' && typeof value !== 'function') throw invalidArgType(name, 'of type object', value);
  return value;
}

module.exports = { defineInterface, invalidThis, missingArguments, toDictionary };
