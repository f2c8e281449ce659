// Writes a value for another tenant, in the form that `format.js` describes.

const { unsupported } = require('internal/errors/codes');
const { Body } = require('internal/fetch/body');
const { ERROR_CLASSES, MAX_BYTES, Tag, define, tooLarge } = require('internal/services/format');

const inspect = internalBinding('inspect');
const types = internalBinding('types');
const { stringify } = JSON;

const UNDEFINED = [Tag.undefined];
const HOLE = [Tag.hole];

/** @typedef {InstanceType<typeof Body>} BodyState */

/** @type {(value: unknown) => { json: string, parts: Uint8Array[], streamed: BodyState | undefined }} */
function encode(value) {
  const encoder = new Encoder();
  const json = stringify(encoder.encode(value));
  if (json.length > MAX_BYTES) throw tooLarge();
  return { json, parts: encoder.parts, streamed: encoder.streamed };
}

class Encoder {
  /** @type {Uint8Array[]} The value's bytes, which still share their memory with the value. */
  parts = [];
  /** @type {BodyState | undefined} The value's one stream, which has not been locked yet. */
  streamed;
  /** @type {Map<object, number>} */
  #numbers = new Map();
  /** The least that the message will take. One long string can be in a value any number of times. */
  #size = 0;

  /** @type {(value: any) => unknown} Returns a tree that JSON can hold. */
  encode(value) {
    switch (typeof value) {
      case 'string':
        this.#count(value.length);
        return value;
      case 'number':
        if (Object.is(value, -0)) return ['-0', Tag.number];
        return Number.isFinite(value) ? value : [`${value}`, Tag.number];
      case 'boolean':
        return value;
      case 'undefined':
        return UNDEFINED;
      case 'bigint':
        return [value < 0n, this.encode((value < 0n ? -value : value).toString(16)), Tag.bigint];
      case 'object':
        return value === null ? null : this.#encodeObject(value);
      case 'function':
        throw unsupported('Passing a function to or from a service');
      default:
        throw uncloneable('A symbol');
    }
  }

  /** @param {number} bytes */
  #count(bytes) {
    this.#size += bytes;
    if (this.#size > MAX_BYTES) throw tooLarge();
  }

  /** @param {any} object */
  #encodeObject(object) {
    const number = this.#numbers.get(object);
    if (number !== undefined) return [number, Tag.reference];
    this.#numbers.set(object, this.#numbers.size);
    if (Array.isArray(object)) return this.#encodeArray(object);
    const prototype = Object.getPrototypeOf(object);
    if (prototype === Object.prototype || prototype === null) return this.#encodeRecord(object, Object.keys(object));
    return this.#encodeBuiltin(object) ?? this.#encodeWebObject(object) ?? refuse(object);
  }

  /** @type {(object: any, keys: string[]) => object} */
  #encodeRecord(object, keys) {
    /** @type {Record<string, unknown>} */
    const copy = {};
    for (const key of keys) {
      this.#count(key.length + 4);
      if (key === '__proto__') define(copy, key, this.encode(object[key]));
      else copy[key] = this.encode(object[key]);
    }
    return copy;
  }

  /** @param {unknown[]} array */
  #encodeArray(array) {
    const { length } = array;
    this.#count(2 * length);
    // An array that grows by `push` takes room for 17 items, and a value may have a million short arrays.
    /** @type {unknown[]} */
    const items = new Array(length + 1);
    for (let index = 0; index < length; index++) {
      const item = array[index];
      items[index] = item === undefined && !(index in array) ? HOLE : this.encode(item);
    }
    const keys = inspect.nonIndexKeys(array, true).filter((key) => typeof key === 'string');
    if (keys.length === 0) items[length] = Tag.array;
    else items.splice(length, 1, this.#encodeRecord(array, keys), Tag.arrayWithProperties);
    return items;
  }

  /** @type {(items: unknown[], tag: number) => unknown[]} */
  #encodeItems(items, tag) {
    this.#count(2 * items.length);
    return [...items.map((item) => this.encode(item)), tag];
  }

  /** @type {(object: any) => unknown[] | undefined} */
  #encodeBuiltin(object) {
    if (types.isDate(object)) return [this.encode(object.getTime()), Tag.date];
    if (ArrayBuffer.isView(object)) return this.#encodeView(object);
    if (types.isArrayBuffer(object)) return [this.#addBytes(new Uint8Array(object)), Tag.buffer];
    if (types.isMap(object)) return this.#encodeItems([...object].flat(), Tag.map);
    if (types.isSet(object)) return this.#encodeItems([...object], Tag.set);
    if (types.isRegExp(object)) return [this.encode(object.source), object.flags, Tag.regExp];
    if (object instanceof Error) return this.#encodeError(object);
    if (require('internal/language/types').isBoxedPrimitive(object)) return [this.encode(object.valueOf()), Tag.boxed];
    return undefined;
  }

  /** @param {Uint8Array} bytes Returns their length. */
  #addBytes(bytes) {
    this.#count(bytes.length);
    this.parts.push(bytes);
    return bytes.length;
  }

  /** @param {any} view */
  #encodeView(view) {
    const { buffer, byteOffset, byteLength } = view;
    if (!types.isArrayBuffer(buffer)) throw uncloneable('A view of a SharedArrayBuffer');
    const type = view[Symbol.toStringTag];
    // Only what the view shows is sent. The rest of a Buffer's pool holds other data of the tenant.
    if (byteLength === buffer.byteLength) return [type, this.encode(buffer), Tag.view];
    return [type, this.#addBytes(new Uint8Array(buffer, byteOffset, byteLength)), Tag.view];
  }

  /** @param {Error} error Its stack is left out, since that shows the tenant's files. */
  #encodeError(error) {
    const texts = [this.encode(`${error.name}`), this.encode(`${error.message}`)];
    if (error instanceof require('web/dom_exception').DOMException) return [...texts, Tag.domException];
    const keys = Object.getOwnPropertyNames(error).filter((key) => !['stack', 'name', 'message'].includes(key));
    const hidden = keys.filter((key) => !Object.prototype.propertyIsEnumerable.call(error, key));
    const kind = ERROR_CLASSES.findIndex((Class) => error instanceof Class);
    // A hidden method, such as the `toString` of the errors of Node's modules, is not part of the error's data.
    const kept = keys.filter((key) => !hidden.includes(key) || typeof Reflect.get(error, key) !== 'function');
    return [...texts, kind, hidden, this.#encodeRecord(error, kept), Tag.error];
  }

  /** @type {(object: any) => unknown[] | undefined} */
  #encodeWebObject(object) {
    const request = require('web/request').stateOfRequest(object);
    if (request !== undefined) {
      const { url, method, headers, options, body } = request;
      return [this.encode(url), method, options.redirect, headers, this.#encodeBody(body), Tag.request];
    }
    const response = require('web/response').stateOfResponse(object);
    if (response !== undefined) {
      const { status, statusText, isEncoded, headers, body } = response;
      if (status < 200) throw uncloneable(`A Response with the status ${status}`);
      return [status, statusText, isEncoded === true, headers, this.#encodeBody(body), Tag.response];
    }
    // The tag tells which module can recognise the object, so the other modules stay unloaded.
    switch (object[Symbol.toStringTag]) {
      case 'Headers':
        return this.#encodeItems([...object].flat(), Tag.headers);
      case 'ReadableStream':
        return this.#encodeBody(new Body(undefined, undefined, object));
      case 'Blob':
      case 'File': {
        const { bytes, type, file } = require('web/blob').serialize(object);
        return [this.#addBytes(bytes), type, file?.name, file?.lastModified, Tag.blob];
      }
    }
    return undefined;
  }

  /** @type {(body: BodyState | null) => any} Null for no body, the length of known content, or a stream. */
  #encodeBody(body) {
    if (body === null) return null;
    body.checkUsable();
    if (body.content !== undefined) {
      return this.#addBytes(require('internal/fetch/body_mixin').toBytes(/** @type {any} */ (body.take())));
    }
    if (this.streamed !== undefined) throw unsupported('Passing more than one stream in the arguments or the result');
    this.streamed = body;
    return [Tag.stream];
  }
}

/** @type {(object: object) => never} */
function refuse(object) {
  const isStub =
    object instanceof require('cloudflare/workers').RpcTarget ||
    object instanceof require('internal/services/binding').Fetcher;
  if (isStub) throw unsupported('Passing an RpcTarget or a binding to or from a service');
  const type = inspect.constructorName(object);
  if (type === 'WritableStream') throw unsupported('Passing a WritableStream to or from a service');
  throw uncloneable(`An object of the type "${type}"`);
}

/** @param {string} what */
function uncloneable(what) {
  return new (require('web/dom_exception').DOMException)(`${what} cannot be cloned for a service`, 'DataCloneError');
}

module.exports = { encode };
