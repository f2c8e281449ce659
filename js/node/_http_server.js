// node:_http_server: an old name for part of node:http, which packages still require.

const { ServerResponse } = require('internal/http/response');
const { Server, connectionListener, deadlineTimer } = require('internal/http/server');
const { STATUS_CODES } = require('internal/http/status');

module.exports = {
  STATUS_CODES,
  Server,
  ServerResponse,
  _connectionListener: connectionListener,
  kConnectionsCheckingInterval: deadlineTimer,
};
