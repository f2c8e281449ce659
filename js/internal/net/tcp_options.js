// The methods of a `net.Socket` that set the options of its TCP connection.

const { invalidArgType } = require('internal/errors/codes');
const { validateInteger } = require('internal/errors/validators');
const { link } = require('internal/net/link');

/** The most seconds between keep-alive probes that Linux accepts. */
const MAX_PROBE_DELAY = 32_767;

/** @type {(socket: any, options: Record<string, any>) => void} */
function applySocketOptions(socket, { noDelay, keepAlive, keepAliveInitialDelay, typeOfService }) {
  if (typeOfService !== undefined) socket.setTypeOfService(typeOfService);
  if (noDelay) socket.setNoDelay(true);
  if (keepAlive) socket.setKeepAlive(true, keepAliveInitialDelay);
}

/** @type {ThisType<any> & Record<string, unknown>} */
const optionMembers = {
  setNoDelay(enable = true) {
    this[link].setOption('noDelay', enable ? 1 : 0);
    return this;
  },

  /** @type {(enable?: any, initialDelay?: number, interval?: number, count?: number) => unknown} */
  setKeepAlive(enable, initialDelay, interval, count) {
    if (typeof enable === 'object' && enable !== null) ({ enable, initialDelay, interval, count } = enable);
    const seconds = (/** @type {any} */ milliseconds) => Math.min(Math.trunc(milliseconds / 1000), MAX_PROBE_DELAY);
    this[link].setOption('keepAlive', enable ? 1 : 0);
    const settings = {
      keepAliveDelay: seconds(initialDelay),
      keepAliveInterval: seconds(interval ?? 1000),
      keepAliveCount: count ?? 10,
    };
    for (const [name, value] of Object.entries(settings)) if (enable && value > 0) this[link].setOption(name, value);
    return this;
  },

  /** @param {number} value */
  setTypeOfService(value) {
    if (Number.isNaN(value)) throw invalidArgType('tos', 'of type number', value);
    validateInteger(value, 'tos', 0, 255);
    this[link].setOption('typeOfService', value);
    return this;
  },

  getTypeOfService() {
    return this[link].getOption('typeOfService');
  },
};

module.exports = { applySocketOptions, optionMembers };
