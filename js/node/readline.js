// node:readline: the callback form of the line editor in `internal/readline/`.

const { clearLine, clearScreenDown, cursorTo, moveCursor } = require('internal/readline/cursor');
const { InterfaceBase, ask, askForPromise } = require('internal/readline/interface');
const { emitKeypressEvents } = require('internal/readline/keys');

/** @type {(this: any, ...args: unknown[]) => any} */
function Interface(...args) {
  return this instanceof Interface ? InterfaceBase.call(this, args, complete) : createInterface(...args);
}
Object.setPrototypeOf(Interface, InterfaceBase);
Object.setPrototypeOf(Interface.prototype, InterfaceBase.prototype);

/** @type {(this: object, query: string, options?: any, callback?: any) => void} */
function question(query, options, callback) {
  if (typeof options === 'function') {
    callback = options;
    options = undefined;
  }
  if (typeof callback === 'function') ask(this, query, { answer: callback, fail() {}, signal: options?.signal });
}
Object.assign(question, {
  /** @type {(this: object, query: string, options?: object) => Promise<string>} */
  [Symbol.for('nodejs.util.promisify.custom')]: function question(query, options) {
    return askForPromise(this, query, options);
  },
});
Object.assign(Interface.prototype, { question });

/** @type {import('internal/readline/interface').Complete} A completer with two parameters takes a callback. */
function complete(rl, text, done) {
  if (rl.completer.length === 2) rl.completer(text, done);
  else done(null, rl.completer(text));
}

/** @type {(...args: unknown[]) => object} */
function createInterface(...args) {
  return Reflect.construct(Interface, args);
}

module.exports = {
  Interface,
  clearLine,
  clearScreenDown,
  createInterface,
  cursorTo,
  emitKeypressEvents,
  moveCursor,
  promises: require('node/readline/promises'),
};
