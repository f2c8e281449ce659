// TextEncoderStream and TextDecoderStream.

const { invalidArgType } = require('internal/errors/codes');
const { inspectMembers } = require('internal/inspect/members');
const { defineInterface } = require('internal/webidl/common');
const { TransformStream } = require('internal/webstreams/transform_stream');
const { TextDecoder, encodeUtf8 } = require('web/encoding');

/** @typedef {{ enqueue(chunk: unknown): void }} Controller */

class TextEncoderStream {
  #encoding = 'utf-8';
  /** The first half of a surrogate pair, when a chunk has ended with one. */
  #held = '';
  #transform = new TransformStream({
    transform: (/** @type {unknown} */ chunk, /** @type {Controller} */ controller) => {
      const text = `${this.#held}${chunk}`;
      const end = (text.charCodeAt(text.length - 1) & 0xfc00) === 0xd800 ? text.length - 1 : text.length;
      this.#held = text.slice(end);
      enqueueUnlessEmpty(controller, encodeUtf8(text.slice(0, end)));
    },
    flush: (/** @type {Controller} */ controller) => enqueueUnlessEmpty(controller, encodeUtf8(this.#held)),
  });

  get encoding() {
    return this.#encoding;
  }
  get readable() {
    return this.#transform.readable;
  }
  get writable() {
    return this.#transform.writable;
  }
}

class TextDecoderStream {
  #decoder;
  #transform;

  /** @param {string} [label] @param {object} [options] */
  constructor(label = undefined, options = undefined) {
    const decoder = new TextDecoder(label, options);
    this.#decoder = decoder;
    this.#transform = new TransformStream({
      transform(/** @type {unknown} */ chunk, /** @type {Controller} */ controller) {
        if (chunk === undefined) throw invalidArgType('chunk', 'an instance of ArrayBuffer or ArrayBufferView', chunk);
        enqueueUnlessEmpty(controller, decoder.decode(chunk, { stream: true }));
      },
      flush: (/** @type {Controller} */ controller) => enqueueUnlessEmpty(controller, decoder.decode()),
    });
  }

  get encoding() {
    return this.#decoder.encoding;
  }
  get fatal() {
    return this.#decoder.fatal;
  }
  get ignoreBOM() {
    return this.#decoder.ignoreBOM;
  }
  get readable() {
    return this.#transform.readable;
  }
  get writable() {
    return this.#transform.writable;
  }
}

/** @type {(controller: Controller, chunk: string | Uint8Array) => void} */
function enqueueUnlessEmpty(controller, chunk) {
  if (chunk.length > 0) controller.enqueue(chunk);
}

for (const Class of [TextEncoderStream, TextDecoderStream]) {
  defineInterface(Class);
  inspectMembers(Class, Object.keys(Class.prototype));
}

module.exports = { TextDecoderStream, TextEncoderStream };
