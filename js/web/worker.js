// The web's `Worker`: a worker of `node:worker_threads`, whose global object `internal/worker/web_scope` has completed.

const { coded, invalidArgValue } = require('internal/errors/codes');
const { createEvent } = require('internal/messaging/endpoint');
const { defineInterface, missingArguments, toDictionary } = require('internal/webidl/common');
const { domException } = require('internal/webidl/interfaces');
const { WEB_SCRIPT } = require('internal/worker/options');
const { errorEventFor } = require('internal/worker/web_errors');
const { Worker: NodeWorker } = require('internal/worker/worker');
const { EventTarget, defineEventHandler, emitValue, onListenersChanged } = require('web/event_target');
const { URL } = require('web/url');

/** The options of `node:worker_threads` that this class takes too. */
const SHARED_OPTIONS = ['argv', 'env', 'execArgv', 'limits', 'resourceLimits', 'transferList', 'workerData'];

class Worker extends EventTarget {
  /** @type {any} */
  #worker;
  #isTerminated = false;

  /**
   * @param {unknown} url
   * @param {object} [options]
   */
  constructor(url, options = undefined) {
    if (arguments.length === 0) throw missingArguments('url');
    super();
    const given = toDictionary(options, 'options');
    const { name = '', type = 'classic', deno } = given;
    if (type !== 'classic' && type !== 'module') {
      throw invalidArgValue('options.type', type, "must be 'classic' or 'module'");
    }
    if (deno?.permissions !== undefined && deno.permissions !== 'inherit') {
      throw coded(
        Error,
        'ERR_UNSUPPORTED_OPERATION',
        "A worker has its parent's permissions, and cannot be given others",
      );
    }
    this.#worker = new NodeWorker('', {
      ...Object.fromEntries(SHARED_OPTIONS.map((key) => [key, given[key]])),
      name: `${name}`,
      [WEB_SCRIPT]: findScript(`${url}`, type),
    });
    this.#worker.on('messageerror', (/** @type {unknown} */ error) => this.#emit('messageerror', error, createEvent));
    this.#worker.on('error', (/** @type {unknown} */ error) => {
      if (!this.#emit('error', error, (_, value) => errorEventFor(value))) throw error;
    });
  }

  /**
   * Returns false if the event was wanted and had no listener.
   * @type {(type: string, value: unknown, create: (type: string, value: unknown) => object) => boolean}
   */
  #emit(type, value, create) {
    return this.#isTerminated || emitValue(this, type, value, create);
  }

  #onMessage = (/** @type {unknown} */ message) => this.#emit('message', message, createEvent);

  /**
   * Messages wait for as long as there is no listener for them.
   * @param {string} type
   * @param {number} count
   */
  [onListenersChanged](type, count) {
    if (type !== 'message') return;
    if (count === 0) this.#worker.off('message', this.#onMessage);
    else if (this.#worker.listenerCount('message') === 0) this.#worker.on('message', this.#onMessage);
  }

  /**
   * @param {unknown} message
   * @param {unknown} [transfer] An iterable, or `{ transfer }`.
   */
  postMessage(message, transfer = undefined) {
    if (arguments.length === 0) throw missingArguments('message');
    this.#worker.postMessage(message, transfer);
  }

  terminate() {
    this.#isTerminated = true;
    this.#worker.terminate();
  }

  ref() {
    this.#worker.ref();
  }

  unref() {
    this.#worker.unref();
  }
}
for (const type of ['error', 'message', 'messageerror']) defineEventHandler(Worker.prototype, type);
defineInterface(Worker);

/** @type {(specifier: string, type: string) => WebScript} */
function findScript(specifier, type) {
  const { fileURLToPath, pathToFileURL } = require('internal/url/file');
  const base = Reflect.get(globalThis, 'location')?.href;
  const url = specifier.startsWith('/')
    ? pathToFileURL(specifier)
    : (URL.parse(specifier, base) ?? URL.parse(specifier, pathToFileURL(`${process.cwd()}/`)));
  if (url === null) throw domException(`${specifier} is not a valid URL`, 'SyntaxError');
  const { href, protocol } = url;
  if (protocol === 'file:') return { kind: 'file', entry: fileURLToPath(url), href };
  if (protocol === 'data:') return { kind: 'url', entry: href, href };
  if (protocol !== 'blob:') {
    throw domException(`A worker's script must have a file:, data: or blob: URL, not ${href}`, 'NotSupportedError');
  }
  const { bytesOf, resolveObjectURL } = require('web/blob');
  const blob = resolveObjectURL(href);
  if (blob === undefined) {
    throw domException(`${href} has been revoked, or was made in another isolate`, 'NotFoundError');
  }
  const entry = new (require('web/encoding').TextDecoder)().decode(bytesOf(blob));
  return { kind: 'source', entry, href, isModule: type === 'module' || undefined };
}

module.exports = { Worker };
