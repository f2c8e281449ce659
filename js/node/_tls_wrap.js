// node:_tls_wrap: an old name for part of node:tls, which packages still require.

const { Server, TLSSocket, connect, createServer } = require('node/tls');

module.exports = { Server, TLSSocket, connect, createServer };
