// The global `Deno`, as far as functions on Supabase and Deno Deploy use it. Only an app written for Deno gets it.

const { serve } = require('deno/serve');
const { refuse } = require('internal/errors/unsupported');
const { validateString } = require('internal/errors/validators');

const variables = internalBinding('env');

const UNSUPPORTED = `Command connect connectTls cron createHttpClient listen listenTls makeTempDir makeTempFile mkdir
  mkdirSync open openKv openSync readDir readDirSync remove removeSync resolveDns stat statSync
  writeFile writeFileSync writeTextFile writeTextFileSync`;

/** `Deno.env`, which has the same variables as `process.env`. */
const env = {
  /** @param {string} name */
  get: (name) => variables.get(checkedName(name)),
  /** @param {string} name */
  has: (name) => variables.get(checkedName(name)) !== undefined,
  /** @type {(name: string, value: unknown) => void} */
  set: (name, value) => variables.set(checkedName(name), `${value}`),
  /** @param {string} name */
  delete: (name) => variables.set(checkedName(name), undefined),
  toObject: () => ({ ...process.env }),
};

/** @param {string} name */
function checkedName(name) {
  validateString(name, 'key');
  return name;
}

/** @typedef {string | object} Path */

const members = {
  serve,
  upgradeWebSocket: (/** @type {unknown} */ request, /** @type {unknown} */ options) =>
    require('deno/websocket').upgradeWebSocket(request, options),
  env,
  args: [],
  noColor: true,
  // Libraries that have seen the `Deno` global read `version` and `build` without checking that they exist.
  version: { deno: '2.0.0-isoproc', v8: process.versions.v8, typescript: '0.0.0' },
  build: { os: 'linux', arch: process.arch === 'x64' ? 'x86_64' : 'aarch64', vendor: 'unknown' },
  cwd: () => process.cwd(),
  exit: (/** @type {number | undefined} */ code) => process.exit(code),
  inspect: (/** @type {unknown} */ value, /** @type {any} */ options) =>
    require('internal/inspect/index').inspect(value, options),
  addSignalListener: (/** @type {string} */ signal, /** @type {() => void} */ listener) =>
    void process.on(signal, listener),
  removeSignalListener: (/** @type {string} */ signal, /** @type {() => void} */ listener) =>
    void process.off(signal, listener),
  readFile: async (/** @type {Path} */ path) => new Uint8Array(await require('node/fs/promises').readFile(path)),
  readFileSync: (/** @type {Path} */ path) => new Uint8Array(require('node/fs').readFileSync(path)),
  readTextFile: (/** @type {Path} */ path) => require('node/fs/promises').readFile(path, 'utf8'),
  readTextFileSync: (/** @type {Path} */ path) => require('node/fs').readFileSync(path, 'utf8'),
};

const globals = {
  Deno: refuse(members, 'Deno', UNSUPPORTED.split(/\s+/)),
  // Supabase's global for `waitUntil`.
  EdgeRuntime: { waitUntil: (/** @type {unknown} */ promise) => require('cloudflare/workers').waitUntil(promise) },
};

function install() {
  for (const [name, value] of Object.entries(globals)) {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
}

module.exports = { install };
