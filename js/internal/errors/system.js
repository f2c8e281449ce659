// Node's SystemError, which keeps the system's own code in `info`.

const { coded } = require('internal/errors/codes');

class SystemError extends Error {}
Object.defineProperty(SystemError.prototype, 'name', { value: 'SystemError', writable: true, configurable: true });

/**
 * @param {string} code
 * @param {string} message
 * @param {{ code: string, message: string, errno: number, syscall: string, path?: string }} info
 * @returns {Error}
 */
function systemError(code, message, info) {
  const { errno, syscall, path } = info;
  return Object.assign(coded(SystemError, code, message), { info, errno, syscall }, path !== undefined && { path });
}

module.exports = { systemError };
