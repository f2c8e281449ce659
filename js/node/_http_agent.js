// node:_http_agent: an old name for part of node:http, which packages still require.

const { Agent, globalAgent } = require('node/http');

module.exports = { Agent, globalAgent };
