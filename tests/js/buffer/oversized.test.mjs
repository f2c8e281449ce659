import { Buffer } from 'node:buffer';
import { equal, test, throws } from '../harness.mjs';

test('an allocation that fails throws, and the isolate lives on', async () => {
  for (const allocate of [Buffer.alloc, Buffer.allocUnsafe, (size) => new ArrayBuffer(size)]) {
    throws(() => allocate(2 ** 52), { name: 'RangeError' });
  }
  await new Promise((resolve) => setTimeout(resolve));
  equal(Buffer.from('alive').toString(), 'alive');
});
