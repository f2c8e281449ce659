// The tokens that handlers get, apart from Element. Each can be used only until its handler has finished.

const { defineInterface } = require('internal/webidl/common');

/**
 * What the handlers of one token share.
 * @typedef {object} TokenState
 * @property {number} number
 * @property {InstanceType<typeof import('internal/html_rewriter/edit_list').EditList>} edits
 * @property {any} details The last item of the token's `HTMLToken`, kept up to date with the edits.
 * @property {boolean} isRemoved
 * @property {boolean} isEmptied An element whose content is left out.
 * @property {boolean} isRenamed An element with a new tag name.
 * @property {Function | undefined} endTagHandler
 */

const EXPIRED =
  'This content token is no longer valid. ' +
  'Content tokens are only valid during the execution of the relevant content handler.';

/** @type {(token: Token) => TokenState} Throws once the token has expired. */
let stateOf;
/** @type {(token: Token) => void} */
let expire;

class Token {
  /** @type {TokenState | undefined} */
  #state;

  /** @param {TokenState} state */
  constructor(state) {
    this.#state = state;
  }

  static {
    stateOf = (token) => {
      if (token.#state === undefined) throw new TypeError(EXPIRED);
      return token.#state;
    };
    expire = (token) => {
      token.#state = undefined;
    };
  }
}

/** @type {<T extends Token>(token: T, action: string, content: unknown, options: unknown) => T} */
function insert(token, action, content, options) {
  const { edits, number } = stateOf(token);
  edits.addContent(number, action, content, options);
  return token;
}

/** @type {<T extends Token>(token: T, action: string) => T} */
function remove(token, action) {
  const state = stateOf(token);
  state.edits.add(state.number, action);
  state.isRemoved = true;
  return token;
}

/**
 * Lower-cases ASCII letters only, as HTML does for names.
 * @param {string} name
 */
function toLowerCase(name) {
  return name.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** A token that stands at a place in the document. */
class PlacedToken extends Token {
  /**
   * @param {unknown} content
   * @param {unknown} [options]
   */
  before(content, options) {
    return insert(this, 'before', content, options);
  }
  /**
   * @param {unknown} content
   * @param {unknown} [options]
   */
  after(content, options) {
    return insert(this, 'after', content, options);
  }
  remove() {
    return remove(this, 'remove');
  }
}

/** An element, a comment or a chunk of text. */
class ContentToken extends PlacedToken {
  get removed() {
    return stateOf(this).isRemoved;
  }

  /**
   * @param {unknown} content
   * @param {unknown} [options]
   */
  replace(content, options) {
    stateOf(insert(this, 'replace', content, options)).isRemoved = true;
    return this;
  }
}

class Text extends ContentToken {
  get text() {
    return stateOf(this).details[0];
  }
  get lastInTextNode() {
    return stateOf(this).details[1];
  }
}

class Comment extends ContentToken {
  get text() {
    return stateOf(this).details;
  }

  set text(value) {
    const text = `${value}`;
    const state = stateOf(this);
    state.edits.addChecked(state.number, 'text', text);
    state.details = text;
  }
}

class EndTag extends PlacedToken {
  get name() {
    return toLowerCase(stateOf(this).details[0]);
  }

  set name(value) {
    const name = `${value}`;
    const { details, edits, number } = stateOf(this);
    edits.add(number, 'name', name);
    details[0] = name;
  }
}

class Doctype extends Token {
  get name() {
    return stateOf(this).details[0] ?? null;
  }
  get publicId() {
    return stateOf(this).details[1] ?? null;
  }
  get systemId() {
    return stateOf(this).details[2] ?? null;
  }
}

class DocumentEnd extends Token {
  /**
   * @param {unknown} content
   * @param {unknown} [options]
   */
  append(content, options) {
    return insert(this, 'append', content, options);
  }
}

for (const Class of [Comment, Doctype, DocumentEnd, EndTag, Text]) defineInterface(Class);

module.exports = {
  Comment,
  ContentToken,
  Doctype,
  DocumentEnd,
  EndTag,
  Text,
  expire,
  insert,
  remove,
  stateOf,
  toLowerCase,
};
