// node:stream/web.

const { defineLazily } = require('internal/lazy');
const { refuse } = require('internal/unsupported');
const { classes } = require('web/streams');

module.exports = refuse({ ...classes }, 'stream/web', ['ReadableStreamTee']);
defineLazily(
  module.exports,
  {
    'web/compression': ['CompressionStream', 'DecompressionStream'],
    'web/encoding_streams': ['TextDecoderStream', 'TextEncoderStream'],
  },
  true,
);
