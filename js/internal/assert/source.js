// Finds the text of the call to `assert` that a stack frame points at.

/** Strings, so that their brackets do not count, and brackets. */
const TOKEN = /(["'`])(?:\\.|(?!\1)[^\\])*\1|[()]/gs;
/** How far to look each way, in what may be a bundle on one line. */
const REACH = 1000;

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
  const receiver = /(?:[\w$]+\??\.)*$/.exec(source.slice(Math.max(offset - 100, 0), offset))?.[0];
  const call = source.slice(offset, offset + REACH);
  let depth = 0;
  for (const { 0: token, index } of call.matchAll(TOKEN)) {
    if (token === '(') depth++;
    if (token === ')' && --depth === 0) return receiver + call.slice(0, index + 1).replace(/\r?\n/g, '\n  ');
  }
  return undefined;
}

module.exports = { callAt };
