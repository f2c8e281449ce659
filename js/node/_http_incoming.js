// node:_http_incoming: an old name for part of node:http, which packages still require.

const { IncomingMessage } = require('internal/http/incoming');

module.exports = { IncomingMessage };
