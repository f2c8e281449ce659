// HTTP's methods and tokens, and the checks that keep a program's text from ending a line or a message.

const { coded } = require('internal/errors/codes');

const METHODS =
  `ACL BIND CHECKOUT CONNECT COPY DELETE GET HEAD LINK LOCK M-SEARCH MERGE MKACTIVITY MKCALENDAR MKCOL MOVE
NOTIFY OPTIONS PATCH POST PROPFIND PROPPATCH PURGE PUT QUERY REBIND REPORT SEARCH SOURCE SUBSCRIBE TRACE UNBIND UNLINK
UNLOCK UNSUBSCRIBE`.split(/\s/);

const MAX_HEADER_SIZE = Number(require('internal/process/options').optionValue('--max-http-header-size') ?? 16 * 1024);

const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const NOT_FIELD_TEXT = /[^\t -~\x80-\xff]/;

/** @type {(name: any, label?: string) => void} */
function validateHeaderName(name, label = 'Header name') {
  if (typeof name !== 'string' || !TOKEN.test(name)) {
    throw coded(TypeError, 'ERR_INVALID_HTTP_TOKEN', `${label} must be a valid HTTP token ["${name}"]`);
  }
}

/** @type {(name: string, value: any) => void} */
function validateHeaderValue(name, value) {
  if (value === undefined) {
    throw coded(TypeError, 'ERR_HTTP_INVALID_HEADER_VALUE', `Invalid value "undefined" for header "${name}"`);
  }
  validateText(value, 'header content', name);
}

/** @type {(text: any, place: string, name?: string) => void} */
function validateText(text, place, name) {
  if (NOT_FIELD_TEXT.test(text)) {
    throw coded(
      TypeError,
      'ERR_INVALID_CHAR',
      `Invalid character in ${place}${name === undefined ? '' : ` ["${name}"]`}`,
    );
  }
}

/** @type {(token: string) => RegExp} Matches a comma-separated list that has this member. */
const listWith = (token) => new RegExp(`(?:^|,)[ \\t]*${token}[ \\t]*(?:,|$)`, 'i');

/** @type {(status: number) => boolean} */
const statusHasBody = (status) => status >= 200 && status !== 204 && status !== 304;

module.exports = {
  ENDS_CHUNKED: /(?:^|,)[ \t]*chunked[ \t]*$/i,
  HAS_CHUNKED: listWith('chunked'),
  HAS_CLOSE: listWith('close'),
  HAS_CONTINUE: listWith('100-continue'),
  HAS_KEEP_ALIVE: listWith('keep-alive'),
  HAS_UPGRADE: listWith('upgrade'),
  MAX_HEADER_SIZE,
  METHODS,
  NOT_FIELD_TEXT,
  TOKEN,
  statusHasBody,
  validateHeaderName,
  validateHeaderValue,
  validateText,
};
