// Reads a function's own text: which names it takes from outside, and how to write it so that it can stand alone.
//
// Each edit keeps the text's lengths and line breaks, so that positions in a copy are those in the user's file.

const { children, freeNames, targetsIn } = require('internal/language/syntax');

/** Takes the place of `import.meta`, which only a module may use,  and has the same length. */
const IMPORT_META = 'import$meta';

/** Expressions that a class evaluates as it is defined are replaced by one-letter names, from this one on. */
const FIRST_PLACEHOLDER = 0x4e00;

const PARSE_OPTIONS = {
  ecmaVersion: 'latest',
  allowImportExportEverywhere: true,
  allowSuperOutsideMethod: true,
  checkPrivateFields: false,
};

/**
 * @typedef {object} Member A method, getter or setter of a class.
 * @property {boolean} isStatic
 * @property {string | undefined} key `undefined` if the key is computed.
 * @property {string} text What the member's `toString` gives.
 */

/**
 * @typedef {{ parent: true } | { member: Member } | { variable: string }} Placeholder What a one-letter name stands
 *   for: the class that this one extends, a member's computed key, or the variable that is a field's computed key.
 */

class FunctionText {
  /**
   * For a method, whose `text` is blank up to its parameters: `async`, `*`, both or neither.
   * @type {string | undefined}
   */
  methodKeywords;
  /** The offset in `text` that V8 gives as the function's position. */
  anchor = 0;
  /**
   * The name after `function`. It is blanked in `text`, so it is a free name if the function uses it.
   * @type {string | undefined}
   */
  ownName;
  /** @type {Set<string>} The variables that the function assigns to, local ones included. */
  assigned = new Set();
  /** @type {Set<string>} Every identifier, property name and string in the function. */
  mentioned = new Set();
  /** The function has an expression such as `globalThis[key]`, which may reach any global. */
  indexesGlobalObject = false;
  /** @type {string | undefined} Why the function cannot stand alone, if it cannot. */
  problem;

  isClass = false;
  /** @type {Member[]} */
  members = [];
  /** @type {Placeholder[]} */
  placeholders = [];
  /** @type {string[]} The `#names` of instance fields, and `.brand` if the class has private methods. */
  privateFields = [];
  /** @type {string[]} */
  staticPrivateFields = [];

  /** The text before any edit. */
  #original;
  /** Where `text` starts in what was parsed. */
  #offset;

  /** @param {string} text @param {boolean} hasPrototype Tells a function from a method that is named `function`. */
  constructor(text, hasPrototype) {
    this.text = text;
    this.#original = text;
    const isMethodNamedFunction = !hasPrototype && /^function\s*\(/.test(text);
    const { node, offset, isMethod } = isMethodNamedFunction ? parseMethod(text) : parseFunction(text);
    this.#offset = offset;
    if (node.type === 'ClassExpression') this.#detachClass(node);
    else if (node.type === 'FunctionExpression') this.#detachFunction(node, isMethod);
    this.#scan(node, []);

    const free = freeNames(node);
    const unsupported = ['eval', 'super', 'arguments', 'new.target'].find((name) => free.has(name));
    if (unsupported === 'eval') this.problem = 'uses eval, which could reach any variable';
    else if (unsupported !== undefined) this.problem = `uses the ${unsupported} of the function around it`;
    if (isMethod && freeNames(node.body).has('super')) this.problem = 'uses super, and is apart from its object';
    if (this.mentioned.has(IMPORT_META)) free.add(IMPORT_META);
    this.freeNames = [...free];
  }

  /** @type {(node: any, isMethod: boolean) => void} */
  #detachFunction(node, isMethod) {
    if (isMethod) {
      this.#replace({ start: this.#offset, end: node.start }, '');
      this.methodKeywords = `${node.async ? 'async ' : ''}${node.generator ? '*' : ''}`;
    } else if (node.id !== null) {
      // The name of a declaration is a variable outside it, which may have been given another value since.
      this.ownName = node.id.name;
      this.#replace(node.id, '');
      node.id = null;
    }
    this.anchor = this.text.indexOf('(', node.start - this.#offset);
  }

  /**
   * Removes all code that would run as the class is defined, since its results are copied instead.
   * @type {(node: any) => void}
   */
  #detachClass(node) {
    this.isClass = true;
    if (node.superClass !== null) this.#addPlaceholder(node.superClass, { parent: true });
    node.superClass = null;
    for (const element of node.body.body) {
      if (element.type === 'StaticBlock') this.#replace(element, ';');
      else if (element.type === 'PropertyDefinition') this.#detachField(element);
      else if (element.kind === 'constructor') this.anchor = element.value.start - this.#offset;
      else this.#noteMethod(element);
    }
    node.body.body = node.body.body.filter((/** @type {any} */ element) => element.type !== 'StaticBlock');
  }

  /** @param {any} field */
  #detachField(field) {
    const { key } = field;
    const isPrivate = key.type === 'PrivateIdentifier';
    const privateFields = field.static ? this.staticPrivateFields : this.privateFields;
    if (isPrivate) privateFields.push(`#${key.name}`);
    if (field.static) {
      // A static field's value is copied with the class. Only a private one still has to be declared.
      if (field.value !== null) this.#replace({ start: isPrivate ? key.end : field.start, end: field.end }, ';');
      else if (!isPrivate) this.#replace(field, ';');
      Object.assign(field, { value: null, computed: false });
    } else if (field.computed && key.type === 'Identifier') {
      this.#addPlaceholder(key, { variable: key.name });
      field.computed = false;
    } else if (field.computed && key.type !== 'Literal' && key.object?.name !== 'Symbol') {
      this.problem = 'has a field whose name is computed';
    }
  }

  /** @param {any} method */
  #noteMethod(method) {
    const { key, computed } = method;
    if (key.type === 'PrivateIdentifier') {
      if (!method.static && !this.privateFields.includes('.brand')) this.privateFields.push('.brand');
      return;
    }
    const whole = this.#original.slice(method.start - this.#offset, method.end - this.#offset);
    const text = method.static ? whole.slice('static'.length).trimStart() : whole;
    const member = { isStatic: method.static, key: computed ? undefined : (key.name ?? `${key.value}`), text };
    this.members.push(member);
    if (!computed) return;
    this.#addPlaceholder(key, { member });
    // The names in the key's expression are no longer free names of the class.
    Object.assign(method, { computed: false, key: { type: 'Literal' } });
  }

  /** @type {(node: any, placeholder: Placeholder) => void} */
  #addPlaceholder(node, placeholder) {
    this.#replace(node, placeholderName(this.placeholders.length));
    this.placeholders.push(placeholder);
  }

  /** @type {(node: any, privateNames: string[]) => void} `privateNames` are those of the classes around the node. */
  #scan(node, privateNames) {
    if (node.type === 'Identifier') this.mentioned.add(node.name);
    else if (typeof node.value === 'string') this.mentioned.add(node.value);
    else if (node.type === 'PrivateIdentifier' && !privateNames.includes(node.name)) {
      this.problem = `uses #${node.name}, which is private to the class around it`;
    } else if (node.type === 'MetaProperty' && node.meta.name === 'import') {
      this.#replace(node, IMPORT_META);
      this.mentioned.add(IMPORT_META);
    }
    const hasVariableKey = node.computed && node.property?.type !== 'Literal';
    if (hasVariableKey && node.object?.name === 'globalThis') {
      this.indexesGlobalObject = true;
    }
    for (const target of writtenBy(node)) if (target.type === 'Identifier') this.assigned.add(target.name);
    const declared = node.type === 'ClassBody' ? node.body.map((/** @type {any} */ { key }) => key.name) : undefined;
    const known = declared === undefined ? privateNames : [...privateNames, ...declared];
    for (const child of children(node)) this.#scan(child, known);
  }

  /**
   * Blanks the range, apart from its line breaks, and writes the replacement over the first blanks.
   * @type {(range: { start: number, end: number }, replacement: string) => void}
   */
  #replace(range, replacement) {
    const start = range.start - this.#offset;
    const end = range.end - this.#offset;
    const blank = this.text.slice(start, end).replace(/./g, ' ');
    const rest = blank.replace(new RegExp(` {1,${replacement.length || 1}}`), replacement || ' ');
    this.text = this.text.slice(0, start) + rest + this.text.slice(end);
  }
}

/** @typedef {{ node: any, offset: number, isMethod: boolean }} Parsed */

/** @type {(text: string) => Parsed} */
function parseFunction(text) {
  try {
    const { node, offset } = parseBetween('function f() {(', text, ')}');
    if (/^(?:Class|Function|ArrowFunction)Expression$/.test(node.type)) return { node, offset, isMethod: false };
  } catch {
    // The text of a method is no expression.
  }
  return parseMethod(text);
}

/** @type {(text: string) => Parsed} */
function parseMethod(text) {
  const { node, offset } = parseBetween('function f() {(class {', text, '})}');
  return { node: node.body.body[0].value, offset, isMethod: true };
}

/** @type {(head: string, text: string, tail: string) => { node: any, offset: number }} */
function parseBetween(head, text, tail) {
  const program = require('vendor/acorn/dist/acorn').parse(`${head}${text}\n${tail}`, PARSE_OPTIONS);
  return { node: program.body[0].body.body[0].expression, offset: head.length };
}

/** @type {(node: any) => any[]} The variables and properties that the node itself sets or deletes. */
function writtenBy(node) {
  if (node.type === 'UpdateExpression' || node.operator === 'delete') return [node.argument];
  const assigns =
    node.type === 'AssignmentExpression' || node.type === 'ForInStatement' || node.type === 'ForOfStatement';
  return assigns ? targetsIn(node.left) : [];
}

/** @param {number} index */
function placeholderName(index) {
  return String.fromCharCode(FIRST_PLACEHOLDER + index);
}

module.exports = { FunctionText, IMPORT_META, PARSE_OPTIONS, placeholderName, writtenBy };
