// node:_tls_common: an old name for part of node:tls, which packages still require.

const { SecureContext, createSecureContext } = require('node/tls');

module.exports = { SecureContext, createSecureContext };
