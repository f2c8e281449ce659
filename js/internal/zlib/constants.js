// `zlib.constants` and `zlib.codes`, for zlib, Brotli and Zstandard.

/** @type {(prefix: string, names: string, first?: number, step?: number) => Record<string, number>} */
const counted = (prefix, names, first = 0, step = 1) =>
  Object.fromEntries(names.split(' ').map((name, index) => [prefix + name, first + index * step]));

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
  ...counted('ZSTD_', 'COMPRESS DECOMPRESS', 10),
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

  ...counted('ZSTD_e_', 'continue flush end'),
  ...counted('ZSTD_', 'fast dfast greedy lazy lazy2 btlazy2 btopt btultra btultra2', 1),
  ...counted('ZSTD_c_', 'compressionLevel windowLog hashLog chainLog searchLog minMatch targetLength strategy', 100),
  ...counted('ZSTD_c_', 'enableLongDistanceMatching ldmHashLog ldmMinMatch ldmBucketSizeLog ldmHashRateLog', 160),
  ...counted('ZSTD_c_', 'contentSizeFlag checksumFlag dictIDFlag', 200),
  ...counted('ZSTD_c_', 'nbWorkers jobSize overlapLog', 400),
  ZSTD_d_windowLogMax: 100,
  ZSTD_CLEVEL_DEFAULT: 3,
  ...counted('ZSTD_error_', 'no_error GENERIC'),
  ...counted('ZSTD_error_', 'prefix_unknown version_unsupported frameParameter_unsupported', 10, 2),
  ZSTD_error_frameParameter_windowTooLarge: 16,
  ...counted('ZSTD_error_', 'corruption_detected checksum_wrong literals_headerWrong', 20, 2),
  ...counted('ZSTD_error_', 'dictionary_corrupted dictionary_wrong dictionaryCreation_failed', 30, 2),
  ...counted('ZSTD_error_', 'parameter_unsupported parameter_combination_unsupported parameter_outOfBound', 40),
  ...counted('ZSTD_error_', 'tableLog_tooLarge maxSymbolValue_tooLarge maxSymbolValue_tooSmall', 44, 2),
  ZSTD_error_stabilityCondition_notRespected: 50,
  ...counted('ZSTD_error_', 'stage_wrong init_missing memory_allocation workSpace_tooSmall', 60, 2),
  ...counted('ZSTD_error_', 'dstSize_tooSmall srcSize_wrong dstBuffer_null', 70, 2),
  ...counted('ZSTD_error_', 'noForwardProgress_destFull noForwardProgress_inputEmpty', 80, 2),
});

/** zlib's statuses, from name to number and from number to name. */
const codes = Object.freeze({
  ...statuses,
  ...Object.fromEntries(Object.entries(statuses).map(([name, number]) => [number, name])),
});

module.exports = { codes, constants };
