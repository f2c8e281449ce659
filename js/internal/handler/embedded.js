// Makes an embedder's module into a handler, whose requests are calls of `fetch` or of any other export.

const { coded } = require('internal/errors/codes');
const { handlerOf } = require('internal/handler/exchange');
const { apply } = require('internal/language/intrinsics');
const { importDynamically, importLoaded } = require('internal/modules/esm');
const { recordFor } = require('internal/modules/records');
const { Response } = require('web/response');

const binding = internalBinding('host');
const modules = internalBinding('modules');
const { parse, stringify } = JSON;
const { hasOwn } = Object;

/** @param {Startup} startup */
async function load(startup) {
  // The snapshot is shared with tenants, and only they have a cache and events.
  const names = ['Cache', 'CacheStorage', 'caches', 'addEventListener', 'dispatchEvent', 'removeEventListener'];
  for (const name of names) Reflect.deleteProperty(globalThis, name);
  const namespace = await importEntry(startup);
  return { fetch: (/** @type {unknown[]} */ ...args) => answer(namespace, args) };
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

/** @type {(namespace: any, fetchArguments: unknown[]) => Promise<unknown>} */
async function answer(namespace, fetchArguments) {
  try {
    const [isWanted, invocation] = binding.invocation();
    if (invocation !== undefined) {
      binding.returned(stringify(await invoke(namespace, invocation[0], parse(invocation[1]))) ?? 'null');
    } else if (isWanted) return await fetch(namespace, fetchArguments);
  } catch (error) {
    report(error);
  }
  return new Response();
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
