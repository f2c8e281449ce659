// This has a file of its own, since the pool must be bounded before the first task.

import { go } from 'isoproc';
import { equal, test } from '../harness.mjs';

go.configure({ maxIsolates: 1, resourceLimits: { maxOldGenerationSizeMb: 64 } });

test('an isolate drops the old versions of a table that keeps changing', async () => {
  const rows = Array.from({ length: 10_000 }, (_, id) => ({ id, name: `row ${id}` }));
  for (let version = 0; version < 50; version++) {
    rows[0].id = version;
    // The second task to find a table unchanged makes the isolate keep it.
    for (let repeat = 0; repeat < 2; repeat++) equal(await go(() => rows[0].id), version);
  }
});
