// `https.Server`: a `tls.Server` that treats its connections as an `http.Server` does.

const { validateObject } = require('internal/errors/validators');
const { configure, connectionListener, members } = require('internal/http/server');
const { inherit, isInstance } = require('internal/language/inherit');
const { whenDenied } = require('internal/net/server');
const { Server: TlsServer } = require('internal/tls/server');
const current = require('internal/worker/current');

/**
 * @this {any}
 * @param {any} [options]
 * @param {Function} [listener]
 * @returns {any}
 */
function Server(options, listener) {
  if (!isInstance(this, Server)) return Reflect.construct(Server, [options, listener]);
  if (typeof options === 'function') {
    listener = options;
    options = undefined;
  }
  options ??= {};
  validateObject(options, 'options');
  const ALPNProtocols = options.ALPNProtocols ?? (options.ALPNCallback ? undefined : ['http/1.1']);
  TlsServer.call(this, { noDelay: true, ...options, ALPNProtocols }, connectionListener);
  configure(this, options);
  if (listener) this.on('request', listener);
  this.on('tlsClientError', (/** @type {Error} */ error, /** @type {any} */ socket) =>
    this.emit('clientError', error, socket),
  );
}

const tenantMembers = {
  /**
   * Called when listening is denied. A tenant's requests have not come through this server's TLS, so giving them to the
   * server, as to an `http.Server`, would pass over its certificates and its checks of clients.
   * @param {Error} denial
   */
  [whenDenied](denial) {
    if (current.app === undefined) return;
    const message = `${denial.message}. An https server needs a port of its own: to answer the tenant's requests, use node:http`;
    Object.assign(denial, { stack: denial.stack?.replace(denial.message, () => message), message });
  },
};
inherit(Server, TlsServer, members, tenantMembers);

module.exports = { Server: /** @type {any} */ (Server) };
