// The edits that handlers have made, until the native rewriter applies them.

const { toDictionary } = require('internal/webidl/common');
const { Response, stateOfResponse } = require('web/response');

const binding = internalBinding('html_rewriter');

/** Matches text that is valid as a tag name, an attribute name or a comment in any charset, and needs no check. */
const PLAIN_NAME = /^[a-z][\w:-]*$/i;

class EditList {
  #charset;
  /** @type {HTMLEdits} */
  #items = [];
  /** @type {Promise<unknown>[]} Streams that are being read into `#items`. */
  #reads = [];

  /** @param {string} charset */
  constructor(charset) {
    this.#charset = charset;
  }

  /**
   * @param {number} token
   * @param {string} action
   * @param {string} [text]
   * @param {string | boolean} [extra]
   */
  add(token, action, text = '', extra = false) {
    this.#items.push(token, action, text, extra);
  }

  /**
   * Throws if the name or the comment is not allowed.
   * @param {number} token
   * @param {'tagName' | 'setAttribute' | 'text'} action
   * @param {string} text
   * @param {string} [value]
   */
  addChecked(token, action, text, value) {
    if (!PLAIN_NAME.test(text)) binding.checkEdit(this.#charset, action, text);
    this.add(token, action, text, value);
  }

  /**
   * @param {number} token
   * @param {string} action
   * @param {any} content Text, or a ReadableStream or a Response of UTF-8.
   * @param {unknown} options
   */
  addContent(token, action, content, options) {
    const isHTML = Boolean(toDictionary(options, 'options').html);
    const isStream = content?.[Symbol.toStringTag] === 'ReadableStream';
    const response = isStream ? new Response(content) : content;
    const state = stateOfResponse(response);
    if (state === undefined) return this.add(token, action, `${content}`, isHTML);
    state.body?.checkUsable();
    const items = this.#items;
    const textIndex = items.length + 2;
    this.add(token, action, '', isHTML);
    const read = response.arrayBuffer().then((/** @type {ArrayBuffer} */ bytes) => {
      const { TextDecoder } = require('web/encoding');
      items[textIndex] = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(bytes);
    });
    // `take` reports the failure, unless the transform has ended by then.
    read.catch(() => {});
    this.#reads.push(read);
  }

  async take() {
    for (const read of this.#reads.splice(0)) await read;
    const items = this.#items;
    this.#items = [];
    return items;
  }
}

module.exports = { EditList };
