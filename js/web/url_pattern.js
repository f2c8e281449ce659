// URLPattern, from urlpattern-polyfill.

const { inspectMembers } = require('internal/inspect/members');
const { defineInterface } = require('internal/webidl');
const { URLPattern } = require('vendor/urlpattern-polyfill/dist/urlpattern.cjs');

defineInterface(URLPattern);
inspectMembers(URLPattern, ['protocol', 'username', 'password', 'hostname', 'port', 'pathname', 'search', 'hash', 'hasRegExpGroups']);

module.exports = { URLPattern };
