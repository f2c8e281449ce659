import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { deepEqual, equal, test } from '../harness.mjs';
import { outcomes, project, testFile } from './project.mjs';

const TAP = ['--test', '--test-reporter=tap'];

test('files are found by their names, by folder and by glob', async () => {
  const found = ['a-test.cjs', 'b.test.js', 'c_test.js', 'lib/test-d.js', 'lib/test.js', 'test/deep/e.js'];
  const others = ['.hidden/f.test.js', 'atest.js', 'lib/g.js', 'node_modules/h/i.test.js', 'tests/j.js'];
  const { run } = project(Object.fromEntries([...found, ...others].map((name) => [name, testFile(name)])));
  const ran = async (...args) => outcomes((await run([...TAP, ...args])).stdout).map((line) => line.slice(3));
  deepEqual(await ran(), found);
  deepEqual(await ran('**/[gi]*.js', 'atest.js'), ['atest.js', 'lib/g.js']);
  deepEqual(await ran('--test-shard=2/3'), [found[1], found[4]]);
  deepEqual(await ran('--test-isolation=none', 'lib'), [found[3], found[4]]);
  const { code, stderr } = await run(['--test', 'absent.js']);
  deepEqual([code, stderr.includes("Could not find 'absent.js'")], [1, true]);
});

test('each file has its own environment, folder, signals, output and exit', async () => {
  const { run } = project({
    'sub/data.txt': 'inside',
    'a.test.js': testFile('changes', `
      const fs = require('node:fs');
      process.env.MINE = globalThis.mine = 'a';
      process.chdir('sub');
      assert.equal(fs.readFileSync('data.txt', 'utf8'), 'inside');
      assert.equal(await fs.promises.realpath('.'), __dirname + '/sub');
      assert.equal(require('node:child_process').execSync('cat data.txt'), 'inside');
      require('node:child_process').execSync('echo from a child', { stdio: 'inherit' });
      new (require('node:sqlite').DatabaseSync)('made.db').exec('create table t (c)');
      assert.ok(fs.existsSync(__dirname + '/sub/made.db'));
      fs.writeSync(1, 'by descriptor\\n');
      const alive = setInterval(() => {}, 1000);
      await new Promise((resolve) => process.once('SIGUSR2', resolve).kill(process.pid, 'SIGUSR2'));
      clearInterval(alive);`),
    'b.test.js': 'process.exit(3)',
    'c.test.js': testFile('unaffected', `
      assert.deepEqual([process.env.MINE, globalThis.mine, process.cwd()], [undefined, undefined, __dirname]);
      assert.deepEqual([process.argv.slice(1), require.main === module], [[__filename], true]);
      assert.equal(require('node:worker_threads').isMainThread, true);
      assert.deepEqual([globalThis.preloaded, process.env.FROM_FILE], [true, 'yes']);`),
    'd.test.ts': `import { test } from 'node:test'; const name: string = 'typed'; test(name);`,
    'e.test.js': 'this is no script',
    'f.test.js': `process.kill(process.pid, 'SIGTERM'); setInterval(() => {}, 1000);`,
    'first.js': 'globalThis.preloaded = true',
    '.env': 'FROM_FILE=yes',
  });
  const { stdout, code } = await run(['-r', './first.js', '--env-file=.env', ...TAP, '--test-concurrency=2']);
  const expected = ['ok changes', 'not ok b.test.js', 'ok unaffected', 'ok typed', 'not ok e.test.js', 'not ok f.test.js'];
  deepEqual([code, ...outcomes(stdout)], [1, ...expected], stdout);
  equal(/# from a child\n# by descriptor\n[^]*exitCode: 3[^]*# SyntaxError/.test(stdout), true, stdout);
});

test('a time zone stays in the file that sets it', async () => {
  const offset = (minutes) => `assert.equal(new Date(0).getTimezoneOffset(), ${minutes})`;
  const { run } = project({
    'a.test.js': testFile('in a test', `process.env.TZ = 'Asia/Tokyo'; ${offset(-540)}`),
    'b.test.js': `require('./zone.js'); ${testFile('in a module', offset(300))}`,
    'c.test.js': testFile('unchanged', offset(0)),
    'zone.js': `process.env.TZ = 'America/New_York'`,
  });
  const { stdout } = await run([...TAP, '--test-concurrency=1'], { TZ: 'UTC' });
  deepEqual(outcomes(stdout), ['ok in a test', 'ok in a module', 'ok unchanged']);
});

test('snapshots are written, and then compared', async () => {
  const body = (value) => testFile('a `name`', `t.assert.snapshot(${value}); t.assert.snapshot('\\\\ \${x}', { serializers: [String] })`);
  const { run, write, cwd } = project({ 'a.test.js': body('{ n: 1 }') });
  equal((await run(['--test'])).code, 1);
  equal((await run(['--test', '--test-update-snapshots'])).code, 0);
  const saved = 'exports[`a \\`name\\` 1`] = `\n{\n  "n": 1\n}\n`;\n\nexports[`a \\`name\\` 2`] = `\n\\\\ \\${x}\n`;\n';
  equal(readFileSync(join(cwd, 'a.test.js.snapshot'), 'utf8'), saved);
  equal((await run(['--test'])).code, 0);
  write('a.test.js', body('{ n: 2 }'));
  equal((await run(['--test'])).code, 1);
});

test('several reporters, a global setup and a forced exit', async () => {
  const { run, cwd } = project({
    'a.test.js': testFile('<a> & "b"', 'assert.equal(process.env.SET_UP, "1"); setInterval(() => {}, 1000)'),
    'names.mjs': `export default async function* (events) {
      for await (const { type, data } of events) if (type === 'test:pass') yield data.name + '\\n';
    }`,
    'setup.mjs': `export const globalSetup = () => { process.env.SET_UP = '1' }, globalTeardown = () => console.error('down');`,
  });
  const reporters = [['./names.mjs', 'stdout'], ['junit', 'out.xml']];
  const options = reporters.flatMap(([name, to]) => [`--test-reporter=${name}`, `--test-reporter-destination=${to}`]);
  const outcome = await run(['--test', '--test-force-exit', '--test-global-setup=setup.mjs', ...options]);
  deepEqual(outcome, { code: 0, stdout: '<a> & "b"\n', stderr: 'down\n' });
  equal(/<testcase name="&lt;a(>|&gt;) &amp; &quot;b&quot;"/.test(readFileSync(join(cwd, 'out.xml'), 'utf8')), true);
});
