// node:_http_client: an old name for part of node:http, which packages still require.

const { ClientRequest } = require('internal/http/request');

module.exports = { ClientRequest };
