import { equal, test } from '../harness.mjs';
import { CASES, STRICTER_THAN_NODE, cleanUps, user } from './context_cases.mjs';

for (const [name, [expected, start]] of Object.entries(CASES)) {
  if (STRICTER_THAN_NODE.test(name) && !navigator.userAgent.startsWith('isoproc')) continue;
  test(`the store in a callback: ${name}`, async () => {
    const { promise, resolve, reject } = Promise.withResolvers();
    const watchdog = setTimeout(reject, 20_000, new Error('the callback was not called'));
    user.run('ada', async () => start(() => resolve(user.getStore()))).catch(reject);
    try {
      equal(await promise, expected);
    } finally {
      clearTimeout(watchdog);
      for (const cleanUp of cleanUps.splice(0).toReversed()) await cleanUp();
    }
  });
}
