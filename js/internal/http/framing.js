// Frames the body of an outgoing message, and joins what can go in one write.

const { Buffer } = require('internal/buffer/index');
const { coded } = require('internal/errors/codes');

/** The key of an `OutgoingMessage`'s private state, which Node's properties do not cover. */
const state = Symbol('state');
const NOT_ASCII = /[\x80-\xff]/;
/** The longest body that is copied to join it to its head in one write. */
const MAX_JOINED = 16 * 1024;

/** @type {(message: any, chunk: any, encoding: string | undefined, isLast: boolean, callback?: any) => boolean} */
function sendBody(message, chunk, encoding, isLast, callback) {
  if (typeof callback !== 'function') callback = undefined;
  let size = typeof chunk === 'string' ? Buffer.byteLength(chunk, encoding) : chunk.byteLength;
  if (!message._header) {
    if (isLast) message._contentLength = size;
    message._implicitHeader();
  }
  if (!message._hasBody) {
    if (size > 0 && message[state].rejectsBody) {
      throw coded(
        Error,
        'ERR_HTTP_BODY_NOT_ALLOWED',
        'Adding content for this request method or response status is not allowed.',
      );
    }
    chunk = '';
    size = 0;
  } else if (message.strictContentLength) {
    checkLength(message, size, isLast);
  }
  message[state].bodyBytes += size;
  if (!message.chunkedEncoding || !message._hasBody) return sendFramed(message, '', chunk, encoding, '', callback);
  const ending = isLast ? `0\r\n${message._trailer}\r\n` : '';
  if (size === 0) return sendFramed(message, '', '', undefined, ending, callback);
  return sendFramed(message, `${size.toString(16)}\r\n`, chunk, encoding, `\r\n${ending}`, callback);
}

/**
 * @type {(
 *   message: any,
 *   before: string,
 *   data: any,
 *   encoding: string | undefined,
 *   after: string,
 *   callback?: Function,
 * ) => boolean}
 */
function sendFramed(message, before, data, encoding, after, callback) {
  if (!message._headerSent && message._header) {
    message._headerSent = true;
    before = message._header + before;
  }
  if (before === '' && after === '') return message._writeRaw(data, encoding, callback);
  if (data.length === 0) return message._writeRaw(before + after, 'latin1', callback);
  const isUtf8 = typeof data === 'string' && (!encoding || encoding === 'utf8');
  if (isUtf8 && data.length <= MAX_JOINED && !NOT_ASCII.test(before) && !NOT_ASCII.test(after)) {
    return message._writeRaw(before + data + after, 'utf8', callback);
  }
  const { socket } = message;
  socket?.cork();
  try {
    message._writeRaw(before, 'latin1');
    if (after === '') return message._writeRaw(data, encoding, callback);
    message._writeRaw(data, encoding);
    return message._writeRaw(after, 'latin1', callback);
  } finally {
    socket?.uncork();
  }
}

/** @type {(message: any, size: number, isLast: boolean) => void} */
function checkLength(message, size, isLast) {
  const declared = message._contentLength;
  const total = message[state].bodyBytes + size;
  if (declared === null || message.chunkedEncoding || (isLast ? total === declared : total <= declared)) return;
  const text =
    `Response body's content-length of ${total} byte(s) ` +
    `does not match the content-length of ${declared} byte(s) set in header`;
  throw coded(Error, 'ERR_HTTP_CONTENT_LENGTH_MISMATCH', text);
}

module.exports = { sendBody, sendFramed, state };
