// `cloudflare:workers`: `WorkerEntrypoint`, `env` and `waitUntil`, and stand-ins for the module's other exports.

const { coded, unsupported } = require('internal/errors/codes');
const { refuse } = require('internal/errors/unsupported');
const current = require('internal/worker/current');

/** The base class for an entry's default export and its named entrypoints. Each request or call gets a new instance. */
class WorkerEntrypoint {
  /** @param {object} ctx @param {object} env */
  constructor(ctx, env) {
    this.ctx = ctx;
    this.env = env;
  }
}

/**
 * Libraries extend `RpcTarget` to mark objects that may cross to another Worker. Within one Worker it is a plain class.
 */
const RpcTarget = Object.defineProperty(function () {}, 'name', { value: 'RpcTarget' });

/** @param {unknown} promise */
function waitUntil(promise) {
  const exchange = current.survive && require('internal/handler/exchange').currentExchange();
  if (!exchange) throw coded(TypeError, 'ERR_INVALID_STATE', 'waitUntil needs a request that has not ended');
  exchange.waitUntil(promise);
}

/**
 * Makes a stand-in that can be imported, and that throws when a member is read.
 * @type {(name: string) => object}
 */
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
