// `util.parseArgs`: arguments become tokens, and tokens become values.

const { coded, invalidArgType, invalidArgValue } = require('internal/errors/codes');
const { validateArray, validateBoolean, validateObject, validateString } = require('internal/errors/validators');

/** @typedef {Map<string, { type: string, short?: string, multiple?: boolean, default?: unknown }>} Options */
/**
 * @typedef {{ kind: string, index: number, name?: any, rawName?: any, value?: string, inlineValue?: boolean }} Token
 */
/** @typedef {{ options: Options, strict: boolean, allowPositionals: boolean, allowNegative: boolean }} Rules */

/** @param {object} [config] */
function parseArgs(config = {}) {
  const args = own(config, 'args') ?? process.argv.slice(hasScript() ? 2 : 1);
  validateArray(args, 'args');
  const strict = flag(config, 'strict', true);
  const allowPositionals = flag(config, 'allowPositionals', !strict);
  const wantsTokens = flag(config, 'tokens', false);
  const allowNegative = flag(config, 'allowNegative', false);
  const options = readOptions(own(config, 'options') ?? {});
  const rules = { options, strict, allowPositionals, allowNegative };

  const tokens = tokenize(args, options);
  const values = Object.create(null);
  const positionals = [];
  for (const token of tokens) {
    if (token.kind === 'option') storeOption(token, rules, values);
    if (token.kind !== 'positional') continue;
    if (!allowPositionals) {
      throw failure(
        'UNEXPECTED_POSITIONAL',
        `Unexpected argument '${token.value}'. This command does not take positional arguments`,
      );
    }
    positionals.push(token.value);
  }
  for (const [name, option] of options) {
    if (option.default !== undefined && name !== '__proto__') values[name] ??= option.default;
  }
  return wantsTokens ? { values, positionals, tokens } : { values, positionals };
}

function hasScript() {
  return !process.execArgv.some((/** @type {string} */ argument) =>
    /^(?:-e|-p|-pe|--(?:eval|print)(?:=.*)?)$/s.test(argument),
  );
}

/**
 * Reads an own property only, so that a polluted prototype cannot configure a program.
 * @type {(object: any, name: string) => any}
 */
function own(object, name) {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

/** @type {(config: object, name: string, fallback: boolean) => boolean} */
function flag(config, name, fallback) {
  const value = own(config, name) ?? fallback;
  validateBoolean(value, name);
  return value;
}

/** @type {(given: object) => Options} */
function readOptions(given) {
  validateObject(given, 'options');
  return new Map(
    Object.entries(given).map(([name, settings]) => {
      const path = `options.${name}`;
      validateObject(settings, path);
      const option = { __proto__: null, ...settings };
      if (option.type !== 'string' && option.type !== 'boolean') {
        throw invalidArgType(`${path}.type`, "('string|boolean')", option.type);
      }
      if ('short' in option) {
        validateString(option.short, `${path}.short`);
        if (option.short.length !== 1) {
          throw invalidArgValue(`${path}.short`, option.short, 'must be a single character');
        }
      }
      if ('multiple' in option) validateBoolean(option.multiple, `${path}.multiple`);
      if (option.default !== undefined) validateDefault(option, `${path}.default`);
      return [name, option];
    }),
  );
}

/** @type {(option: any, path: string) => void} */
function validateDefault({ type, multiple, default: value }, path) {
  const validate = type === 'string' ? validateString : validateBoolean;
  if (!multiple) return validate(value, path);
  validateArray(value, path);
  for (const [index, element] of value.entries()) validate(element, `${path}[${index}]`);
}

/** @type {(args: string[], options: Options) => Token[]} */
function tokenize(args, options) {
  /** @type {Token[]} */
  const tokens = [];
  let next = 0;
  /** @type {(index: number, name: string, rawName: string, inline?: string) => void} */
  const addOption = (index, name, rawName, inline) => {
    let value = inline;
    if (value === undefined && options.get(name)?.type === 'string' && args[next] != null) {
      value = args[next];
      next++;
    }
    tokens.push({
      kind: 'option',
      name,
      rawName,
      index,
      value,
      inlineValue: value === undefined ? undefined : inline !== undefined,
    });
  };

  let terminated = false;
  while (next < args.length) {
    const index = next++;
    const argument = args[index];
    if (terminated || !looksLikeOption(argument)) {
      tokens.push({ kind: 'positional', index, value: argument });
    } else if (argument === '--') {
      tokens.push({ kind: 'option-terminator', index });
      terminated = true;
    } else if (argument.startsWith('--')) {
      const equals = argument.indexOf('=', 3);
      const rawName = equals === -1 ? argument : argument.slice(0, equals);
      addOption(index, rawName.slice(2), rawName, equals === -1 ? undefined : argument.slice(equals + 1));
    } else {
      // In a group such as `-abFILE`, the first option that takes a string takes the rest.
      for (let at = 1; at < argument.length; at++) {
        const name = options.keys().find((long) => options.get(long)?.short === argument[at]) ?? argument[at];
        const takesRest = options.get(name)?.type === 'string' && at + 1 < argument.length;
        addOption(index, name, `-${argument[at]}`, takesRest ? argument.slice(at + 1) : undefined);
        if (takesRest) break;
      }
    }
  }
  return tokens;
}

/** @param {unknown} argument */
function looksLikeOption(argument) {
  return typeof argument === 'string' && argument.length > 1 && argument[0] === '-';
}

/** @type {(token: Token, rules: Rules, values: Record<string, any>) => void} */
function storeOption(token, rules, values) {
  const isNegated = rules.allowNegative && token.value === undefined && token.name.startsWith('no-');
  if (rules.strict) checkOption(token, rules);
  if (isNegated) token.name = token.name.slice('no-'.length);
  if (token.name === '__proto__') return;
  const value = token.value ?? !isNegated;
  if (rules.options.get(token.name)?.multiple) {
    values[token.name] ??= [];
    values[token.name].push(value);
  } else {
    values[token.name] = value;
  }
}

/** @type {(token: Token, rules: Rules) => void} */
function checkOption({ name, rawName, value, inlineValue }, { options, allowNegative, allowPositionals }) {
  if (!options.has(name) && allowNegative && name.startsWith('no-') && options.get(name.slice(3))?.type === 'boolean') {
    name = name.slice(3);
  }
  const option = options.get(name);
  if (option === undefined) {
    const hint =
      ". To specify a positional argument starting with a '-', " +
      `place it at the end of the command after '--', as in '-- ${JSON.stringify(rawName)}`;
    throw failure('UNKNOWN_OPTION', `Unknown option '${rawName}'${allowPositionals ? hint : ''}`);
  }
  const spellings = `${option.short ? `-${option.short}, ` : ''}--${name}`;
  if (option.type === 'boolean' && value !== undefined) {
    throw failure('INVALID_OPTION_VALUE', `Option '${spellings}' does not take an argument`);
  }
  if (option.type === 'string' && typeof value !== 'string') {
    throw failure('INVALID_OPTION_VALUE', `Option '${spellings} <value>' argument missing`);
  }
  if (!inlineValue && looksLikeOption(value)) {
    const forms = `'--${name}=-XYZ'${rawName.startsWith('--') ? '' : ` or '${rawName}-XYZ'`}`;
    throw failure(
      'INVALID_OPTION_VALUE',
      `Option '${rawName}' argument is ambiguous.\nIf its value starts with a dash, use ${forms}.`,
    );
  }
}

/** @type {(kind: string, message: string) => Error} */
function failure(kind, message) {
  return coded(TypeError, `ERR_PARSE_ARGS_${kind}`, message);
}

module.exports = { parseArgs };
