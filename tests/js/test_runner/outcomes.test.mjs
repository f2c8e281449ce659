import { join } from 'node:path';
import { run } from 'node:test';
import { dot, junit, spec, tap } from 'node:test/reporters';
import { deepEqual, equal, test, throws } from '../harness.mjs';
import { outcomes, project } from './project.mjs';

const fixture = (name) => join(import.meta.dirname, 'fixtures', name);
const runFile = (name, options) => run({ files: [fixture(name)], ...options });
const direct = (...args) => project({}).run(['--test-reporter=tap', ...args]);

async function results(stream) {
  const ended = (await stream.toArray()).filter(({ type }) => type === 'test:pass' || type === 'test:fail');
  return ended.map(({ data }) => `${' '.repeat(data.nesting)}${data.name}: ${data.details.error?.failureType ?? 'ok'}`);
}

test('each way of ending has its outcome, reported in the order of declaration', async () => {
  deepEqual((await results(runFile('outcomes.mjs'))).filter((line) => !line.startsWith('aborted')), [
    'passes: ok',
    'throws: testCodeFailure',
    'rejects: testCodeFailure',
    'throws a string: testCodeFailure',
    'calls back: ok',
    'calls back with an error: testCodeFailure',
    'calls back and returns a promise: callbackAndPromisePresent',
    'skipped: ok',
    'skips itself: ok',
    'to do: testCodeFailure',
    'expected to fail: ok',
    'expected to fail, but passes: expectedFailure',
    'times out: testTimeoutFailure',
    'throws later: uncaughtException',
    'leaves a rejection: unhandledRejection',
    'misses its plan: testCodeFailure',
    'waits for its plan: ok',
    ' not awaited: ok',
    ' failing child: testCodeFailure',
    'parent: subtestsFailed',
    ' left running: cancelledByParent',
    'parent that throws: testCodeFailure',
    ' named: ok',
    '  slow: ok',
    '  quick: ok',
    ' inner: ok',
    ' skipped suite: ok',
    'suite: ok',
    ' never runs: cancelledByParent',
    'broken suite: testCodeFailure',
  ]);
});

test('an event says where its test is, and carries the error', async () => {
  const events = await runFile('outcomes.mjs').toArray();
  const { data } = events.find(({ type, data }) => type === 'test:fail' && data.name === 'rejects');
  deepEqual([data.file, data.line, data.column, data.testNumber], [fixture('outcomes.mjs'), 7, 1, 3]);
  const { code, cause } = data.details.error;
  deepEqual([code, cause.code, cause.actual, cause.expected], ['ERR_TEST_FAILURE', 'ERR_ASSERTION', { a: [1] }, { a: [2] }]);
  const types = events.filter((event) => event.data.name === 'passes').map(({ type }) => type);
  deepEqual(types, ['test:enqueue', 'test:dequeue', 'test:complete', 'test:start', 'test:pass']);
  const { success, counts } = events.at(-1).data;
  deepEqual([success, counts.tests, counts.suites, counts.passed, counts.skipped, counts.todo], [false, 27, 4, 8, 2, 1]);
});

test('hooks run in order, and their failures fail the tests', async () => {
  const { stdout, code } = await direct(fixture('hooks.mjs'));
  equal(code, 1);
  deepEqual(/^# (before <root>.*)/m.exec(stdout)[1].split(', ').slice(0, 12), [
    'before <root>', 'before suite',
    'outer beforeEach one', 'beforeEach one', 'afterEach one true', 'outer afterEach one', 'after one',
    'outer beforeEach two', 'beforeEach two', 'afterEach two false', 'outer afterEach two',
    'after suite',
  ]);
  deepEqual((await results(runFile('hooks.mjs'))).slice(4), [
    ' is cancelled: cancelledByParent', 'failing before: hookFailed',
    ' fails: hookFailed', 'failing afterEach: subtestsFailed',
    ' fails too: hookFailed', 'slow beforeEach: subtestsFailed',
  ]);
});

test('only and name patterns choose tests', async () => {
  const chosen = [' child: ok', 'chosen: ok', '  deep: ok', ' inner: ok', 'outer: ok', ' member: ok', 'whole: ok'];
  deepEqual(await results(runFile('only.mjs', { only: true })), chosen);
  equal(outcomes((await direct(fixture('only.mjs'))).stdout).length, chosen.length);
  equal((await results(runFile('only.mjs'))).length, 10);
  const named = runFile('only.mjs', { testNamePatterns: ['/^OUTER/i'], testSkipPatterns: /deep|inner/ });
  deepEqual(await results(named), [' sibling: ok', 'outer: ok']);
});

test('activity after a test has ended fails the run', async () => {
  const { stdout, code } = await direct(fixture('late.mjs'));
  deepEqual([code, ...outcomes(stdout)], [1, 'ok ends early', 'not ok too late']);
  equal(/Test "ends early" at .*late.mjs:3:1 generated asynchronous activity.*"Error: afterwards"/.test(stdout), true);
});

test('the reporters are streams and generators', async () => {
  const report = async (reporter) => (await runFile('only.mjs', { only: true }).compose(reporter).toArray()).join('');
  equal(await report(dot), '.......\n');
  deepEqual(outcomes(await report(tap)).slice(0, 2), ['    ok child', 'ok chosen']);
  equal((await report(new spec())).replace(/ \(.*ms\)/g, '').split('ℹ')[0].endsWith('▶ whole\n  ✔ member\n✔ whole\n'), true);
  equal(/<testsuite name="whole" [^>]*tests="1" failures="0"[^>]*>\s*<testcase name="member"/.test(await report(junit)), true);
});

test('bad arguments', () => {
  throws(() => run({ files: 'a' }), { code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => run({ shard: { index: 3, total: 2 } }), { code: 'ERR_OUT_OF_RANGE' });
  throws(() => run({ testNamePatterns: ['('] }), { code: 'ERR_INVALID_ARG_VALUE' });
  throws(() => run({ watch: true, forceExit: true }), { code: 'ERR_INVALID_ARG_VALUE' });
});
