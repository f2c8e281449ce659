import { once } from 'node:events';
import readline from 'node:readline';
import { PassThrough, Readable } from 'node:stream';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

process.env.TERM = 'xterm';

const [LEFT, UP, DOWN, HOME, DELETE] = ['[D', '[A', '[B', '[H', '[3~'].map((code) => `\x1b${code}`);
const ctrl = (letter) => String.fromCharCode(letter.charCodeAt(0) & 31);

function drain(stream) {
  const chunk = stream.read();
  return chunk === null ? '' : chunk + drain(stream);
}

function terminal(options = {}, api = readline) {
  const [input, output] = [new PassThrough(), Object.assign(new PassThrough(), { columns: 10 })];
  const rl = api.createInterface({ input, output, terminal: true, ...options });
  return { rl, type: (...chunks) => chunks.forEach((chunk) => input.emit('data', chunk)), shown: () => drain(output) };
}

test('line ends, however the chunks fall', async () => {
  for (const [chunks, expected] of [
    [['a\nb\r\nc\rd\u2028e'], ['a', 'b', 'c', 'd', 'e']],
    [['a\r', '\n', '\nb\n'], ['a', '', 'b']],
    [[Buffer.of(0xc3), Buffer.of(0xa9, 10)], ['é']],
    [['x\n'.repeat(1500), 'x\n'.repeat(1500)], Array(3000).fill('x')],
    [[], []],
  ]) {
    deepEqual(await Array.fromAsync(readline.createInterface({ input: Readable.from(chunks), crlfDelay: Infinity })), expected);
  }
});

test('keys', () => {
  const input = new PassThrough();
  readline.emitKeypressEvents(input);
  const seen = [];
  input.on('keypress', (text, key) => seen.push(['ctrl', 'meta', 'shift'].filter((name) => key[name]).concat(key.name ?? text).join('+')));
  for (const [sent, expected] of [
    ['aZ😀\r\x7f\x01', 'a shift+z 😀 return backspace ctrl+a'],
    ['\x1bb\x1bOP\x1b[1;5C\x1b[3;2~', 'meta+b f1 ctrl+right shift+delete'],
    ['\x1b[Z\x1b[7^\x1b[200~\x1b[31m', 'shift+tab ctrl+home paste-start undefined'],
  ]) {
    for (const chunks of [[sent], Array.from(Buffer.from(sent), (byte) => Buffer.of(byte))]) {
      for (const chunk of chunks) input.emit('data', chunk);
      equal(seen.splice(0).join(' '), expected);
    }
  }
});

test('a lone escape is a key once the time is up', async () => {
  const { rl, type } = terminal({ escapeCodeTimeout: 1 });
  type('\x1b');
  equal((await once(rl.input, 'keypress'))[1].name, 'escape');
});

test('editing', () => {
  for (const [keys, expected] of [
    [`ac${LEFT}b`, 'ab|c'],
    [`a😀😀${LEFT}\x7f`, 'a|😀'],
    [`abc${HOME}${DELETE}${ctrl('d')}`, '|c'],
    [`one two.three${ctrl('w')}\x1bb`, 'one two|.'],
    [`one two${ctrl('a')}\x1bd${ctrl('e')}`, 'two|'],
    [`abcd${LEFT}${LEFT}${ctrl('k')}${ctrl('a')}${ctrl('y')}`, 'cd|ab'],
    [`old${ctrl('u')}new${ctrl('u')}${ctrl('y')}\x1by`, 'old|'],
    [`ab${ctrl('u')}\x1f`, 'ab|'],
    [`ab\rcd\r${UP}${UP}${DOWN}`, 'cd|'],
    [`ab\rcd\ra${UP}`, 'ab|'],
    [`ab\ra${UP}${DOWN}`, 'a|'],
  ]) {
    const { rl, type } = terminal();
    type(...keys);
    equal(`${rl.line.slice(0, rl.cursor)}|${rl.line.slice(rl.cursor)}`, expected, JSON.stringify(keys));
  }
});

test('history', () => {
  const { rl, type } = terminal({ history: ['old'], historySize: 3, removeHistoryDuplicates: true });
  const lines = [];
  rl.on('line', (line) => lines.push(line)).on('history', (history) => history[0] === 'secret' && history.shift());
  type('a\r\nsecret\r \rb\ra\rc\r');
  deepEqual([lines, rl.history], [['a', 'secret', ' ', 'b', 'a', 'c'], ['c', 'a', 'b']]);
});

test('the cursor, after wide characters and wrapped lines', () => {
  for (const [prompt, line, cols, rows] of [
    ['> ', '12345678', 0, 1],
    ['\x1b[1m>\x1b[0m ', '日本e\u0301', 7, 0],
    ['> ', '1234567日', 2, 1],
    ['one\n> ', 'a\tb', 9, 1],
  ]) {
    const { rl } = terminal({ prompt });
    rl.write(line);
    deepEqual(rl.getCursorPos(), { cols, rows }, line);
  }
  const { rl, type, shown } = terminal();
  rl.prompt();
  type(...'123456789');
  shown();
  type(HOME);
  equal(shown(), '\x1b[1A\x1b[1G\x1b[0J> 123456789\x1b[3G\x1b[1A');
});

test('completion, from each kind of completer', async () => {
  const answer = (typed) => [['aba', 'abb', 'abc'], typed];
  for (const [completer, api] of [[answer], [(typed, done) => done(null, answer(typed))], [async (typed) => answer(typed), readline.promises]]) {
    const { rl, type, shown } = terminal({ completer }, api);
    for (const key of 'a\t\t') {
      type(key);
      await new Promise(setImmediate);
    }
    deepEqual([rl.line, /\r\naba {2}abb\r\nabc\r\n/.test(shown())], ['ab', true]);
    type('\tpasted');
    equal(rl.line, 'ab\tpasted');
  }
});

test('questions are answered, aborted or interrupted', async () => {
  const { rl, type, shown } = terminal({}, readline.promises);
  const name = rl.question('Name? ');
  type('Ada\r');
  deepEqual([await name, shown().includes('Name? '), rl.getPrompt()], ['Ada', true, '> ']);

  const controller = new AbortController();
  const aborted = rl.question('? ', { signal: controller.signal });
  controller.abort();
  await rejects(aborted, { name: 'AbortError' });

  let interrupts = 0;
  rl.once('SIGINT', () => interrupts++);
  const interrupted = rl.question('? ');
  type(ctrl('c'), ctrl('c'));
  await rejects(interrupted, { name: 'AbortError' });
  deepEqual([interrupts, rl.closed], [1, true]);
  await rejects(rl.question('? '), { code: 'ERR_USE_AFTER_CLOSE' });
});

test('raw mode lasts until Ctrl+D', () => {
  const modes = [];
  const input = Object.assign(new PassThrough(), { setRawMode: (mode) => modes.push(mode) });
  readline.createInterface({ input, terminal: true });
  input.emit('data', ctrl('d'));
  deepEqual(modes, [true, false]);
});

test('moving the cursor', async () => {
  const output = new PassThrough();
  const batch = new readline.promises.Readline(output);
  for (const [name, args, expected] of [
    ['cursorTo', [2], '\x1b[3G'],
    ['cursorTo', [2, 4], '\x1b[5;3H'],
    ['moveCursor', [-1, 2], '\x1b[1D\x1b[2B'],
    ['clearLine', [0], '\x1b[2K'],
    ['clearScreenDown', [], '\x1b[0J'],
  ]) {
    readline[name](output, ...args);
    await batch[name](...args).commit();
    equal(drain(output), expected.repeat(2));
  }
});

test('bad arguments', () => {
  throws(() => readline.cursorTo(new PassThrough(), undefined, 1), { code: 'ERR_INVALID_CURSOR_POS' });
  throws(() => terminal({ completer: 1 }), { code: 'ERR_INVALID_ARG_VALUE' });
  throws(() => terminal({ history: 'a' }), { code: 'ERR_INVALID_ARG_TYPE' });
  throws(() => terminal({ tabSize: 0 }), { code: 'ERR_OUT_OF_RANGE' });
});
