// How a test file's events reach the runner: as marked lines of JSON on the file's standard output, which keeps them in
// order with what the file prints. The same lines come from an isolate and from a process.

const { show } = require('internal/test_runner/failure');

/** Begins an event, wherever in a line it is. */
const MARK = '\x1e\0isoproc:test\0';

/** How many errors deep a chain of causes is sent. */
const MAX_DEPTH = 16;

/** @type {Record<string, ErrorConstructor>} */
const ERROR_CLASSES = { Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };

const { stringify } = JSON;
const stdio = internalBinding('stdio');

/** @type {(type: string, data: unknown) => void} */
function send(type, data) {
  stdio.write(1, `${MARK}${stringify({ __proto__: null, type, data })}\n`);
}

/** @type {TestSink} */
const sinkToRunner = {
  emit: (type, data) =>
    send(
      type,
      convertValues(data, (value) => pack(value, [])),
    ),
  end() {},
  noteTimeout: (id, timeout) => send('timeout', { __proto__: null, id, timeout: timeout?.toString() }),
};

/**
 * Converts the parts of an event's data that may hold any value.
 * @type {(data: any, convert: (value: any) => unknown) => any}
 */
function convertValues(data, convert) {
  if ('message' in data) data.message = convert(data.message);
  if ('data' in data) data.data = convert(data.data);
  if (data.details?.error) data.details.error = convert(data.details.error);
  return data;
}

/** @type {(value: any, parents: unknown[]) => unknown} */
function pack(value, parents) {
  if (typeof value === 'string') return value;
  try {
    if (!(value instanceof Error)) {
      return { clone: /** @type {any} */ (require('node/v8').serialize(value)).toString('base64') };
    }
    if (parents.includes(value) || parents.length > MAX_DEPTH) return { text: `[${value.name}]` };
    const keys = new Set([
      'name',
      'message',
      'stack',
      ...('code' in value ? ['code'] : []),
      ...Object.getOwnPropertyNames(value),
    ]);
    const properties = [...keys]
      .filter((key) => typeof Reflect.get(value, key) !== 'function' || value.propertyIsEnumerable(key))
      .map((key) => [key, pack(Reflect.get(value, key), [...parents, value]), value.propertyIsEnumerable(key)]);
    return { properties };
  } catch {
    return { text: show(value, { breakLength: Infinity }) };
  }
}

/** @type {(packed: any) => unknown} */
function unpack(packed) {
  if (typeof packed === 'string') return packed;
  if (packed.clone !== undefined) {
    return require('node/v8').deserialize(require('node/buffer').Buffer.from(packed.clone, 'base64'));
  }
  if (packed.text !== undefined) return { [Symbol.for('nodejs.util.inspect.custom')]: () => packed.text };
  const [[, name]] = packed.properties;
  const error = new (Object.hasOwn(ERROR_CLASSES, name) ? ERROR_CLASSES[name] : Error)();
  for (const [key, value, enumerable] of packed.properties) {
    Object.defineProperty(error, key, { value: unpack(value), enumerable, writable: true, configurable: true });
  }
  return error;
}

/** Splits a test file's standard output into events and what the file has printed. */
class WireReader {
  /** The end of the input, if that is an unfinished event or may be the start of one. */
  #rest = '';
  #onEvent;
  #onText;

  /** @param {(event: TestEvent) => void} onEvent @param {(text: string) => void} onText */
  constructor(onEvent, onText) {
    this.#onEvent = onEvent;
    this.#onText = onText;
  }

  /** @param {string} chunk */
  read(chunk) {
    let text = this.#rest + chunk;
    for (let start; (start = text.indexOf(MARK)) !== -1;) {
      if (start > 0) this.#onText(text.slice(0, start));
      const end = text.indexOf('\n', start);
      this.#rest = text.slice(start);
      if (end === -1) return;
      this.#parse(text.slice(start + MARK.length, end));
      text = text.slice(end + 1);
    }
    const last = text.lastIndexOf(MARK[0]);
    const printed = last !== -1 && MARK.startsWith(text.slice(last)) ? last : text.length;
    this.#rest = text.slice(printed);
    if (printed > 0) this.#onText(text.slice(0, printed));
  }

  /** @param {string} line */
  #parse(line) {
    let event;
    try {
      const { type, data } = JSON.parse(line);
      if (data.details) Object.setPrototypeOf(data.details, null);
      event = { type, data: convertValues(Object.setPrototypeOf(data, null), unpack) };
    } catch {
      // Another process has written into the middle of the line.
      return this.#onText(`${line}\n`);
    }
    this.#onEvent(event);
  }
}

module.exports = { WireReader, sinkToRunner };
