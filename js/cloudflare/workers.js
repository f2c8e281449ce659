// `cloudflare:workers`.

const { coded, unsupported } = require('internal/errors/codes');
const { refuse } = require('internal/errors/unsupported');
const current = require('internal/worker/current');

/** An entry's default export may extend it. It is made anew for each request. */
class WorkerEntrypoint {
  /** @param {object} ctx @param {object} env */
  constructor(ctx, env) {
    this.ctx = ctx;
    this.env = env;
  }
}

/** Libraries extend it to mark what may cross to another Worker. Used locally, it is a plain class. */
const RpcTarget = Object.defineProperty(function () {}, 'name', { value: 'RpcTarget' });

/** @param {unknown} promise */
function waitUntil(promise) {
  const exchange = current.survive && require('internal/handler/exchange').currentExchange();
  if (!exchange) throw coded(TypeError, 'ERR_INVALID_STATE', 'waitUntil needs a request that has not ended');
  exchange.waitUntil(promise);
}

/** @type {(name: string) => object} An object that exists so that it can be imported. */
function unsupportedObject(name) {
  return new Proxy(
    {},
    {
      get(_, member) {
        if (typeof member === 'symbol' || member === 'then') return undefined;
        throw unsupported(`cloudflare:workers.${name}.${member}`);
      },
    },
  );
}

module.exports = refuse(
  {
    RpcTarget,
    WorkerEntrypoint,
    cache: unsupportedObject('cache'),
    // A worker or a task has the tenant's variables, and none of its bindings.
    env: current.app?.env ?? { ...process.env },
    exports: unsupportedObject('exports'),
    tracing: unsupportedObject('tracing'),
    waitUntil,
  },
  'cloudflare:workers',
  [
    'DurableObject',
    'RpcPromise',
    'RpcProperty',
    'RpcStub',
    'ServiceStub',
    'WorkflowEntrypoint',
    'withEnv',
    'withEnvAndExports',
    'withExports',
  ],
);
