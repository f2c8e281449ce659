// The names and descriptions of error numbers. Node's numbers are libuv's: the system's, negated, and a few more.

const { invalidArgValue, outOfRange } = require('internal/errors/codes');
const { validateNumber } = require('internal/errors/validators');

/** @type {[errno: number, code: string, description: string][]} */
const ERRORS = [
  ...internalBinding('util').systemErrors(),
  [-3001, 'EAI_AGAIN', 'temporary failure'],
  [-3004, 'EAI_FAIL', 'permanent failure'],
  [-3005, 'EAI_FAMILY', 'ai_family not supported'],
  [-3006, 'EAI_MEMORY', 'out of memory'],
  [-3007, 'EAI_NODATA', 'no address'],
  [-3008, 'EAI_NONAME', 'unknown node or service'],
  [-4094, 'UNKNOWN', 'unknown error'],
  [-4095, 'EOF', 'end of file'],
];

function getSystemErrorMap() {
  return new Map(ERRORS.map(([errno, ...words]) => [errno, words]));
}

/** @param {number} errno */
function getSystemErrorName(errno) {
  return lookUp(errno)?.[1] ?? `Unknown system error ${errno}`;
}

/** @param {number} errno */
function getSystemErrorMessage(errno) {
  return lookUp(errno)?.[2] ?? `Unknown system error ${errno}`;
}

/** @param {number} errno */
function lookUp(errno) {
  validateNumber(errno, 'err');
  if (errno >= 0 || !Number.isSafeInteger(errno)) throw outOfRange('err', 'a negative integer', errno);
  return ERRORS.find(([number]) => number === errno);
}

/** @type {(errno: number, syscall: string, detail?: string) => Error} */
function _errnoException(errno, syscall, detail) {
  const code = getSystemErrorName(errno);
  return Object.assign(new Error(`${syscall} ${code}${detail ? ` ${detail}` : ''}`), { errno, code, syscall });
}

/** @type {(errno: number, syscall: string, address?: string, port?: number, local?: string) => Error} */
function _exceptionWithHostPort(errno, syscall, address, port, local) {
  const detail = [port ? `${address}:${port}` : address, local && `- Local (${local})`].filter(Boolean).join(' ');
  return Object.assign(_errnoException(errno, syscall, detail), { address }, port && { port });
}

/** @param {string} signal */
function convertProcessSignalToExitCode(signal) {
  const { signals } = require('node/os').constants;
  if (typeof signal !== 'string' || !Object.hasOwn(signals, signal)) {
    throw invalidArgValue('signalCode', signal, 'must be the name of a signal');
  }
  return 128 + signals[signal];
}

module.exports = {
  _errnoException,
  _exceptionWithHostPort,
  convertProcessSignalToExitCode,
  getSystemErrorMap,
  getSystemErrorMessage,
  getSystemErrorName,
};
