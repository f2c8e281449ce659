// node:_http_common: an old name for part of node:http, which packages still require.

const { refuse } = require('internal/errors/unsupported');
const { HAS_CHUNKED, HAS_CONTINUE, METHODS, NOT_FIELD_TEXT, TOKEN } = require('internal/http/syntax');

module.exports = {
  CRLF: '\r\n',
  chunkExpression: HAS_CHUNKED,
  continueExpression: HAS_CONTINUE,
  methods: METHODS,
  /** @param {string} text */
  _checkIsHttpToken: (text) => TOKEN.test(text),
  /** @param {string} text */
  _checkInvalidHeaderChar: (text) => NOT_FIELD_TEXT.test(text),
};
refuse(module.exports, 'node:_http_common', ['HTTPParser', 'freeParser']);
