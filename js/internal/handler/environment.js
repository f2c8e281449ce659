// Adds to `env` what a project's own files declare: variables, static files, KV, and stand-ins for unsupported bindings.

const { unsupported } = require('internal/errors/codes');
const current = require('internal/worker/current');

const app = /** @type {App} */ (current.app);
const variables = internalBinding('env');

/**
 * Called before the entry module runs.
 * @type {(description: AppDescription, entryURL: string) => void}
 */
function prepare(description, entryURL) {
  const { isWrangler, isDeno, vars, devVars, assetsBinding, serviceBindings, missingBindings } = description;
  app.binaryType = description.binaryType ?? undefined;
  const declared = devVars === null ? vars : { ...vars, ...require('internal/process/dotenv').parseEnv(devVars) };
  for (const [name, value] of Object.entries(declared)) {
    if (define(name, value)) variables.set(name, typeof value === 'string' ? value : JSON.stringify(value));
  }
  if (assetsBinding !== null) define(assetsBinding, { fetch: fetchAsset });
  serviceBindings.forEach((name, index) =>
    define(name, require('internal/services/binding').createBinding(name, index)),
  );
  for (const [name, id] of Object.entries(description.kvNamespaces)) {
    define(name, new (require('internal/kv/namespace').KvNamespace)(id));
  }
  for (const [name, kind] of missingBindings) define(name, missingBinding(name, kind));
  app.hasSchedule = description.hasSchedule;
  if (isDeno) require('deno/global').install();
  if (isWrangler && isServiceWorker(entryURL)) exposeAsGlobals();
}

/**
 * Adds a member to `env`. Returns false if the operator's `env` already has the name, since the operator's value wins.
 * @type {(name: string, value: unknown) => boolean}
 */
function define(name, value) {
  return (
    !Object.hasOwn(app.env, name) &&
    Reflect.defineProperty(app.env, name, { value, writable: true, enumerable: true, configurable: true })
  );
}

/** @type {(input: unknown, init?: unknown) => Promise<object>} */
function fetchAsset(input, init = undefined) {
  return require('internal/handler/assets').fetchAsset(input, init);
}

/**
 * Makes a stand-in for an unsupported binding. It can be logged and passed around, and every method throws.
 * @type {(name: string, kind: string) => object}
 */
function missingBinding(name, kind) {
  return new Proxy(
    {},
    {
      get(target, member) {
        if (typeof member === 'symbol' || member in target || member === 'then' || member === 'toJSON') {
          return Reflect.get(target, member);
        }
        const what = `env.${name}.${member}, of a binding under \`${kind}\`,`;
        // The members of these bindings are data, not methods. A function in their place would fail far from its cause.
        if (kind === 'hyperdrive' || kind === 'version_metadata') throw unsupported(what);
        return () => {
          throw unsupported(what);
        };
      },
    },
  );
}

/**
 * Guesses from its text whether a script is in the service-worker format. Waiting for the script to add its listener
 * would be too late, since it may read its variables first.
 * @param {string} url
 */
function isServiceWorker(url) {
  const text = internalBinding('modules').text(url) ?? '';
  return (
    text.includes('addEventListener') &&
    /\baddEventListener\(\s*['"`](?:fetch|scheduled)\b/.test(text) &&
    !/\bexport\s*(?:\{|default\b)/.test(text)
  );
}

/** Makes the members of `env` globals, since the service-worker format has no `env`. No existing global is replaced. */
function exposeAsGlobals() {
  for (const [name, value] of Object.entries(app.env)) {
    if (!(name in globalThis)) Reflect.set(globalThis, name, value);
  }
}

module.exports = { exposeAsGlobals, prepare };
