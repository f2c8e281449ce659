// `module.SourceMap` and `module.findSourceMap`, for tools. Stacks use the maps of `src/bindings/source_maps` instead.

const { invalidArgValue, unsupported } = require('internal/errors/codes');
const { validateBoolean, validateObject } = require('internal/errors/validators');
const { structuredClone } = require('internal/messaging/clone');
const { filenameOf, textOf } = require('internal/modules/records');

const binding = internalBinding('source_maps');

const BASE64 = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/';

/**
 * All lines and columns count from zero.
 * @typedef {object} MapEntry
 * @property {number} generatedLine
 * @property {number} generatedColumn
 * @property {string} [originalSource]
 * @property {number} [originalLine]
 * @property {number} [originalColumn]
 * @property {string} [name]
 */

class SourceMap {
  #payload;
  #lineLengths;
  /** @type {MapEntry[]} In the order of the generated code. */
  #entries;

  /**
   * @param {any} payload
   * @param {{ lineLengths?: number[] }} [options]
   */
  constructor(payload, { lineLengths } = {}) {
    validateObject(payload, 'payload');
    this.#payload = structuredClone(payload);
    this.#lineLengths = lineLengths && [...lineLengths];
    /** @type {{ offset: { line: number, column: number }, map: any }[]} */
    const sections = payload.sections ?? [{ offset: { line: 0, column: 0 }, map: payload }];
    this.#entries = sections
      .flatMap(({ map, offset }) => [...entriesOf(map, offset)])
      .toSorted((one, other) => compare(one, other.generatedLine, other.generatedColumn));
  }

  get payload() {
    return structuredClone(this.#payload);
  }

  get lineLengths() {
    return this.#lineLengths && [...this.#lineLengths];
  }

  /** @type {(line: number, column: number) => Partial<MapEntry>} Finds the last entry that is not after the place. */
  findEntry(line, column) {
    let low = 0;
    let high = this.#entries.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (compare(this.#entries[middle], line, column) <= 0) low = middle + 1;
      else high = middle;
    }
    return { ...this.#entries[low - 1] };
  }

  /** @type {(lineNumber: number, columnNumber: number) => object} These count from one, as in a stack. */
  findOrigin(lineNumber, columnNumber) {
    const entry = /** @type {Required<MapEntry>} */ (this.findEntry(lineNumber - 1, columnNumber - 1));
    if (entry.originalSource === undefined) return {};
    return {
      name: entry.name,
      fileName: entry.originalSource,
      lineNumber: entry.originalLine + lineNumber - entry.generatedLine,
      columnNumber: entry.originalColumn + columnNumber - entry.generatedColumn,
    };
  }
}

/** @type {(entry: MapEntry, line: number, column: number) => number} */
function compare({ generatedLine, generatedColumn }, line, column) {
  return generatedLine - line || generatedColumn - column;
}

/** @type {(map: any, offset: { line: number, column: number }) => Generator<MapEntry>} */
function* entriesOf({ mappings, sources = [], names = [] }, offset) {
  if (typeof mappings !== 'string') throw invalidArgValue('payload.mappings', mappings, 'must be a string');
  // Each field of a segment is a difference from the last: the column, the source, its line and column, and the name.
  const totals = [offset.column, 0, 0, 0, 0];
  for (const [index, line] of mappings.split(';').entries()) {
    for (const fields of line.split(',').filter(Boolean).map(decodeSegment)) {
      fields.forEach((difference, field) => (totals[field] += difference));
      const hasOrigin = fields.length >= 4;
      yield {
        generatedLine: offset.line + index,
        generatedColumn: totals[0],
        originalSource: hasOrigin ? sources[totals[1]] : undefined,
        originalLine: hasOrigin ? totals[2] : undefined,
        originalColumn: hasOrigin ? totals[3] : undefined,
        name: fields.length >= 5 ? names[totals[4]] : undefined,
      };
    }
    totals[0] = 0;
  }
}

/** @param {string} segment Numbers in base 32, lowest digit first. A sixth bit says that more digits follow. */
function decodeSegment(segment) {
  const numbers = [];
  let value = 0;
  let scale = 1;
  for (const character of segment) {
    const digit = BASE64.indexOf(character);
    if (digit < 0) throw invalidArgValue('payload.mappings', segment, 'must be in Base64');
    value += (digit % 32) * scale;
    scale *= 32;
    if (digit >= 32) continue;
    // The lowest bit is the sign.
    numbers.push(value % 2 === 1 ? (1 - value) / 2 : value / 2);
    value = 0;
    scale = 1;
  }
  return numbers;
}

/** @type {Map<string, { text: string, map: SourceMap }>} By URL, with the module's text that each map is for. */
const found = new Map();

/** @param {unknown} path A loaded module's path or URL. */
function findSourceMap(path) {
  if (typeof path !== 'string') return undefined;
  const url = path[0] === '/' ? internalBinding('modules').fileURL(path) : path;
  // The native has read the map within its limits, and found it sound.
  const script = [url, filenameOf(url)].find((name) => binding.hasMap(name));
  if (script === undefined) return undefined;
  const text = /** @type {string} */ (textOf(script));
  if (found.get(url)?.text !== text) found.set(url, { text, map: readMap(url, text) });
  return found.get(url)?.map;
}

/** @type {(url: string, text: string) => SourceMap} */
function readMap(url, text) {
  const { URL } = require('web/url');
  const [, reference] = /=([^\r\n]*?)\s*(?:\*\/)?\s*$/m.exec(text.slice(text.lastIndexOf('sourceMappingURL='))) ?? [];
  const isInline = reference.startsWith('data:');
  const base = isInline ? url : new URL(reference, url).href;
  const json = isInline ? decodeDataURL(reference) : require('internal/modules/sources').readText(filenameOf(base));
  const payload = JSON.parse(json.slice(json.indexOf('{')));
  const root = payload.sourceRoot ?? '';
  payload.sources &&= payload.sources.map((/** @type {string} */ name) => URL.parse(root + name, base)?.href ?? name);
  payload.sourceRoot = '';
  return new SourceMap(payload, { lineLengths: text.split(/[\n\u2028\u2029]/).map((line) => line.length) });
}

/** @param {string} url */
function decodeDataURL(url) {
  const comma = url.indexOf(',');
  const body = decodeURIComponent(url.slice(comma + 1));
  return url.endsWith(';base64', comma) ? require('node/buffer').Buffer.from(body, 'base64').toString() : body;
}

function getSourceMapsSupport() {
  return { enabled: binding.isEnabled(), nodeModules: binding.coversPackages(), generatedCode: false };
}

/** @type {(enabled: boolean, options?: any) => void} */
function setSourceMapsSupport(enabled, options = {}) {
  validateBoolean(enabled, 'enabled');
  validateObject(options, 'options');
  const { nodeModules = false, generatedCode = false } = options;
  validateBoolean(nodeModules, 'options.nodeModules');
  validateBoolean(generatedCode, 'options.generatedCode');
  if (enabled && generatedCode) throw unsupported('Following source maps in generated code');
  binding.setEnabled(enabled, nodeModules);
}

module.exports = { SourceMap, findSourceMap, getSourceMapsSupport, setSourceMapsSupport };
