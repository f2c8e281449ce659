// node:https: node:http over node:tls.

const { GLOBAL_OPTIONS } = require('internal/http/agent');
const { ClientRequest, requestArguments } = require('internal/http/request');
const { Agent } = require('internal/http/secure_agent');
const { defineLazily } = require('internal/language/lazy');

/** @param {...unknown} args */
function request(...args) {
  const { options, callback } = requestArguments(args);
  return new ClientRequest({ ...options, _defaultAgent: module.exports.globalAgent }, callback);
}

module.exports = {
  Agent,
  globalAgent: new Agent(GLOBAL_OPTIONS),
  request,
  /** @param {...unknown} args */
  get: (...args) => request(...args).end(),

  /** @type {(options?: object, listener?: Function) => unknown} */
  createServer: (options, listener) => new (require('internal/http/secure_server').Server)(options, listener),
};
defineLazily(module.exports, { 'internal/http/secure_server': ['Server'] }, true);
