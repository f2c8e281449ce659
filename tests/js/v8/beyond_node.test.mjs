// Where isoproc differs from Node on purpose.

import v8 from 'node:v8';
import { test, throws } from '../harness.mjs';

test('a Blob cannot be written', () => {
  throws(() => v8.serialize(new Blob(['a'])), { message: /could not be cloned/ });
});
