// Splits a stream of bytes or text into lines.

const { StringDecoder } = /** @type {any} */ (require('node/string_decoder'));

const LINE_END = /\r\n|[\n\r\u2028\u2029]/;

class LineSplitter {
  #decoder = new StringDecoder('utf8');
  /** @type {number | undefined} When the last chunk came, if it ended in a carriage return. */
  #returnedAt;
  /** The start of a line whose end has not come. */
  unfinished = '';

  /**
   * @param {string | Uint8Array} chunk
   * @param {number} crlfDelay How soon a line feed must follow a carriage return to belong to it.
   * @returns {string[]} The lines that this chunk finishes.
   */
  split(chunk, crlfDelay) {
    let text = this.#decoder.write(chunk);
    if (text === '') return [];
    if (text[0] === '\n' && this.#returnedAt !== undefined && Date.now() - this.#returnedAt <= crlfDelay) {
      text = text.slice(1);
    }
    this.#returnedAt = text.endsWith('\r') ? Date.now() : undefined;
    const lines = text.split(LINE_END);
    lines[0] = this.unfinished + lines[0];
    this.unfinished = lines.pop() ?? '';
    return lines;
  }
}

module.exports = { LineSplitter };
