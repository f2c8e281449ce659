// Checks the arguments of `spawn` and its relatives, and works out what the child is to run.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { validateBoolean, validateInteger, validateNumber, validateObject } = require('internal/errors/validators');
const { validateString } = require('internal/errors/validators');

const MAX_ID = 2 ** 31 - 1;
let hasWarnedOfShell = false;

/**
 * Returns a copy of the options, with `file`, `args` (starting with the program's name) and `envPairs` added.
 * @type {(file: any, args: any, options: any) => SpawnOptions}
 */
function toSpawnOptions(file, args, options) {
  validateText(file, 'file');
  if (file === '') throw invalidArgValue('file', file, 'cannot be empty');
  if (args != null && !Array.isArray(args)) {
    if (typeof args !== 'object') throw invalidArgType('args', 'of type object', args);
    options = args;
    args = undefined;
  }
  args = Array.from(args ?? [], (arg, index) => refuseNullBytes(`${arg}`, `args[${index}]`));
  if (options !== undefined) validateObject(options, 'options');
  // Without a prototype, a polluted `Object.prototype` cannot choose the shell or the folder.
  options = { __proto__: null, ...options };
  validateOptions(options);

  if (options.shell) {
    if (args.length > 0) warnOfShellArguments();
    args = ['-c', [file, ...args].join(' ')];
    file = typeof options.shell === 'string' ? options.shell : '/bin/sh';
  }
  return Object.assign(options, {
    file,
    args: [options.argv0 ?? file, ...args],
    cwd: options.cwd == null ? undefined : toPathText(options.cwd, 'options.cwd'),
    envPairs: toPairs(options.env || process.env),
    detached: Boolean(options.detached),
  });
}

/** @param {Record<string, any>} options */
function validateOptions(options) {
  for (const name of ['detached', 'windowsHide', 'windowsVerbatimArguments']) {
    if (options[name] != null) validateBoolean(options[name], `options.${name}`);
  }
  for (const name of ['uid', 'gid']) {
    if (options[name] != null) validateInteger(options[name], `options.${name}`, -MAX_ID - 1, MAX_ID);
  }
  if (options.argv0 != null) validateText(options.argv0, 'options.argv0');
  if (typeof options.shell === 'string') {
    refuseNullBytes(options.shell, 'options.shell');
  } else if (options.shell != null && typeof options.shell !== 'boolean') {
    throw invalidArgType('options.shell', 'one of type boolean or string', options.shell);
  }
  if (options.timeout != null) validateInteger(options.timeout, 'timeout', 0);
  if (options.killSignal != null) validateKillSignal(options.killSignal);
}

/** @param {unknown} signal */
function validateKillSignal(signal) {
  if (typeof signal !== 'string' && typeof signal !== 'number') {
    throw invalidArgType('options.killSignal', 'one of type string or number', signal);
  }
  signalNumber(signal);
}

/** @param {unknown} maxBuffer */
function validateMaxBuffer(maxBuffer) {
  if (maxBuffer != null) validateNumber(maxBuffer, 'options.maxBuffer', 0);
}

/** @param {Record<string, unknown>} env */
function toPairs(env) {
  const pairs = [];
  // As in Node, inherited properties are variables too.
  for (const name in env) {
    const value = env[name];
    if (value === undefined) continue;
    const where = `options.env['${name}']`;
    pairs.push(`${refuseNullBytes(name, where)}=${refuseNullBytes(`${value}`, where)}`);
  }
  return pairs;
}

function warnOfShellArguments() {
  if (hasWarnedOfShell) return;
  hasWarnedOfShell = true;
  process.emitWarning(
    'With the shell option, arguments are joined without quoting, so the shell interprets whatever they hold.',
    'DeprecationWarning',
    'DEP0190',
  );
}

/** @type {(path: unknown, name: string) => string} */
function toPathText(path, name) {
  const checked = require('internal/fs/arguments').toPath(path, name);
  return typeof checked === 'string' ? checked : require('node/buffer').Buffer.from(checked).toString();
}

/** @type {(value: any, name: string) => void} */
function validateText(value, name) {
  validateString(value, name);
  refuseNullBytes(value, name);
}

/** @type {(text: string, name: string) => string} */
function refuseNullBytes(text, name) {
  if (text.includes('\0')) throw invalidArgValue(name, text, 'must be a string without null bytes');
  return text;
}

/** @type {(signal: unknown) => number} */
function signalNumber(signal) {
  if (typeof signal === 'number' && signalName(signal) !== undefined) return signal;
  const number = typeof signal === 'string' ? internalBinding('signals').numberOf(signal.toUpperCase()) : undefined;
  if (number === undefined) throw coded(TypeError, 'ERR_UNKNOWN_SIGNAL', `Unknown signal: ${String(signal)}`);
  return number;
}

/** @param {number} number */
function signalName(number) {
  const { signals } = require('node/os').constants;
  return Object.keys(signals).find((name) => signals[name] === number);
}

module.exports = { signalName, signalNumber, toPathText, toSpawnOptions, validateMaxBuffer, validateText };
