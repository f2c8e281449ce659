// node:_http_outgoing: an old name for part of node:http, which packages still require.

const { OutgoingMessage } = require('internal/http/outgoing');
const { validateHeaderName, validateHeaderValue } = require('internal/http/syntax');

module.exports = { OutgoingMessage, validateHeaderName, validateHeaderValue };
