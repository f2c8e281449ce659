// `cloudflare:email`. No mail is sent, but a Worker that imports this can load.

const { refuse } = require('internal/errors/unsupported');

module.exports = refuse({}, 'cloudflare:email', ['EmailMessage']);
