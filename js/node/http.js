// node:http: an HTTP/1.1 server and client on the sockets of node:net.

const { Agent, globalAgents } = require('internal/http/agent');
const { IncomingMessage } = require('internal/http/incoming');
const { OutgoingMessage } = require('internal/http/outgoing');
const { ClientRequest } = require('internal/http/request');
const { ServerResponse } = require('internal/http/response');
const { Server, connectionListener } = require('internal/http/server');
const { STATUS_CODES } = require('internal/http/status');
const { MAX_HEADER_SIZE, METHODS, validateHeaderName, validateHeaderValue } = require('internal/http/syntax');
const { defineLazily } = require('internal/language/lazy');
const { refuse } = require('internal/errors/unsupported');
const { validateInteger } = require('internal/errors/validators');

module.exports = {
  Agent,
  ClientRequest,
  IncomingMessage,
  METHODS,
  OutgoingMessage,
  STATUS_CODES,
  Server,
  ServerResponse,
  _connectionListener: connectionListener,
  maxHeaderSize: MAX_HEADER_SIZE,
  validateHeaderName,
  validateHeaderValue,

  /** @type {(options?: object, listener?: Function) => unknown} */
  createServer: (options, listener) => new Server(options, listener),

  /** @type {(url: unknown, options?: unknown, callback?: Function) => unknown} */
  request: (url, options, callback) => new ClientRequest(url, options, callback),

  /** @type {(url: unknown, options?: unknown, callback?: Function) => unknown} */
  get: (url, options, callback) => new ClientRequest(url, options, callback).end(),

  /**
   * Only validates its argument: isoproc keeps no idle parsers, which is within any limit.
   * @param {number} max
   */
  setMaxIdleHTTPParsers(max) {
    validateInteger(max, 'max', 1);
  },

  get globalAgent() {
    return globalAgents.http;
  },
  set globalAgent(agent) {
    globalAgents.http = agent;
  },
};
defineLazily(module.exports, { 'web/event': ['CloseEvent', 'MessageEvent'], 'web/websocket': ['WebSocket'] }, true);
refuse(module.exports, 'http', ['setGlobalProxyFromEnv']);
