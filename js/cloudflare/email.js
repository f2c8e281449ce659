// `cloudflare:email`: a stand-in, so that a Worker that imports the module can load. No mail is sent.

const { refuse } = require('internal/errors/unsupported');

module.exports = refuse({}, 'cloudflare:email', ['EmailMessage']);
