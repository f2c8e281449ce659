import { Buffer } from 'node:buffer';
import { deepEqual, equal, test, throws } from '../harness.mjs';

const of = (text) => Buffer.from(text);

test('ways to make a Buffer', () => {
  const cases = [
    [Buffer.from([1, 258, '3']), [1, 2, 3]],
    [Buffer.from(new Uint16Array([1, 258])), [1, 2]],
    [Buffer.from({ length: 1, 0: 7 }), [7]],
    [Buffer.from(JSON.parse(JSON.stringify(of('a')))), [0x61]],
    [Buffer.from({ [Symbol.toPrimitive]: () => 'ff' }, 'hex'), [0xff]],
    [Buffer.from(new Uint8Array([1, 2, 3]).buffer, 1, 1), [2]],
    [Buffer.copyBytesFrom(new Uint16Array([1, 258, 3]), 1, 1), [2, 1]],
    [Buffer.alloc(3, 'é'), [0xc3, 0xa9, 0xc3]],
    [Buffer.concat([Buffer.of(1), new Uint8Array([2, 3])]), [1, 2, 3]],
    [Buffer.concat([Buffer.of(1, 2), Buffer.of(3)], 1), [1]],
    [Buffer.concat([Buffer.of(1)], 3), [1, 0, 0]],
    [Buffer.of(1, 2).map((byte) => byte * 2), [2, 4]],
  ];
  for (const [buffer, bytes] of cases) deepEqual([Buffer.isBuffer(buffer), ...buffer], [true, ...bytes]);
});

test('bad sizes and arguments throw', () => {
  const cases = [
    [() => Buffer.alloc(-1), { code: 'ERR_OUT_OF_RANGE' }],
    [() => Buffer.allocUnsafe(NaN), { code: 'ERR_OUT_OF_RANGE' }],
    [() => Buffer.allocUnsafe('1'), { code: 'ERR_INVALID_ARG_TYPE' }],
    [() => Buffer.allocUnsafe(1, 3), { code: 'ERR_INVALID_ARG_VALUE' }],
    [() => Buffer.from(1), { code: 'ERR_INVALID_ARG_TYPE' }],
    [() => Buffer.from(new ArrayBuffer(1), 0, 2), { code: 'ERR_BUFFER_OUT_OF_BOUNDS' }],
    [() => Buffer.concat(['a']), { code: 'ERR_INVALID_ARG_TYPE' }],
    [() => Buffer.alloc(1, 'zz', 'hex'), { code: 'ERR_INVALID_ARG_VALUE' }],
    [() => of('abc').swap16(), { code: 'ERR_INVALID_BUFFER_SIZE' }],
    [() => of('a').copy(of('b'), -1), { code: 'ERR_OUT_OF_RANGE' }],
    [() => of('a').indexOf({}), { code: 'ERR_INVALID_ARG_TYPE' }],
  ];
  for (const [body, expected] of cases) throws(body, expected);
});

test('pooled Buffers do not overlap, and their pool cannot be transferred away', () => {
  const buffers = Array.from({ length: 3000 }, (_, index) => Buffer.allocUnsafe(index % 99).fill(index));
  equal(buffers.every((buffer, index) => buffer.every((byte) => byte === index % 256)), true);
  const pooled = of('kept');
  throws(() => structuredClone(pooled, { transfer: [pooled.buffer] }), { name: 'DataCloneError' });
  throws(() => pooled.buffer.transfer(), { name: 'TypeError' });
  equal(pooled.toString(), 'kept');
});

test('a slice shares memory', () => {
  const buffer = of('abcd');
  buffer.slice(-3, -1).fill('x');
  equal(buffer.toString(), 'axxd');
});

test('a Buffer whose memory has gone is empty', () => {
  const memory = new ArrayBuffer(64, { maxByteLength: 64 });
  const buffer = Buffer.from(memory);
  memory.resize(2);
  equal(buffer.toString('hex', 0, 60), '0000');
  memory.transfer();
  deepEqual([buffer.toString(), buffer.write('a'), buffer.indexOf(0), of('a').copy(buffer)], ['', 0, -1, 0]);
});

test('changes in place', () => {
  const cases = [
    [(buffer) => buffer.copy(buffer, 2, 0, 5), 'ababcdeh'],
    [(buffer) => of('XYZ').copy(buffer, 6), 'abcdefXY'],
    [(buffer) => buffer.fill('xyz', 1), 'axyzxyzx'],
    [(buffer) => buffer.fill('2d', 1, 3, 'hex'), 'a--defgh'],
    [(buffer) => buffer.fill(0x12e, 7), 'abcdefg.'],
    [(buffer) => buffer.fill(buffer.subarray(1, 3)), 'bcbcbcbc'],
    [(buffer) => buffer.swap16(), 'badcfehg'],
    [(buffer) => buffer.swap32(), 'dcbahgfe'],
    [(buffer) => buffer.swap64(), 'hgfedcba'],
  ];
  for (const [change, expected] of cases) {
    const buffer = of('abcdefgh');
    change(buffer);
    equal(buffer.toString(), expected, `${change}`);
  }
});

test('comparing', () => {
  for (const prefix of ['', '-'.repeat(100)]) {
    for (const [left, right, order] of [['a', 'a', 0], ['a', 'b', -1], ['ab', 'a', 1], ['é', 'zz', 1]]) {
      const [a, b] = [of(prefix + left), of(prefix + right)];
      deepEqual([Buffer.compare(a, b), a.compare(b), a.equals(b)], [order, order, order === 0]);
    }
  }
  equal(of('xab').compare(of('abz'), 0, 2, 1), 0);
});

test('searching from both ends', () => {
  const cases = [
    [['bc'], 1, 4],
    [['bc', 2], 4, 1],
    [['bc', -2], 4, 4],
    [['bc', -99], 1, -1],
    [['bc', 99], -1, 4],
    [['bc', undefined, 5], 1, 1],
    [[0x163], 2, 5],
    [[of('ca')], 2, 2],
    [['6361', 'hex'], 2, 2],
    [[''], 0, 6],
    [['\u6362', 'utf16le'], 4, 4],
    [['x'], -1, -1],
  ];
  const buffer = of('abcabc');
  for (const [args, first, last] of cases) {
    deepEqual([buffer.indexOf(...args), buffer.lastIndexOf(...args), buffer.includes(...args)], [first, last, first >= 0], `${args}`);
  }
});

test('inspecting', () => {
  const inspect = (buffer) => buffer[Symbol.for('nodejs.util.inspect.custom')](2, {});
  equal(inspect(of('ab')), '<Buffer 61 62>');
  equal(inspect(Buffer.alloc(52)), `<Buffer ${'00 '.repeat(50)}... 2 more bytes>`);
  equal(inspect(Object.assign(of('a'), { tag: 1 })), '<Buffer 61, tag: 1>');
});
