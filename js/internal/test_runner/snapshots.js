// `t.assert.snapshot` and `t.assert.fileSnapshot`, with files in Node's format.

const { coded } = require('internal/errors/codes');
const { validateArray, validateFunction, validateObject, validateString } = require('internal/errors/validators');
const { strictEqual } = /** @type {Record<string, any>} */ (require('node/assert'));
const fs = require('node/fs');
const { dirname } = require('node/path');

const HOW_TO_CREATE = 'Run again with --test-update-snapshots to create it.';

/** @type {Function[]} */
let defaultSerializers = [(/** @type {unknown} */ value) => JSON.stringify(value, null, 2)];
/** @type {(testFile: string | undefined) => unknown} */
let resolvePath = (testFile) => testFile && `${testFile}.snapshot`;

/** @param {Function[]} serializers */
function setDefaultSnapshotSerializers(serializers) {
  validateSerializers(serializers, 'serializers');
  defaultSerializers = [...serializers];
}

/** @param {typeof resolvePath} resolve */
function setResolveSnapshotPath(resolve) {
  validateFunction(resolve, 'fn');
  resolvePath = resolve;
}

/** The snapshots of one run, which either compares them all or replaces them all. */
class Snapshots {
  #isUpdating;
  /** @type {Map<string, { values?: Record<string, string>, counts: Map<string, number> }>} By the file's path. */
  #files = new Map();

  /** @param {boolean} isUpdating */
  constructor(isUpdating) {
    this.#isUpdating = isUpdating;
  }

  /** @type {(test: { fullName: string, filePath?: string }, value: unknown, options: object) => void} */
  check({ fullName, filePath }, value, options) {
    const text = `\n${serialize(value, options)}\n`;
    const path = resolvePath(filePath);
    if (typeof path !== 'string') throw invalidState('Invalid snapshot filename.', { filename: path });
    const file = this.#files.getOrInsert(path, { counts: new Map() });
    const count = (file.counts.get(fullName) ?? 0) + 1;
    file.counts.set(fullName, count);
    const key = `${fullName} ${count}`;
    const values = (file.values ??= this.#isUpdating ? Object.create(null) : parse(path));
    if (this.#isUpdating) values[key] = text;
    else if (key in values) strictEqual(text, values[key]);
    else {
      throw invalidState(`Snapshot '${key}' not found in '${path}'. ${HOW_TO_CREATE}`, {
        snapshot: key,
        filename: path,
      });
    }
  }

  /** @type {(value: unknown, path: string, options: object) => void} */
  checkFile(value, path, options) {
    validateString(path, 'path');
    const text = serialize(value, options);
    if (this.#isUpdating) write(path, text);
    else strictEqual(text, read(path));
  }

  save() {
    if (!this.#isUpdating) return;
    for (const [path, { values = {} }] of this.#files) {
      const entries = Object.entries(values).map(([key, text]) => [
        escapeTemplate(JSON.stringify(key).slice(1, -1)),
        escapeTemplate(text.replaceAll('\\', '\\\\')).replaceAll('\r', '\\r'),
      ]);
      entries.sort(([one], [other]) => (one < other ? -1 : 1));
      write(path, entries.map(([key, text]) => `exports[\`${key}\`] = \`${text}\`;\n`).join('\n'));
    }
  }
}

/** @param {string} text */
function escapeTemplate(text) {
  return text.replace(/`|\$\{/g, '\\$&');
}

/** @type {(value: unknown, options: { serializers?: Function[] }) => string} */
function serialize(input, options) {
  validateObject(options, 'options');
  const { serializers = defaultSerializers } = options;
  validateSerializers(serializers, 'options.serializers');
  try {
    return String(serializers.reduce((value, serializer) => serializer(value), input));
  } catch (cause) {
    throw invalidState('The provided serializers did not generate a string.', { input, cause });
  }
}

/** @type {(serializers: Function[], name: string) => void} */
function validateSerializers(serializers, name) {
  validateArray(serializers, name);
  serializers.forEach((serializer, index) => validateFunction(serializer, `${name}[${index}]`));
}

/**
 * A snapshot file is a script that assigns to `exports`.
 * @param {string} filename
 */
function parse(filename) {
  const source = read(filename);
  const values = Object.create(null);
  try {
    require('node/vm').compileFunction(source, ['exports'], { filename })(values);
  } catch (cause) {
    throw invalidState(`Malformed snapshot file '${filename}': ${cause?.message}`, { cause, filename });
  }
  return values;
}

/** @param {string} filename */
function read(filename) {
  try {
    return fs.readFileSync(filename, 'utf8');
  } catch (cause) {
    const advice = cause.code === 'ENOENT' ? HOW_TO_CREATE : cause.message;
    throw invalidState(`Cannot read snapshot file '${filename}'. ${advice}`, { cause, filename });
  }
}

/** @type {(filename: string, text: string) => void} */
function write(filename, text) {
  try {
    fs.mkdirSync(dirname(filename), { recursive: true });
    fs.writeFileSync(filename, text);
  } catch (cause) {
    throw invalidState(`Cannot write snapshot file '${filename}'. ${cause.message}`, { cause, filename });
  }
}

/** @type {(message: string, properties: object) => Error} */
function invalidState(message, properties) {
  return Object.assign(coded(Error, 'ERR_INVALID_STATE', `Invalid state: ${message}`), properties);
}

module.exports = { Snapshots, setDefaultSnapshotSerializers, setResolveSnapshotPath };
