// Finds the text of the call to `assert` that a stack frame points at.

/** Matches a parenthesis or a whole string literal, so that parentheses inside strings are not counted. */
const TOKEN = /(["'`])(?:\\.|(?!\1)[^\\])*\1|[()]/gs;
/** How many characters to search for the end of the call. The source may be a bundle on one line. */
const MAX_CALL_LENGTH = 1000;

/** @type {(frame?: [source: string, line: number, column: number]) => string | undefined} */
function callAt(frame) {
  if (frame === undefined) return undefined;
  const [source, line, column] = frame;
  let offset = 0;
  for (const match of source.matchAll(/\r\n|[\n\r\u2028\u2029]/g).take(Math.max(line - 1, 0))) {
    offset = match.index + match[0].length;
  }
  offset += column - 1;

  // V8 points at the last name of `assert.strict.ok`.
  const receiver = /(?:[\p{ID_Continue}$]+\??\.)*$/u.exec(source.slice(Math.max(offset - 100, 0), offset))?.[0];
  const call = source.slice(offset, offset + MAX_CALL_LENGTH);
  let depth = 0;
  for (const { 0: token, index } of call.matchAll(TOKEN)) {
    if (token === '(') depth++;
    if (token === ')' && --depth === 0) return receiver + call.slice(0, index + 1).replace(/\r?\n/g, '\n  ');
  }
  return undefined;
}

module.exports = { callAt };
