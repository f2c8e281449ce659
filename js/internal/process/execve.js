// `process.execve`, which runs another program in this process.

const { invalidArgValue } = require('internal/errors/codes');
const { validateArray, validateObject, validateString } = require('internal/errors/validators');
const { onlyInMain } = require('internal/worker/main_only');

/** @param {unknown} value */
const isText = (value) => typeof value === 'string' && !value.includes('\0');

/** @type {(execPath: string, args?: string[], env?: Record<string, string>) => never} */
function execve(execPath, args = [], env = process.env) {
  onlyInMain('process.execve()');
  validateString(execPath, 'execPath');
  validateArray(args, 'args');
  for (const [index, arg] of args.entries()) {
    if (!isText(arg)) throw invalidArgValue(`args[${index}]`, arg, 'must be a string without null bytes');
  }
  validateObject(env, 'env');
  const variables = Object.entries(env);
  if (!variables.flat().every(isText)) {
    throw invalidArgValue('env', env, 'must be an object with string keys and values without null bytes');
  }
  const pairs = variables.map(([name, value]) => `${name}=${value}`);
  return internalBinding('child_process').replace(execPath, args, pairs);
}

module.exports = { execve };
