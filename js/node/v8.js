// node:v8: `serialize`, `deserialize`, heap statistics and profiles. The other exports throw.

const { invalidArgType } = require('internal/errors/codes');
const { refuse } = require('internal/errors/unsupported');
const { validateString } = require('internal/errors/validators');
const { Buffer } = require('node/buffer');

const binding = internalBinding('v8');

/** @type {any[]} The index of each class is its number in Node's serialization format. */
const VIEW_TYPES = [
  Int8Array,
  Uint8Array,
  Uint8ClampedArray,
  Int16Array,
  Uint16Array,
  Int32Array,
  Uint32Array,
  Float32Array,
  Float64Array,
  DataView,
  Buffer,
  BigInt64Array,
  BigUint64Array,
  Float16Array,
];

/** @param {unknown} value */
function serialize(value) {
  return Buffer.from(binding.serialize(value, viewType).buffer);
}

/** @param {unknown} bytes */
function deserialize(bytes) {
  if (!ArrayBuffer.isView(bytes)) {
    throw invalidArgType('buffer', 'an instance of Buffer, TypedArray, or DataView', bytes);
  }
  return binding.deserialize(bytes, reviveView);
}

/** @param {ArrayBufferView} view */
function viewType(view) {
  if (view.constructor === Buffer) return VIEW_TYPES.indexOf(Buffer);
  const name = Reflect.get(Uint8Array.prototype, Symbol.toStringTag, view) ?? 'DataView';
  return VIEW_TYPES.findIndex((Type) => Type.name === name);
}

/** @type {(type: number, bytes: Uint8Array) => ArrayBufferView | undefined} */
function reviveView(type, { buffer }) {
  const Type = VIEW_TYPES[type];
  return Type === Buffer ? Buffer.from(buffer) : Type && new Type(buffer);
}

/** @param {string} content */
function isStringOneByteRepresentation(content) {
  validateString(content, 'content');
  return binding.isOneByte(content);
}

const profiles = () => require('internal/performance/profiles');

module.exports = refuse(
  {
    cachedDataVersionTag: () => binding.cachedDataVersionTag(),
    deserialize,
    getHeapCodeStatistics: () => binding.codeStatistics(),
    getHeapSnapshot: (/** @type {unknown} */ options) => profiles().getHeapSnapshot(options),
    getHeapSpaceStatistics: () => binding.spaceStatistics(),
    getHeapStatistics: () => binding.heapStatistics(),
    isStringOneByteRepresentation,
    promiseHooks: require('internal/util/promise_hooks'),
    serialize,
    setFlagsFromString: (/** @type {string} */ flags) => require('internal/process/v8_flags').setFlagsFromString(flags),
    startCpuProfile: (/** @type {unknown} */ options) => profiles().startOwnProfile('cpu', options),
    startHeapProfile: (/** @type {unknown} */ options) => profiles().startOwnProfile('heap', options),
    writeHeapSnapshot: (/** @type {unknown[]} */ ...args) => profiles().writeHeapSnapshot(...args),
    startupSnapshot: refuse({ isBuildingSnapshot: () => false }, 'v8.startupSnapshot', [
      'addDeserializeCallback',
      'addSerializeCallback',
      'setDeserializeMainFunction',
    ]),
  },
  'v8',
  [
    'DefaultDeserializer',
    'DefaultSerializer',
    'Deserializer',
    'GCProfiler',
    'Serializer',
    'getCppHeapStatistics',
    'queryObjects',
    'setHeapProfileNearHeapLimit',
    'setHeapSnapshotNearHeapLimit',
    'stopCoverage',
    'takeCoverage',
  ],
);
