// Rewords socket errors as Node words them. The natives word every error in the file system's style.

/**
 * Makes an error with a message like `connect ECONNREFUSED 127.0.0.1:80`.
 * @type {(error: any, address?: string, port?: number) => Error}
 */
function socketError(error, address, port) {
  if (error.syscall === undefined) return error;
  const { code, errno, syscall } = error;
  const what = syscall === 'listen' ? error.message.replace(/, listen$/, '') : code;
  const where = address === undefined ? '' : ` ${address}${port !== undefined && port > 0 ? `:${port}` : ''}`;
  return Object.assign(
    new Error(`${syscall} ${what}${where}`),
    { errno, code, syscall },
    address && { address },
    port && { port },
  );
}

/** @param {string} message */
const connectionReset = (message) => Object.assign(new Error(message), { code: 'ECONNRESET' });

module.exports = { connectionReset, socketError };
