// Where isoproc does more than Node.

import { parseEnv } from 'node:util';
import { deepEqual, test } from '../harness.mjs';

test('parseEnv takes any kind of line end', () => {
  for (const end of ['\n', '\r\n', '\r']) deepEqual({ ...parseEnv(['# note', 'A=1', 'B=2'].join(end)) }, { A: '1', B: '2' });
});
