// Makes an embedder's module into a handler, which takes two kinds of event: requests, and calls of its exports.

const { coded } = require('internal/errors/codes');
const { Exchange, dispatchCall, handlerOf } = require('internal/handler/exchange');
const { apply } = require('internal/language/intrinsics');
const { importDynamically, importLoaded } = require('internal/modules/esm');
const { recordFor } = require('internal/modules/records');
const { Response } = require('web/response');

const binding = internalBinding('host');
const modules = internalBinding('modules');
const { parse, stringify } = JSON;
const { hasOwn } = Object;

/** A call of an export. Like a request, it is an asynchronous context, with `waitUntil` and cleanups. */
class CallExchange extends Exchange {
  /** @param {number} key */
  constructor(key) {
    super(key, '', '');
  }

  /**
   * Answers the call, and closes it if it has no other work.
   * @override
   * @param {unknown} json The result as JSON, or undefined if the export threw.
   */
  respond(json) {
    const isLast = this.pending === 1 && this.cleanups === undefined && !this.isAnswered;
    binding.returned(this.request, /** @type {string | undefined} */ (json), isLast);
    this.endWholeResponse(isLast);
  }
}

/** @param {Startup} startup */
async function load(startup) {
  // The snapshot is shared with tenants, and only tenants have a cache and global events.
  const names = ['Cache', 'CacheStorage', 'caches', 'addEventListener', 'dispatchEvent', 'removeEventListener'];
  for (const name of names) Reflect.deleteProperty(globalThis, name);
  const namespace = await importEntry(startup);
  binding.onCall((key, name, json) => dispatchCall(new CallExchange(key), () => answerCall(namespace, name, json)));
  return { fetch: (/** @type {unknown[]} */ ...args) => answerRequest(namespace, args) };
}

/** @param {Startup} startup */
async function importEntry({ kind, entry, name }) {
  if (kind === 'file') return importDynamically(modules.fileURL(entry));
  const path = `${internalBinding('process').cwd()}/${name}`;
  modules.define(path, entry, 'module');
  const record = recordFor(modules.fileURL(path), path, 'module');
  await importLoaded(record);
  return modules.namespace(record.id);
}

/** @type {(namespace: any, name: string, json: string) => Promise<string | undefined>} No JSON if the export threw. */
async function answerCall(namespace, name, json) {
  try {
    const result = await invoke(namespace, name, parse(json));
    return stringify(result) ?? 'null';
  } catch (error) {
    report(error);
    return undefined;
  }
}

/** @type {(namespace: any, fetchArguments: unknown[]) => Promise<unknown>} */
async function answerRequest(namespace, fetchArguments) {
  try {
    return await fetch(namespace, fetchArguments);
  } catch (error) {
    // The embedder gets the exception in place of this response.
    report(error);
    return new Response();
  }
}

/** @type {(namespace: any, name: string, args: unknown[]) => unknown} */
function invoke(namespace, name, args) {
  // An inherited method, such as `constructor`, is not one that the module chose to offer.
  const owner = [namespace, namespace.default].find(
    (value) => hasOwn(value ?? {}, name) && typeof value[name] === 'function',
  );
  if (owner === undefined) {
    throw coded(TypeError, 'ERR_NO_SUCH_EXPORT', `The module exports no function named '${name}'`);
  }
  return apply(owner[name], owner, args);
}

/** @type {(namespace: any, args: unknown[]) => unknown} */
function fetch(namespace, args) {
  const handler = handlerOf(namespace);
  if (handler === undefined) {
    throw coded(TypeError, 'ERR_NO_SUCH_EXPORT', 'The module must export default { fetch(request, env, ctx) {} }');
  }
  return apply(handler.fetch, handler, args);
}

/** @param {any} error */
function report(error) {
  try {
    const [name, message, code, stack] = ['name', 'message', 'code', 'stack']
      .map((key) => error?.[key])
      .map((part) => (typeof part === 'string' ? part : undefined));
    binding.threw(
      name ?? 'Error',
      message ?? (typeof error === 'string' ? error : require('internal/inspect/index').inspect(error)),
      code,
      stack,
    );
  } catch {
    binding.threw('Error', 'The exception cannot be shown because looking at it throws', undefined, undefined);
  }
}

module.exports = { load };
