// Calls a script's handlers with the tokens of one document, one call at a time.

const { EditList } = require('internal/html_rewriter/edit_list');
const { Element } = require('internal/html_rewriter/element');
const { Comment, Doctype, DocumentEnd, EndTag, Text, expire } = require('internal/html_rewriter/tokens');

/** @typedef {import('internal/html_rewriter/tokens').TokenState} TokenState */

const CLASSES = { element: Element, endTag: EndTag, text: Text, comments: Comment, doctype: Doctype, end: DocumentEnd };

class Dispatcher {
  /** No handler is called once this is set. */
  isStopped = false;

  #rules;
  #edits;
  #tokenCount = 0;
  /** @type {Map<number, TokenState>} The open elements whose end tag needs work here, by token number. */
  #open = new Map();
  /** How many of the open elements have had their content removed. */
  #emptied = 0;
  /** @type {any[]} The details of the last end tag, which the next token shares if it is the same tag. */
  #endTag = [];

  /**
   * @param {HTMLRule[]} rules
   * @param {string} charset
   */
  constructor(rules, charset) {
    this.#rules = rules;
    this.#edits = new EditList(charset);
  }

  /**
   * @param {HTMLToken[]} tokens
   * @returns {Promise<HTMLEdits>} The edits that the handlers made to the tokens.
   */
  async run(tokens) {
    for (const [kind, rules, details] of tokens) {
      /** @type {TokenState} */
      const state = {
        number: this.#tokenCount++,
        edits: this.#edits,
        details,
        isRemoved: kind === 'element' && this.#emptied > 0,
        isEmptied: false,
        isRenamed: false,
        endTagHandler: undefined,
      };
      const endTagRule = kind === 'endTag' ? this.#leave(state) : undefined;
      for (const index of rules) {
        const rule = kind === 'endTag' ? endTagRule : this.#rules[index];
        if (rule === undefined || this.isStopped) break;
        const token = new CLASSES[kind](state);
        try {
          const result = Reflect.apply(/** @type {any} */ (rule)[kind], rule.owner, [token]);
          if (typeof result?.then === 'function') await result;
        } finally {
          expire(token);
        }
      }
      if (kind === 'element' && details[3]) this.#enter(state);
    }
    return this.#edits.take();
  }

  /** @param {TokenState} element */
  #enter(element) {
    if (element.isEmptied) this.#emptied++;
    if (element.isEmptied || element.isRenamed || element.endTagHandler) this.#open.set(element.number, element);
  }

  /**
   * @param {TokenState} endTag
   * @returns {{ owner: undefined, endTag: Function } | undefined} The element's `onEndTag` handler, as a rule.
   */
  #leave(endTag) {
    const element = this.#open.get(endTag.details[1]);
    if (endTag.details[2] === this.#endTag[2]) endTag.details = this.#endTag;
    this.#endTag = endTag.details;
    if (element === undefined) return undefined;
    this.#open.delete(element.number);
    if (element.isEmptied) this.#emptied--;
    if (element.isRenamed) endTag.details[0] = element.details[0];
    return element.endTagHandler && { owner: undefined, endTag: element.endTagHandler };
  }
}

module.exports = { Dispatcher };
