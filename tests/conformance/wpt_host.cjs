// isoproc wpt_host.cjs ROOT FILE REPORT
// Runs one `.any.js` file of the Web Platform Tests in this global scope, with no server. REPORT gets
// `{ failure, subtests: [{ name, failure }] }` as JSON, where `failure` is a reason or null.

'use strict';

const fs = require('node:fs');
const path = require('node:path');
const vm = require('node:vm');

const [root, file, reportPath] = process.argv.slice(2);
const testUrl = new URL(file, 'http://wpt.invalid/');
// The suite's own server gives this file a second name.
const ALIASES = { '/resources/WebIDLParser.js': '/resources/webidl2/lib/webidl2.js' };
// How long unreferenced timers, such as those of `AbortSignal.timeout`, get once nothing else is left to run.
const IDLE_GRACE_MS = 3000;

const source = fs.readFileSync(pathOf(testUrl), 'utf8');
const uncaughtErrors = [];

installGlobals();
process.on('uncaughtException', (error) => uncaughtErrors.push(String(error)));
process.on('unhandledRejection', (error) => uncaughtErrors.push(String(error)));
runScript('/resources/testharness.js');
const { setup, done, timeout, add_completion_callback: onCompletion } = globalThis;
setup({ explicit_done: true, explicit_timeout: true });
onCompletion(report);
process.once('beforeExit', () => setTimeout(timeout, IDLE_GRACE_MS));
try {
  for (const script of [...metadata('script'), testUrl]) runScript(script);
} catch (error) {
  uncaughtErrors.push(String(error));
}
// A file that is a single test calls `done` itself.
if (!source.includes('single_test')) done();

function pathOf(url) {
  const { pathname } = new URL(url, testUrl);
  return path.join(root, ALIASES[pathname] ?? pathname);
}

function runScript(url) {
  const filename = pathOf(url);
  vm.runInThisContext(fs.readFileSync(filename, 'utf8'), { filename });
}

/** The values of the test's `// META: key=value` lines. */
function metadata(key) {
  const lines = source.matchAll(new RegExp(`^// ?META: ?${key}=(.*)$`, 'gm'));
  return Array.from(lines, (line) => line[1].trim());
}

function installGlobals() {
  const realFetch = fetch;
  const globals = {
    self: globalThis,
    location: testUrl,
    META_TITLE: metadata('title')[0],
    GLOBAL: { isWindow: () => false, isWorker: () => false, isShadowRealm: () => false },
    fetch: (input, init) => (/^(data|blob):/.test(input?.url ?? input) ? realFetch(input, init) : fetchFile(input)),
  };
  // idlharness.js refuses a global scope that is neither a window's nor a worker's.
  if (source.includes('idl_test')) globals.Window = function Window() {};
  for (const [name, value] of Object.entries(globals)) {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
}

/** Stands in for the suite's server. A refusal is no TypeError, so it cannot pass for an expected network error. */
async function fetchFile(input) {
  const url = new URL(input?.url ?? input, testUrl);
  if (url.origin !== testUrl.origin || url.pathname.endsWith('.py')) throw new Error(`needs a server: ${url}`);
  return new Response(fs.readFileSync(pathOf(url)));
}

function report(tests, harness) {
  const reason = (result) => (result.status === 0 ? null : `${result.format_status()}: ${result.message}`);
  const subtests = tests.map((test) => ({ name: test.name, failure: reason(test) }));
  const failure = uncaughtErrors.length > 0 ? `uncaught ${uncaughtErrors[0]}` : reason(harness);
  fs.writeFileSync(reportPath, JSON.stringify({ failure, subtests }));
  process.exit(0);
}
