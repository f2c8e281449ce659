import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { deepEqual, equal, test } from '../harness.mjs';
import { project } from '../test_runner/project.mjs';

const { run } = project({});

test('execArgv holds the options as typed, and fork passes them on', async () => {
  const { run } = project({
    'main.js': `console.log(JSON.stringify([process.execArgv, process.title, Error.stackTraceLimit, typeof gc]));
      if (process.argv[2]) require('node:child_process').fork(__filename);`,
  });
  const options = ['--title', 'a_b', '--stack-trace-limit=3', '--expose-gc', '--experimental-strip-types'];
  const { stdout } = await run([...options, '--', 'main.js', '--not_an_option']);
  equal(stdout, `${JSON.stringify([options, 'a_b', 3, 'function'])}\n`.repeat(2));
});

test('other spellings', async () => {
  equal((await run(['-pe', '1 + 1'])).stdout, '2\n');
  equal((await run(['--stack_trace_limit=1', '-p', '-e', 'Error.stackTraceLimit + process.argv[1]', 'a', '-pe'])).stdout, '1a\n');
});

test('NODE_OPTIONS comes before the command line, and is not in execArgv', async () => {
  const { run } = project({ 'a b.js': 'globalThis.first = "loaded"' });
  const NODE_OPTIONS = '-r "./a b.js" --title=ignored --stack_trace_limit=4 --openssl-legacy-provider --no-warnings';
  const code = '[first, process.title, Error.stackTraceLimit, process.execArgv.length].join()';
  deepEqual(await run(['--title=wins', '-p', code], { NODE_OPTIONS }), { code: 0, stdout: 'loaded,wins,4,3\n', stderr: '' });
  const allowed = process.allowedNodeEnvironmentFlags;
  deepEqual(['--no_warnings', 'r', '--max-old-space-size=1', '--test', '---title'].map((flag) => allowed.has(flag)), [true, true, true, false, false]);
});

test('gc collects, in workers too', async () => {
  const collects = `const ref = new WeakRef({}); setTimeout(() => { gc(); console.log(ref.deref()); })`;
  const { stdout } = await run(['--expose-gc', '-e', `{ ${collects} }; new worker_threads.Worker(${JSON.stringify(collects)}, { eval: true })`]);
  equal(stdout, 'undefined\nundefined\n');
});

test('the heap has the size that is asked for', async () => {
  const { stdout } = await run(['--max-old-space-size=100', '--max-semi-space-size=2', '-p', 'v8.getHeapStatistics().heap_size_limit / 2 ** 20']);
  equal(stdout, '106\n');
});

test('options for warnings', async () => {
  const code = `process.emitWarning('plain', { code: 'ONE' }); process.emitWarning('old', 'DeprecationWarning')`;
  const printed = async (...options) => (await run([...options, '-e', code])).stderr.match(/plain|old|(?<=^ +)at \[eval\]:/gm)?.join();
  equal(await printed(), 'plain,old');
  equal(await printed('--no-warnings'), undefined);
  equal(await printed('--no-deprecation'), 'plain');
  equal(await printed('--disable-warning=ONE'), 'old');
  equal(await printed('--disable-warning', 'DeprecationWarning'), 'plain');
  equal(await printed('--trace-deprecation'), 'plain,old,at [eval]:');
  equal(await printed('--trace-warnings'), 'plain,at [eval]:,old,at [eval]:');
  equal((await run(['--throw-deprecation', '-e', code])).code, 1);
  const redirected = project({});
  equal((await redirected.run(['--redirect-warnings=log', '-e', code])).stderr, '');
  equal(/\[ONE\] Warning: plain/.test(readFileSync(join(redirected.cwd, 'log'), 'utf8')), true);
});

test('modes for unhandled rejections', async () => {
  const code = `Promise.reject(new Error('lost')); setTimeout(() => console.log('went on'))`;
  const modes = { throw: [1, false, true], strict: [1, false, true], warn: [0, true, true], 'warn-with-error-code': [1, true, true], none: [0, true, false] };
  for (const [mode, expected] of Object.entries(modes)) {
    const outcome = await run([`--unhandled-rejections=${mode}`, '-e', code]);
    deepEqual([outcome.code, outcome.stdout !== '', outcome.stderr.includes('lost')], expected, mode);
  }
});

test('conditions', async () => {
  const { run } = project({
    'package.json': JSON.stringify({ imports: { '#mode': { development: './dev.js', default: './prod.js' } } }),
    'dev.js': 'module.exports = "dev"',
    'prod.js': 'module.exports = "prod"',
    'main.js': `import('#mode').then((mode) => console.log(mode.default, require('#mode')))`,
  });
  equal((await run(['main.js'])).stdout, 'prod prod\n');
  equal((await run(['-C', 'other', '--conditions=development', 'main.js'])).stdout, 'dev dev\n');
});

test('smaller options', async () => {
  const { run } = project({ '.env': 'A=1' });
  const options = ['--env-file-if-exists=absent', '--env-file-if-exists=.env', '--dns-result-order=ipv4first', '--max-http-header-size=99', '--disable-proto=delete'];
  const { stdout } = await run([...options, '-p', '[process.env.A, dns.getDefaultResultOrder(), http.maxHeaderSize, "__proto__" in {}].join()']);
  equal(stdout.endsWith('1,ipv4first,99,false\n'), true, stdout);
});

test('--watch starts again when a loaded file is saved', async () => {
  const { start, write, cwd } = project({
    'main.mjs': `import value from './lib/value.cjs'; console.log('got', value, process.argv[2], process.execArgv.length);
      if (value === 1) setInterval(() => {}, 1000), process.on('SIGTERM', () => process.exit(console.log('closing')));`,
    'lib/value.cjs': 'module.exports = 0',
  });
  const { child, until, ended } = start(['--watch', 'main.mjs', 'argument']);
  await until(/got 0 argument 0\nCompleted running/);
  write('lib/value.cjs', 'module.exports = 1');
  await until(/Restarting[^]*got 1/);
  write('lib/new', 'throw 1');
  renameSync(join(cwd, 'lib/new'), join(cwd, 'lib/value.cjs'));
  await until(/closing\n[^]*Failed running/);
  child.kill();
  await ended;
});
