import util from 'node:util';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

if (process.versions.isoproc) {
  test('inspect is loaded by the first value that needs it', () => {
    const isLoaded = () => process.moduleLoadList.includes('NativeModule internal/inspect/index');
    deepEqual([util.format('a', 1), typeof util.inspect.custom, isLoaded()], ['a 1', 'symbol', false]);
    deepEqual([util.format('%o', 'a'), isLoaded()], ["'a'", true]);
  });
}

test('inspect follows its default options', () => {
  util.inspect.defaultOptions = { depth: 0 };
  equal(util.inspect({ a: { b: 1 } }), '{ a: [Object] }');
  util.inspect.defaultOptions.depth = 2;
});

test('promisify and callbackify undo each other', async () => {
  const divide = util.promisify(util.callbackify(async function (by) { return by ? this.n / by : Promise.reject(by); }));
  equal(await divide.call({ n: 6 }, 3), 2);
  await rejects(divide(0), { code: 'ERR_FALSY_VALUE_REJECTION', reason: 0 });
  equal(util.promisify(divide), divide);
  equal(await util.promisify(setTimeout)(1, 'value'), 'value');
});

test('deprecate warns once', () => {
  const { emitWarning } = process;
  const warnings = [];
  process.emitWarning = (message, type, code) => warnings.push([message, type, code]);
  const old = util.deprecate((n) => n + 1, 'gone', 'DEP_X');
  deepEqual([old(1), old(2)], [2, 3]);
  process.emitWarning = emitWarning;
  deepEqual(warnings, [['gone', 'DeprecationWarning', 'DEP_X']]);
});

test('parseEnv', () => {
  const cases = [
    ['A=1\r\nB = two words # note\r\n', { A: '1', B: 'two words' }],
    ['# C=1\nnonsense\nexport D=1\nE=a=b', { D: '1', E: 'a=b' }],
    ['F="a\\n#b" c\nG=\'a\\n\r\nH=b\'\nI=`"`', { F: 'a\n#b', G: 'a\\n\nH=b', I: '"' }],
    ['J="open\nK=1\nK=2', { J: '"open', K: '2' }],
  ];
  if (process.versions.isoproc) cases.push(['\ufeffA=1', { A: '1' }]);
  for (const [text, variables] of cases) deepEqual({ ...util.parseEnv(text) }, variables, text);
});

test('parseArgs', () => {
  const options = { all: { type: 'boolean', short: 'a' }, file: { type: 'string', short: 'f', multiple: true }, mode: { type: 'string', default: 'x' } };
  const parse = (line) => util.parseArgs({ args: line.split(' '), options, allowPositionals: true, allowNegative: true });
  const cases = [
    ['-afone --file two --file=-3', { all: true, file: ['one', 'two', '-3'], mode: 'x' }, []],
    ['--no-all - --mode= -- -a', { all: false, mode: '' }, ['-', '-a']],
  ];
  for (const [line, values, positionals] of cases) deepEqual([{ ...parse(line).values }, parse(line).positionals], [values, positionals], line);
  throws(() => parse('--other'), { code: 'ERR_PARSE_ARGS_UNKNOWN_OPTION' });
  for (const line of ['--file', '--all=1', '--file -a']) throws(() => parse(line), { code: 'ERR_PARSE_ARGS_INVALID_OPTION_VALUE' });
});

test('MIMEType', () => {
  const cases = [
    [' Text/HTML ; Charset="utf-8";charset=x', 'text/html;charset=utf-8'],
    ['a/b;x;y=;z="1\\";2"rest;w=""', 'a/b;z="1\\";2";w=""'],
  ];
  for (const [input, output] of cases) equal(`${new util.MIMEType(input)}`, output);
  for (const input of ['a', 'a/', 'a b/c']) throws(() => new util.MIMEType(input), { code: 'ERR_INVALID_MIME_SYNTAX' });
});

test('small functions', () => {
  function Child() {}
  util.inherits(Child, Error);
  const cases = [
    [new Child() instanceof Error, true],
    [util.styleText(['bold', 'red'], 'a', { validateStream: false }), '\x1b[1m\x1b[31ma\x1b[39m\x1b[22m'],
    [util.stripVTControlCharacters('\x1b[1ma'), 'a'],
    [util.toUSVString('\ud800'), '\ufffd'],
    [util.getSystemErrorName(-2), 'ENOENT'],
    [util.getSystemErrorMap().get(-32), ['EPIPE', 'broken pipe']],
    [util.getCallSites(1).map((site) => site.scriptName), [import.meta.url]],
    [util.diff('abc', 'axc'), [[0, 'a'], [1, 'b'], [-1, 'x'], [0, 'c']]],
    [util.debuglog('nobody-asked').enabled, false],
    [[util.types.isDate(new Date()), util.types.isCryptoKey({})], [true, false]],
    [util.TextDecoder === TextDecoder, true],
  ];
  for (const [index, [actual, expected]] of cases.entries()) deepEqual(actual, expected, `case ${index}`);
  for (const name of ['promisify', 'callbackify', 'parseEnv', 'getSystemErrorName']) throws(() => util[name](null), { code: 'ERR_INVALID_ARG_TYPE' });
});

test('aborted', async () => {
  const controller = new AbortController();
  const aborted = util.aborted(controller.signal, controller);
  controller.abort();
  await aborted;
  await rejects(util.aborted(controller.signal, null), { code: 'ERR_INVALID_ARG_TYPE' });
});
