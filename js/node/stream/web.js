// node:stream/web.

const { defineLazily } = require('internal/lazy');
const { refuse } = require('internal/unsupported');
const { isDisturbed: _isDisturbed, isReadableStream: _isReadableStream, ...classes } = require('web/streams');

module.exports = refuse(classes, 'stream/web', ['ReadableStreamTee']);
defineLazily(
  classes,
  {
    'web/compression': ['CompressionStream', 'DecompressionStream'],
    'web/encoding_streams': ['TextDecoderStream', 'TextEncoderStream'],
  },
  true,
);
