import { Buffer } from 'node:buffer';
import { equal, test, throws } from '../harness.mjs';

test('each type has the right bytes in both orders', () => {
  const cases = [
    ['UInt16', 0xfe01, 'fe01'],
    ['Int16', -2, 'fffe'],
    ['Uint32', 0xfe010203, 'fe010203'],
    ['Int32', -0x1020304, 'fefdfcfc'],
    ['UInt', 0xfe0102030405, 'fe0102030405'],
    ['Int', -0x100000001, 'feffffffff'],
    ['Int', -1, 'ffffff'],
    ['Float', -1.5, 'bfc00000'],
    ['Double', 0.1, '3fb999999999999a'],
    ['BigUInt64', 2n ** 64n - 2n, 'fffffffffffffffe'],
    ['BigInt64', -(2n ** 63n), '8000000000000000'],
  ];
  for (const [type, value, bigEndian] of cases) {
    const width = bigEndian.length / 2;
    for (const [order, hex] of [['BE', bigEndian], ['LE', bigEndian.match(/../g).toReversed().join('')]]) {
      const buffer = Buffer.alloc(width + 2);
      equal(buffer[`write${type}${order}`](value, 1, width), width + 1, type);
      equal(buffer.toString('hex'), `00${hex}00`, type + order);
      equal(buffer[`read${type}${order}`](1, width), value, type + order);
    }
  }
});

test('a byte', () => {
  const buffer = Buffer.alloc(1);
  equal(buffer.writeInt8(-128), 1);
  equal(buffer.readInt8(), -128);
  equal(buffer.readUInt8(), 128);
});

test('values and offsets are checked', () => {
  const buffer = Buffer.alloc(6);
  const cases = [
    [() => buffer.readUInt32LE(3), { code: 'ERR_OUT_OF_RANGE', message: />= 0 and <= 2\. Received 3/ }],
    [() => buffer.readUInt8(0.5), { code: 'ERR_OUT_OF_RANGE', message: /an integer/ }],
    [() => buffer.readUInt8('0'), { code: 'ERR_INVALID_ARG_TYPE' }],
    [() => buffer.readDoubleBE(), { code: 'ERR_BUFFER_OUT_OF_BOUNDS' }],
    [() => buffer.readIntBE(0, 7), { code: 'ERR_OUT_OF_RANGE', message: /byteLength/ }],
    [() => buffer.writeUInt8(256), { code: 'ERR_OUT_OF_RANGE' }],
    [() => buffer.writeIntLE(2 ** 47, 0, 6), { message: />= -\(2 \*\* 47\) and < 2 \*\* 47/ }],
    [() => Buffer.alloc(8).writeBigUInt64LE(-1n), { code: 'ERR_OUT_OF_RANGE' }],
  ];
  for (const [body, expected] of cases) throws(body, expected);
});
