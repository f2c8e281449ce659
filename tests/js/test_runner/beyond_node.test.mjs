import { run } from 'node:test';
import { deepEqual, equal, test, throws } from '../harness.mjs';
import { outcomes, project, testFile } from './project.mjs';

const TAP = ['--test', '--test-reporter=tap'];

test('a file that loops, runs out of memory, aborts or never settles fails alone', async () => {
  const { run } = project({
    'a.test.js': `const { describe, it } = require('node:test');
      describe('suite', () => { it('first'); it('loops', { timeout: 10 }, () => { for (;;); }); });`,
    'b.test.js': testFile('grows', 'for (const all = []; ; ) all.push({ n: all.length })'),
    'c.test.js': testFile('aborts', 'process.abort()'),
    'd.test.js': testFile('waits', 'await new Promise(() => {})'),
    'e.test.js': testFile('changes the process', 'process["um" + "ask"](0o777)'),
    'f.test.js': testFile('passes', 'assert.equal(process.pid, Number(process.env.RUNNER))'),
    'setup.js': 'exports.globalSetup = () => { process.env.RUNNER = process.pid }',
  });
  const { stdout, code } = await run([...TAP, '--max-old-space-size=32', '--test-concurrency=6', '--test-global-setup=setup.js']);
  const failed = ['suite', 'a.test.js', 'b.test.js', 'c.test.js', 'waits', 'e.test.js'].map((name) => `not ok ${name}`);
  deepEqual([code, ...outcomes(stdout)], [1, '    ok first', ...failed, 'ok passes'], stdout);
  for (const reason of ['10ms while "loops"', 'out of memory while "grows"', 'code 134', 'still pending', 'process.umask would']) {
    equal(stdout.includes(reason), true, reason);
  }
});

test('an interruption names the files that were running', async () => {
  const { child, until, ended } = project({ 'a.test.js': 'console.log("started"); for (;;);' }).start(['--test']);
  await until(/started/);
  child.kill('SIGINT');
  const { stdout, code } = await ended;
  deepEqual([code, /Interrupted while running:\s+⚠ a.test.js/.test(stdout)], [1, true]);
});

test('watch mode runs the files that a change affects, and new files', async () => {
  const { start, write } = project({
    'a.test.js': `require('node:test')(require('./name.js'))`,
    'b.test.js': testFile('b'),
    'name.js': 'module.exports = "old"',
  });
  const { child, until, ended } = start([...TAP, '--watch']);
  const round = async () => outcomes(await until(/# duration_ms/));
  deepEqual(await round(), ['ok old', 'ok b']);
  write('name.js', 'module.exports = "new"');
  deepEqual(await round(), ['ok new']);
  write('more/c.test.js', testFile('c'));
  deepEqual(await round(), ['ok c']);
  child.kill();
  equal((await ended).code, 0);
});

test('what is missing is refused', async () => {
  throws(() => run({ coverage: true }), { code: 'ERR_UNSUPPORTED_OPERATION' });
  for (const option of ['--experimental-test-coverage', '--test-reporter=lcov', '--test-shard=1', '--test-name-pattern=(']) {
    equal((await project({}).run(['--test', option])).code, 2, option);
  }
});
