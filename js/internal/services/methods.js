// The caller's side of a method or a getter of another tenant.

const { coded, unsupported } = require('internal/errors/codes');
const { getHeader } = require('internal/fetch/header_list');
const { Call } = require('internal/services/call');
const { readMessage, toMessage } = require('internal/services/messages');

const doNothing = () => {};

/**
 * Makes a prototype for a stand-in for a remote value. Workers lets a script go on to that value's members without
 * awaiting it. Here such a member throws when it is called or awaited.
 * @param {any} base
 */
function withoutPipelining(base) {
  const members = new Proxy(base, {
    get(target, key, receiver) {
      if (typeof key === 'symbol' || key in target || key === 'toJSON') return Reflect.get(target, key, receiver);
      const refuse = () => {
        throw unsupported(`Using '${key}' of a service's value that has not been awaited (promise pipelining)`);
      };
      return Object.setPrototypeOf(Object.assign(refuse, { then: refuse }), MEMBER);
    },
  });
  // These are found without the proxy, which keeps `await` fast.
  const own = Object.getOwnPropertyDescriptors(base);
  return Object.create(members, { ...own, [Symbol.dispose]: { value: doNothing } });
}

const MEMBER = withoutPipelining(Function.prototype);
const RESULT = withoutPipelining(Promise.prototype);

/**
 * Makes a member of a binding. Calling the member calls a method, and awaiting it reads a getter.
 * @type {(name: string, index: number, member: string) => any}
 */
function createMember(name, index, member) {
  const label = `env.${name}.${member}`;
  const call = (/** @type {unknown[]} */ ...args) => Object.setPrototypeOf(invoke(label, index, member, args), RESULT);
  const read = () => invoke(label, index, member, undefined);
  Object.assign(call, {
    then: (/** @type {any[]} */ ...callbacks) => read().then(...callbacks),
    catch: (/** @type {any} */ callback) => read().catch(callback),
    finally: (/** @type {any} */ callback) => read().finally(callback),
  });
  return Object.setPrototypeOf(call, MEMBER);
}

/** @type {(label: string, index: number, member: string, args: unknown[] | undefined) => Promise<unknown>} */
async function invoke(label, index, member, args) {
  const reply = await new Call(null).send(index, member, undefined, toMessage(args));
  const hasThrown = reply.status === 500 && !reply.headerLines.includes('isoproc-error');
  if (reply.status !== 200 && !hasThrown) {
    reply.body.feed?.cancel(undefined);
    throw failureOf(label, reply);
  }
  const { value } = await readMessage(reply.body.take());
  const isObject = typeof value === 'object' && value !== null;
  if (hasThrown) throw Object.assign(isObject ? value : new Error(`${value}`), { remote: true });
  // Code for Workers takes a result with `using`, to let go of the stubs in it.
  if (isObject) Object.defineProperty(value, Symbol.dispose, { value: doNothing, configurable: true, writable: true });
  return value;
}

/**
 * The error for a call that the server has answered in place of the callee.
 * @type {(label: string, reply: import('web/fetch').Reply) => Error}
 */
function failureOf(label, { status, statusText, headers }) {
  const limit = getHeader(headers, 'isoproc-limit');
  const kind = getHeader(headers, 'isoproc-error');
  let cause = `the service gave ${status} ${statusText}`;
  if (limit !== null) cause = `the service met its "${limit}" limit`;
  else if (kind === 'startup') cause = 'the service could not be loaded';
  else if (kind !== null) cause = `the service ended with the error "${kind}"`;
  else if (status === 501) cause = 'the service has only static files';
  return Object.assign(coded(Error, 'ERR_SERVICE_FAILED', `${label} failed: ${cause}`), { status });
}

module.exports = { createMember };
