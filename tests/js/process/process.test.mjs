import { deepEqual, equal, test, throws } from '../harness.mjs';

test('argv names the program and the script', () => {
  deepEqual(process.argv, [process.execPath, import.meta.filename]);
});

test('env holds strings', () => {
  Object.assign(process.env, { TEST_NUMBER: 1, TEST_NOTHING: undefined });
  deepEqual([process.env.TEST_NUMBER, { ...process.env }.TEST_NOTHING], ['1', 'undefined']);
  delete process.env.TEST_NUMBER;
  equal('TEST_NUMBER' in process.env, false);
});

test('memoryUsage follows the heap', () => {
  const before = process.memoryUsage().heapUsed;
  const kept = Array.from({ length: 2 ** 21 }, () => 0.5);
  const { heapUsed, heapTotal, rss } = process.memoryUsage();
  deepEqual([heapUsed - before > kept.length * 4, heapTotal >= heapUsed, rss > heapUsed], [true, true, true]);
});

test('the clocks move with timers', async () => {
  const [now, time] = [performance.now(), process.hrtime.bigint()];
  await new Promise((resolve) => setTimeout(resolve, 10));
  deepEqual([performance.now() - now > 8, process.hrtime.bigint() - time > 8e6], [true, true]);
});

test('a warning is an event', async () => {
  process.emitWarning('careful', { type: 'TestWarning', code: 'TEST' });
  const { name, code, message } = await new Promise((resolve) => process.once('warning', resolve));
  deepEqual([name, code, message], ['TestWarning', 'TEST', 'careful']);
});

test('bad arguments throw', () => {
  const cases = [
    [() => process.exit('soon'), 'ERR_INVALID_ARG_TYPE'],
    [() => process.exit(1.5), 'ERR_OUT_OF_RANGE'],
    [() => process.nextTick(), 'ERR_INVALID_ARG_TYPE'],
    [() => process.chdir('/no/such/directory'), 'ENOENT'],
    [() => process.stdout.write(1), 'ERR_INVALID_ARG_TYPE'],
    [() => setTimeout('code'), 'ERR_INVALID_ARG_TYPE'],
    [() => setImmediate(), 'ERR_INVALID_ARG_TYPE'],
    [() => queueMicrotask({}), 'ERR_INVALID_ARG_TYPE'],
  ];
  for (const [body, code] of cases) throws(body, { code });
});
