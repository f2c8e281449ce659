// Adds what a project's own files declare to `env`: variables, static files, and bindings that we lack.

const { unsupported } = require('internal/errors/codes');
const current = require('internal/worker/current');

const app = /** @type {App} */ (current.app);
const variables = internalBinding('env');

/** @type {(description: AppDescription, entryURL: string) => void} The entry has not run yet. */
function prepare({ isWrangler, isDeno, vars, devVars, assetsBinding, missingBindings }, entryURL) {
  const declared = devVars === null ? vars : { ...vars, ...require('internal/process/dotenv').parseEnv(devVars) };
  for (const [name, value] of Object.entries(declared)) {
    if (define(name, value)) variables.set(name, typeof value === 'string' ? value : JSON.stringify(value));
  }
  if (assetsBinding !== null) define(assetsBinding, { fetch: fetchAsset });
  for (const [name, kind] of missingBindings) define(name, missingBinding(name, kind));
  if (isDeno) require('deno/global').install();
  if (isWrangler && isServiceWorker(entryURL)) exposeAsGlobals();
}

/** @type {(name: string, value: unknown) => boolean} False if the operator's `env` has the name, and so wins. */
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

/** @type {(name: string, kind: string) => object} It can be logged and passed around, and every method throws. */
function missingBinding(name, kind) {
  return new Proxy(
    {},
    {
      get(target, member) {
        if (typeof member === 'symbol' || member in target || member === 'then' || member === 'toJSON') {
          return Reflect.get(target, member);
        }
        const what = `env.${name}.${member}, of a binding under \`${kind}\`,`;
        // These are read and not called, and a function in their place would fail far from here.
        if (kind === 'hyperdrive' || kind === 'version_metadata') throw unsupported(what);
        return () => {
          throw unsupported(what);
        };
      },
    },
  );
}

/** @param {string} url Such a script may read its variables before it adds its listener. */
function isServiceWorker(url) {
  const text = internalBinding('modules').text(url) ?? '';
  return (
    text.includes('addEventListener') &&
    /\baddEventListener\(\s*['"`]fetch\b/.test(text) &&
    !/\bexport\s*(?:\{|default\b)/.test(text)
  );
}

/** The service-worker format has no `env`. No variable replaces a global that exists. */
function exposeAsGlobals() {
  for (const [name, value] of Object.entries(app.env)) {
    if (!(name in globalThis)) Reflect.set(globalThis, name, value);
  }
}

module.exports = { exposeAsGlobals, prepare };
