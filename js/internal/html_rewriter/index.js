// Cloudflare Workers' `HTMLRewriter`, a global of tenants. `src/bindings/html_rewriter` explains the design.

const { invalidArgType, outOfRange } = require('internal/errors/codes');
const { Body } = require('internal/fetch/body');
const { deleteHeader, getHeader } = require('internal/fetch/header_list');
const { RewrittenFeed } = require('internal/html_rewriter/feed');
const { validateFunction } = require('internal/errors/validators');
const { defineInterface, toDictionary } = require('internal/webidl/common');
const { createResponse, stateOfResponse } = require('web/response');

const binding = internalBinding('html_rewriter');

const MAX_RULES = 4096;

class HTMLRewriter {
  /** @type {HTMLRule[]} */
  #rules = [];

  /**
   * @param {unknown} selector
   * @param {unknown} handlers
   */
  on(selector, handlers) {
    const text = `${selector}`;
    binding.checkSelector(text);
    return this.#add(text, handlers, ['element', 'comments', 'text']);
  }

  /** @param {unknown} handlers */
  onDocument(handlers) {
    return this.#add(undefined, handlers, ['doctype', 'comments', 'text', 'end']);
  }

  /** @param {unknown} response */
  transform(response) {
    const state = stateOfResponse(response);
    if (state === undefined) throw invalidArgType('response', 'an instance of Response', response);
    if (state.provenance.type === 'error') throw new TypeError('HTMLRewriter cannot transform an error response');
    const headers = state.headers.slice();
    let body = null;
    if (state.body !== null) {
      const rules = this.#rules.toSorted((a, b) => Number(a.selector === undefined) - Number(b.selector === undefined));
      body = new Body(undefined, new RewrittenFeed(state.body, rules, charsetOf(headers)));
      deleteHeader(headers, 'content-length');
    }
    const provenance = { type: 'default', url: '', redirected: false, immutable: false };
    return createResponse({ ...state, headersView: undefined, headers, body, provenance });
  }

  /**
   * @param {string | undefined} selector
   * @param {unknown} handlers
   * @param {HTMLHandlerName[]} names
   */
  #add(selector, handlers, names) {
    const owner = toDictionary(handlers, 'handlers');
    if (this.#rules.length === MAX_RULES) throw outOfRange('handlers', `at most ${MAX_RULES} sets`, MAX_RULES + 1);
    /** @type {any} */
    const rule = { __proto__: null, selector, owner };
    for (const name of names) {
      rule[name] = owner[name];
      if (rule[name] !== undefined) validateFunction(rule[name], `handlers.${name}`);
    }
    this.#rules.push(rule);
    return this;
  }
}
defineInterface(HTMLRewriter);

/** @param {string[]} headers */
function charsetOf(headers) {
  const type = getHeader(headers, 'content-type');
  if (type === null || !/charset/i.test(type)) return 'utf-8';
  try {
    return new (require('internal/util/mime').MIMEType)(type).params.get('charset') ?? 'utf-8';
  } catch {
    return 'utf-8';
  }
}

module.exports = { HTMLRewriter };
