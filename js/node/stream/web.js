// node:stream/web: the web stream classes, which are also globals.

const { defineLazily } = require('internal/language/lazy');
const { refuse } = require('internal/errors/unsupported');
const classes = require('web/streams');

module.exports = refuse({ ...classes }, 'stream/web', ['ReadableStreamTee']);
defineLazily(
  module.exports,
  {
    'web/compression': ['CompressionStream', 'DecompressionStream'],
    'web/encoding_streams': ['TextDecoderStream', 'TextEncoderStream'],
  },
  true,
);
