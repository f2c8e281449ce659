// `zlib.constants` and `zlib.codes`, for zlib and Brotli.

/** @type {(prefix: string, names: string, first?: number) => Record<string, number>} */
const counted = (prefix, names, first = 0) =>
  Object.fromEntries(names.split(' ').map((name, index) => [prefix + name, first + index]));

const statuses = counted(
  'Z_',
  'VERSION_ERROR BUF_ERROR MEM_ERROR DATA_ERROR STREAM_ERROR ERRNO OK STREAM_END NEED_DICT',
  -6,
);

/** @type {Readonly<Record<string, number>>} */
const constants = Object.freeze({
  ...statuses,
  ...counted('Z_', 'NO_FLUSH PARTIAL_FLUSH SYNC_FLUSH FULL_FLUSH FINISH BLOCK'),
  ...counted('Z_', 'DEFAULT_STRATEGY FILTERED HUFFMAN_ONLY RLE FIXED'),
  ...counted('', 'DEFLATE INFLATE GZIP GUNZIP DEFLATERAW INFLATERAW UNZIP BROTLI_DECODE BROTLI_ENCODE', 1),
  Z_DEFAULT_COMPRESSION: -1,
  Z_NO_COMPRESSION: 0,
  Z_BEST_SPEED: 1,
  Z_BEST_COMPRESSION: 9,
  Z_MIN_LEVEL: -1,
  Z_MAX_LEVEL: 9,
  Z_DEFAULT_LEVEL: -1,
  Z_MIN_WINDOWBITS: 8,
  Z_MAX_WINDOWBITS: 15,
  Z_DEFAULT_WINDOWBITS: 15,
  Z_MIN_MEMLEVEL: 1,
  Z_MAX_MEMLEVEL: 9,
  Z_DEFAULT_MEMLEVEL: 8,
  Z_MIN_CHUNK: 64,
  Z_MAX_CHUNK: Infinity,
  Z_DEFAULT_CHUNK: 16384,

  ...counted('BROTLI_OPERATION_', 'PROCESS FLUSH FINISH EMIT_METADATA'),
  ...counted('BROTLI_MODE_', 'GENERIC TEXT FONT'),
  ...counted(
    'BROTLI_PARAM_',
    'MODE QUALITY LGWIN LGBLOCK DISABLE_LITERAL_CONTEXT_MODELING SIZE_HINT LARGE_WINDOW NPOSTFIX NDIRECT',
  ),
  ...counted('BROTLI_DECODER_PARAM_', 'DISABLE_RING_BUFFER_REALLOCATION LARGE_WINDOW'),
  BROTLI_DEFAULT_MODE: 0,
  BROTLI_MIN_QUALITY: 0,
  BROTLI_MAX_QUALITY: 11,
  BROTLI_DEFAULT_QUALITY: 11,
  BROTLI_MIN_WINDOW_BITS: 10,
  BROTLI_MAX_WINDOW_BITS: 24,
  BROTLI_LARGE_MAX_WINDOW_BITS: 30,
  BROTLI_DEFAULT_WINDOW: 22,
  BROTLI_MIN_INPUT_BLOCK_BITS: 16,
  BROTLI_MAX_INPUT_BLOCK_BITS: 24,
});

/** zlib's statuses, from name to number and from number to name. */
const codes = Object.freeze({
  ...statuses,
  ...Object.fromEntries(Object.entries(statuses).map(([name, number]) => [number, name])),
});

module.exports = { codes, constants };
