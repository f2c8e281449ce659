// The callee's side of a call: finding the export and the method that the call names.

const { WorkerEntrypoint } = require('cloudflare/workers');
const { coded } = require('internal/errors/codes');
const { Body } = require('internal/fetch/body');
const { malformed } = require('internal/services/format');
const current = require('internal/worker/current');

const binding = internalBinding('services');
const app = /** @type {App} */ (current.app);
const messages = () => require('internal/services/messages');

/** @typedef {InstanceType<typeof import('internal/handler/exchange').Exchange>} Exchange */
/** @typedef {{ fetch(request: any, env: object, ctx: object): unknown }} Handler */

/** The names that Workers keeps for events and for stubs, and does not let a caller use. */
const RESERVED = new Set(['alarm', 'connect', 'dup', 'fetch', 'webSocketClose', 'webSocketError', 'webSocketMessage']);

/**
 * Returns the handler that answers a call. `usual` is the one that answers the tenant's clients.
 * @type {(exchange: Exchange, call: IncomingCall, usual: Handler) => Handler}
 */
function handlerFor(exchange, { 0: name, 1: props, 2: member, 3: text }, usual) {
  if (props !== undefined) exchange.props = JSON.parse(props);
  if (member !== undefined) return { fetch: (_, env, ctx) => answer(exchange, name, member, text, env, ctx) };
  if (name === undefined) return usual;
  return {
    fetch(request, env, ctx) {
      const exported = findExport(name);
      const receiver = isEntrypointClass(exported) ? new exported(ctx, env) : exported;
      if (typeof receiver.fetch !== 'function') throw notFound(`The entrypoint '${name}' has no fetch method`);
      return receiver === exported ? receiver.fetch(request, env, ctx) : receiver.fetch(request);
    },
  };
}

/** @param {any} value */
function isEntrypointClass(value) {
  return typeof value === 'function' && value.prototype instanceof WorkerEntrypoint;
}

/** @type {(name: string | undefined) => any} A class that extends `WorkerEntrypoint`, or an object. */
function findExport(name) {
  const { namespace } = app;
  // CommonJS that was compiled from an ES module has its exports one level down.
  const exports = namespace.default?.__esModule ? namespace.default : namespace;
  const exported = Object.hasOwn(exports, name ?? 'default') ? exports[name ?? 'default'] : undefined;
  if (isEntrypointClass(exported) || (typeof exported === 'object' && exported !== null)) return exported;
  const which = name === undefined ? 'as its default' : `as '${name}'`;
  throw notFound(`The service exports no class that extends WorkerEntrypoint ${which}`);
}

/**
 * Calls a method or reads a getter. The response holds the result, or with the status 500 the exception.
 * @param {Exchange} exchange
 * @param {string | undefined} name The export's.
 * @param {string} member
 * @param {string | undefined} text The message with the arguments, unless that is the request's body.
 * @param {object} env
 * @param {object} ctx
 */
async function answer(exchange, name, member, text, env, ctx) {
  try {
    if (RESERVED.has(member)) throw notFound(`'${member}' is a reserved method, and cannot be called over RPC`);
    const exported = findExport(name);
    // A tenant that offers no such method is spared the reading of its arguments.
    if (!offers(exported, member)) throw noMethod(member);
    const message = messages().readMessage(text ?? exchange.body?.take() ?? '');
    const { value: args } = message instanceof Promise ? await message : message;
    // `Reflect.apply` would take the `length` of anything else on trust.
    if (args !== undefined && !Array.isArray(args)) throw malformed();
    const result = isEntrypointClass(exported)
      ? useInstance(new exported(ctx, env), member, args)
      : useObject(exported, member, args, env, ctx);
    return toResponse(200, messages().toMessage(await result));
  } catch (error) {
    if (exchange.reason !== undefined && error === exchange.reason) throw error;
    require('internal/handler/errors').log(error);
    binding.noteException(exchange.request);
    return toResponse(500, exceptionMessage(error));
  }
}

/**
 * As in Workers, a caller reaches what a class declares. Of an object it reaches only the functions of a literal: any
 * other export may be a database client or a framework's app, which was never meant to be called from outside.
 * @type {(exported: any, member: string) => boolean}
 */
function offers(exported, member) {
  if (isEntrypointClass(exported)) return member in exported.prototype && !(member in Object.prototype);
  const isLiteral = Object.getPrototypeOf(exported) === Object.prototype;
  return isLiteral && Object.hasOwn(exported, member) && typeof exported[member] === 'function';
}

/** @type {(instance: any, member: string, args: any) => unknown} */
function useInstance(instance, member, args) {
  // A field of the instance hides the class's member.
  if (Object.hasOwn(instance, member)) throw noMethod(member);
  const value = instance[member];
  if (args === undefined) return value;
  if (typeof value !== 'function') throw notFound(`"${member}" is not a function`);
  return Reflect.apply(value, instance, args);
}

/** @type {(object: any, member: string, args: any, env: object, ctx: object) => unknown} */
function useObject(object, member, args, env, ctx) {
  // With any other number of arguments, a caller could pass its own value as `env`.
  if (args?.length !== 1 || object[member].length > 3) {
    const message = `"${member}" is not in a class, so it takes (value, env, ctx) and must be called with one argument`;
    throw coded(TypeError, 'ERR_INVALID_ARG_VALUE', message);
  }
  return object[member](args[0], env, ctx);
}

/** @param {any} error */
function exceptionMessage(error) {
  try {
    return messages().toMessage(error);
  } catch {
    // Some property of the error cannot be cloned.
    const [name, message, code] = ['name', 'message', 'code'].map((key) => error?.[key]);
    const plain = new Error(typeof message === 'string' ? message : 'The exception cannot be cloned');
    if (typeof name === 'string') Object.defineProperty(plain, 'name', { value: name });
    return messages().toMessage(typeof code === 'string' ? Object.assign(plain, { code }) : plain);
  }
}

/** @type {(status: number, message: import('internal/services/messages').Message) => object} */
function toResponse(status, message) {
  const isWhole = typeof message === 'string' || message instanceof Uint8Array;
  const body = isWhole ? new Body(message) : new Body(undefined, message);
  const state = { status, statusText: '', headers: [], headerLines: '', body };
  return require('web/response').createResponse(/** @type {any} */ (state));
}

/** @param {string} member */
function noMethod(member) {
  return notFound(`The RPC receiver does not implement the method "${member}"`);
}

/** @param {string} message */
function notFound(message) {
  return coded(TypeError, 'ERR_NO_SUCH_EXPORT', message);
}

module.exports = { handlerFor };
