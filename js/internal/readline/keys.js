// Turns what a terminal sends into `keypress` events.

const { clearTimeout, setTimeout } = require('internal/timers/index');
const { StringDecoder } = /** @type {any} */ (require('node/string_decoder'));

const ESC = '\x1b';
const DEFAULT_ESCAPE_TIMEOUT = 500;

/** What follows the escape: a control sequence, a function key, or a key that was pressed with Meta. */
const AFTER_ESCAPE = /\[\[?\d{0,3}(?:;\d?)?[^]|O\d?[^]|[^]/uy;
const UNFINISHED = /^(?:\[\[?\d{0,3}(?:;\d?)?|O\d?|)$/;

/** The keys of xterm, rxvt, PuTTY and the Linux console, by their codes. */
const CODES_BY_NAME = {
  up: '[A OA',
  down: '[B OB',
  right: '[C OC',
  left: '[D OD',
  clear: '[E OE',
  end: '[F OF [4~ [8~',
  home: '[H OH [1~ [7~',
  insert: '[2~',
  delete: '[3~',
  pageup: '[5~ [[5~',
  pagedown: '[6~ [[6~',
  'paste-start': '[200~',
  'paste-end': '[201~',
  f1: '[P OP [11~ [[A',
  f2: '[Q OQ [12~ [[B',
  f3: '[R OR [13~ [[C',
  f4: '[S OS [14~ [[D',
  f5: '[15~ [[E',
  f6: '[17~',
  f7: '[18~',
  f8: '[19~',
  f9: '[20~',
  f10: '[21~',
  f11: '[23~',
  f12: '[24~',
};

/** @type {Map<string, Partial<Key>>} */
const KEYS = new Map([['[Z', { name: 'tab', shift: true }]]);
for (const [name, codes] of Object.entries(CODES_BY_NAME)) {
  for (const code of codes.split(' ')) {
    KEYS.set(code, { name });
    // rxvt marks Shift and Control by changing the last character of the code.
    if (/^[[O][A-E]$/.test(code)) {
      KEYS.set(code[0] + code[1].toLowerCase(), { name, [code[0] === 'O' ? 'ctrl' : 'shift']: true });
    }
    if (/^\[\d~$/.test(code)) {
      KEYS.set(code.replace('~', '$'), { name, shift: true }).set(code.replace('~', '^'), { name, ctrl: true });
    }
  }
}

const NAMED_CHARACTERS = new Map([
  ['\r', 'return'],
  ['\n', 'enter'],
  ['\t', 'tab'],
  ['\b', 'backspace'],
  ['\x7f', 'backspace'],
  [ESC, 'escape'],
  [' ', 'space'],
]);

/**
 * @typedef {object} Key
 * @property {string} sequence
 * @property {string | undefined} name
 * @property {boolean} ctrl
 * @property {boolean} meta
 * @property {boolean} shift
 * @property {string} [code]
 */

/** @type {WeakMap<object, { owner: any }>} */
const decoded = new WeakMap();

/**
 * @param {any} stream
 * @param {{ escapeCodeTimeout?: number, isCompletionEnabled?: boolean }} [owner] The Interface that reads the keys. Its
 *   `isCompletionEnabled` is turned off within pasted text.
 */
function emitKeypressEvents(stream, owner) {
  const known = decoded.get(stream);
  if (known) {
    known.owner = owner ?? known.owner;
    return undefined;
  }
  const state = { owner: owner ?? {} };
  decoded.set(stream, state);

  const decoder = new StringDecoder('utf8');
  let text = '';
  let position = 0;
  /** @type {unknown} */
  let timer;

  /** @param {boolean} isFinal No more of a sequence is coming. */
  function emitKeys(isFinal) {
    for (;;) {
      const key = readKey(text, position, isFinal);
      if (key === undefined) break;
      position += key.sequence.length;
      state.owner.isCompletionEnabled = position === text.length;
      stream.emit('keypress', key.sequence[0] === ESC ? undefined : key.sequence, key);
    }
  }

  /** @param {string | Uint8Array} chunk */
  function onData(chunk) {
    if (stream.listenerCount('keypress') === 0) {
      return void stream.removeListener('data', onData).on('newListener', onNewListener);
    }
    clearTimeout(timer);
    text = text.slice(position) + decoder.write(chunk);
    position = 0;
    emitKeys(false);
    // Only a timeout can tell the Escape key from the start of an escape sequence.
    if (position < text.length && text.endsWith(ESC)) {
      timer = setTimeout(emitKeys, state.owner.escapeCodeTimeout ?? DEFAULT_ESCAPE_TIMEOUT, true);
    }
    return undefined;
  }

  /** @param {string} type */
  function onNewListener(type) {
    if (type === 'keypress') stream.removeListener('newListener', onNewListener).on('data', onData);
  }

  if (stream.listenerCount('keypress') > 0) stream.on('data', onData);
  else stream.on('newListener', onNewListener);
  return undefined;
}

/** @type {(text: string, start: number, isFinal: boolean) => Key | undefined} */
function readKey(text, start, isFinal) {
  if (start >= text.length) return undefined;
  if (text[start] !== ESC) {
    const character = String.fromCodePoint(Number(text.codePointAt(start)));
    return toKey(character, describeCharacter(character));
  }
  const bodyStart = start + (text[start + 1] === ESC ? 2 : 1);
  if (UNFINISHED.test(text.slice(bodyStart, bodyStart + 8))) {
    return isFinal ? toKey(text.slice(start), { name: 'escape', meta: true }) : undefined;
  }
  AFTER_ESCAPE.lastIndex = bodyStart;
  const body = AFTER_ESCAPE.exec(text)?.[0] ?? '';
  const sequence = text.slice(start, bodyStart) + body;
  return toKey(sequence, /^[[O]./s.test(body) ? describeSequence(body) : { ...describeCharacter(body), meta: true });
}

/** @type {(sequence: string, details: Partial<Key>) => Key} */
function toKey(sequence, details) {
  return { sequence, name: undefined, ctrl: false, meta: false, shift: false, ...details };
}

/** @type {(character: string) => Partial<Key>} */
function describeCharacter(character) {
  if (NAMED_CHARACTERS.has(character)) return { name: NAMED_CHARACTERS.get(character) };
  if (character < ESC) return { name: String.fromCharCode(character.charCodeAt(0) + 0x60), ctrl: true };
  return /[a-z\d]/i.test(character) ? { name: character.toLowerCase(), shift: /[A-Z]/.test(character) } : {};
}

/**
 * Decodes a sequence such as `[3;5~`, `[1;5D` or `O5D`, in which 5 is one more than the modifiers' bits.
 * @type {(body: string) => Partial<Key>}
 */
function describeSequence(body) {
  const match = /^(\[+\d\d?);(\d)([~^$])$/.exec(body) ?? /^(\[+|O)(?:\d;)?(\d)([a-z])$/i.exec(body);
  const code = match ? match[1] + match[3] : body;
  const bits = match ? Number(match[2]) - 1 : 0;
  return {
    name: 'undefined',
    shift: Boolean(bits & 1),
    meta: Boolean(bits & 10),
    ctrl: Boolean(bits & 4),
    code,
    ...KEYS.get(code),
  };
}

module.exports = { DEFAULT_ESCAPE_TIMEOUT, emitKeypressEvents };
