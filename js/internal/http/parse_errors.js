// The errors of the HTTP parser, with the codes and positions that Node's gives.

const { METHODS } = require('internal/http/syntax');

/** @type {(code: string, reason: string) => Error} */
function parseError(code, reason) {
  return Object.assign(new Error(`Parse Error: ${reason}`), { code: `HPE_${code}`, reason });
}

/**
 * Throws if no request can start with the bytes from `start`, so that a client that speaks another protocol is told at
 * once, however little it has sent. Returns `start`.
 * @type {(bytes: any, start: number) => number}
 */
function checkMethod(bytes, start) {
  const text = bytes.toString('latin1', start, start + 16);
  for (let length = 1; length <= text.length; length++) {
    const prefix = text.slice(0, length);
    if (!METHODS.some((method) => `${method} `.startsWith(prefix))) {
      throw Object.assign(parseError('INVALID_METHOD', 'Invalid method encountered'), {
        bytesParsed: start + length - 1,
      });
    }
    if (prefix.endsWith(' ')) break;
  }
  return start;
}

/** @type {(error: any, bytes: any, start: number, isRequest: boolean) => Error} Names the fault of a head more exactly. */
function explain(error, bytes, start, isRequest) {
  try {
    if (isRequest) checkMethod(bytes, start);
  } catch (invalidMethod) {
    return invalidMethod;
  }
  if (error.code === 'HPE_HEADER_OVERFLOW') return Object.assign(error, { bytesParsed: bytes.length });
  const [head] = bytes.toString('latin1', start).split('\r\n\r\n', 1);
  return /\r[^\n]/.test(head) ? parseError('LF_EXPECTED', 'Missing expected LF after header value') : error;
}

module.exports = { checkMethod, explain, parseError };
