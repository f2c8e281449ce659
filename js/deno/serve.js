// `Deno.serve`. The handler gets the tenant's requests, and no port is opened.

const { unsupported } = require('internal/errors/codes');
const { addServer } = require('internal/handler/servers');
const { validateFunction } = require('internal/errors/validators');
const current = require('internal/worker/current');

const app = /** @type {App} */ (current.app);

/**
 * Takes a handler, options with a handler, or both.
 * @type {(first: any, second?: any) => object}
 */
function serve(first, second = undefined) {
  const options = (typeof first === 'function' ? second : first) ?? {};
  const handler = typeof first === 'function' ? first : (second ?? options.handler);
  validateFunction(handler, 'handler');
  for (const name of ['cert', 'key', 'path']) {
    if (options[name] !== undefined) throw unsupported(`The option '${name}' of Deno.serve`);
  }
  const { hostname = '0.0.0.0', port = 8000, onError, onListen, signal } = options;
  const addr = { transport: 'tcp', hostname, port };

  const answer = (/** @type {any} */ request) => handler(request, new ServeHandlerInfo(request));
  const answerOrRecover = async (/** @type {any} */ request) => {
    try {
      return await answer(request);
    } catch (error) {
      return onError(error);
    }
  };
  const remove = addServer({ port, fetch: onError === undefined ? answer : answerOrRecover });
  /** @type {PromiseWithResolvers<void>} */
  const finished = Promise.withResolvers();
  const shutdown = async () => finished.resolve(remove());
  if (signal?.aborted) void shutdown();
  else signal?.addEventListener('abort', shutdown, { once: true });
  onListen?.(addr);

  return {
    addr,
    // An entry that awaits `finished` has done its setup, so loading stops waiting for the entry's top level.
    get finished() {
      app.stopAwaitingEntry?.();
      return finished.promise;
    },
    shutdown,
    [Symbol.asyncDispose]: shutdown,
    // Whether a tenant stays loaded is the server's decision.
    ref() {},
    unref() {},
  };
}

class ServeHandlerInfo {
  #request;

  /** @param {any} request */
  constructor(request) {
    this.#request = request;
  }

  get remoteAddr() {
    return { transport: 'tcp', hostname: this.#request.headers.get('cf-connecting-ip'), port: 0 };
  }

  /** @returns {never} */
  get completed() {
    throw unsupported("The member 'completed' of a Deno.serve handler's info");
  }
}

module.exports = { serve };
