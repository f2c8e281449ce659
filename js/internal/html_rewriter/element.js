// The token of a start tag. Its details are its name, its namespace, its attributes and whether it has an end tag.

const { ContentToken, insert, remove, stateOf, toLowerCase } = require('internal/html_rewriter/tokens');
const { validateFunction } = require('internal/errors/validators');
const { defineInterface } = require('internal/webidl/common');

const CHANGED =
  'The attributes of this element have been modified during iteration. ' +
  'You must create a new iterator after modifying attributes.';

class Element extends ContentToken {
  /** How often this handler has changed the attributes. */
  #changes = 0;

  get tagName() {
    return toLowerCase(stateOf(this).details[0]);
  }

  set tagName(value) {
    const name = `${value}`;
    const state = stateOf(this);
    state.edits.addChecked(state.number, 'tagName', name);
    state.details[0] = name;
    state.isRenamed = true;
  }

  get namespaceURI() {
    return stateOf(this).details[1];
  }

  get attributes() {
    return this.#iterate(this.#attributes, this.#changes);
  }

  /** @param {unknown} name */
  getAttribute(name) {
    const index = this.#indexOf(`${name}`);
    return index < 0 ? null : this.#attributes[index + 1];
  }

  /** @param {unknown} name */
  hasAttribute(name) {
    return this.#indexOf(`${name}`) >= 0;
  }

  /**
   * @param {unknown} name
   * @param {unknown} value
   */
  setAttribute(name, value) {
    const key = toLowerCase(`${name}`);
    const text = `${value}`;
    const { edits, number } = stateOf(this);
    edits.addChecked(number, 'setAttribute', key, text);
    const index = this.#indexOf(key);
    if (index < 0) this.#attributes.push(key, text);
    else this.#attributes[index + 1] = text;
    this.#changes++;
    return this;
  }

  /** @param {unknown} name */
  removeAttribute(name) {
    const key = toLowerCase(`${name}`);
    const { details, edits, number } = stateOf(this);
    edits.add(number, 'removeAttribute', key);
    details[2] = this.#attributes.filter((_, index, all) => all[index - (index % 2)] !== key);
    this.#changes++;
    return this;
  }

  /**
   * @param {unknown} content
   * @param {unknown} [options]
   */
  prepend(content, options) {
    return insert(this, 'prepend', content, options);
  }
  /**
   * @param {unknown} content
   * @param {unknown} [options]
   */
  append(content, options) {
    return insert(this, 'append', content, options);
  }
  /**
   * @param {unknown} content
   * @param {unknown} [options]
   */
  setInnerContent(content, options) {
    return emptied(insert(this, 'setInnerContent', content, options));
  }
  /**
   * @param {unknown} content
   * @param {unknown} [options]
   */
  replace(content, options) {
    return emptied(super.replace(content, options));
  }
  remove() {
    return emptied(super.remove());
  }
  removeAndKeepContent() {
    return remove(this, 'removeAndKeepContent');
  }

  /**
   * Sets the handler for this element's end tag, in place of any earlier one.
   * @param {Function} handler
   */
  onEndTag(handler) {
    validateFunction(handler, 'handler');
    const state = stateOf(this);
    if (!state.details[3]) throw new TypeError('Parser error: No end tag.');
    state.endTagHandler = handler;
  }

  /** @returns {string[]} Names in lower case alternate with values. */
  get #attributes() {
    return stateOf(this).details[2];
  }

  /** @param {string} name */
  #indexOf(name) {
    const key = toLowerCase(name);
    return this.#attributes.findIndex((item, index) => index % 2 === 0 && item === key);
  }

  /**
   * @param {string[]} attributes
   * @param {number} changes
   */
  *#iterate(attributes, changes) {
    for (let index = 0; ; index += 2) {
      stateOf(this);
      if (this.#changes !== changes) throw new Error(CHANGED);
      if (index === attributes.length) return;
      yield [attributes[index], attributes[index + 1]];
    }
  }
}
defineInterface(Element);

/** @type {<T extends InstanceType<typeof ContentToken>>(element: T) => T} */
function emptied(element) {
  stateOf(element).isEmptied = true;
  return element;
}

module.exports = { Element };
