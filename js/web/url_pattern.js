// URLPattern, from urlpattern-polyfill.

const { markAsUncloneable } = require('internal/messaging/clone');
const { inspectMembers } = require('internal/inspect/members');
const { defineInterface } = require('internal/webidl/common');
const polyfill = require('vendor/urlpattern-polyfill/dist/urlpattern.cjs');

const URLPattern = new Proxy(polyfill.URLPattern, {
  construct(Class, args, Target) {
    const pattern = Reflect.construct(Class, args, Target);
    markAsUncloneable(pattern);
    return pattern;
  },
});
URLPattern.prototype.constructor = URLPattern;

defineInterface(URLPattern);
inspectMembers(URLPattern, [
  'protocol',
  'username',
  'password',
  'hostname',
  'port',
  'pathname',
  'search',
  'hash',
  'hasRegExpGroups',
]);

module.exports = { URLPattern };
