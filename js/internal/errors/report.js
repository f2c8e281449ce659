// Shows an error with its file, its line and the source there.

const modules = internalBinding('modules');
const sourceMaps = internalBinding('source_maps');

/** A source line longer than this, as in minified code, is cut down to the part around the error. */
const MAX_EXCERPT = 200;

/** Matches the text that `excerpt` returns, at the start of a stack. */
const EXCERPT = /^.*:\d+\n.*\n\s*\^+\n/;

/**
 * For errors from other isolates: where each was made, according to the source maps of its own isolate.
 * @type {WeakMap<object, Place>}
 */
const foreignPlaces = new WeakMap();

/**
 * Formats an uncaught error for standard error.
 * @param {any} error
 * @param {Place} [thrownAt]
 */
function describeUncaught(error, thrownAt) {
  try {
    const stack = typeof error?.stack === 'string' ? error.stack : '';
    const place = isInUserCode(thrownAt) ? thrownAt : (foreignPlaces.get(error) ?? firstUserFrame(stack, lineOf));
    const shown = isInUserCode(thrownAt) ? toOriginal(thrownAt) : place;
    const heading = shown === undefined || EXCERPT.test(stack) ? '' : `${excerpt(shown)}\n`;
    return `${heading}${stack ? '' : 'Uncaught '}${show(error)}\n${hint(error, place)}`;
  } catch {
    return 'Uncaught exception, which cannot be shown because looking at it throws\n';
  }
}

/** @param {any} error */
function show(error) {
  try {
    return typeof error === 'string'
      ? error
      : require('internal/inspect/index').inspect(error, { depth: 5, customInspect: false });
  } catch {
    // `inspect` needs more of the language than a script may have left intact.
    return `${error.stack ?? error}`;
  }
}

/** @type {(error: unknown, place: Place | undefined) => string} */
function hint(error, place) {
  const isCommonJSName =
    error instanceof ReferenceError &&
    /^(?:require|module|exports|__filename|__dirname) is not defined$/.test(error.message);
  if (!isCommonJSName || !place?.file.startsWith('file:')) return '';
  return '\nThis file is an ES module. Use import, export and import.meta, or name it .cjs to make it CommonJS.\n';
}

/**
 * Puts the place of a syntax or link error at the top of its stack, which otherwise shows only the loader.
 * @template T
 * @param {T} error
 * @param {string} [file] For JSON, whose text V8 knows by no name.
 * @returns {T}
 */
function locate(error, file) {
  if (!(error instanceof SyntaxError)) return error;
  const place = internalBinding('event_loop').placeOf(error);
  place.file = file ?? place.file;
  return prependPlace(error, place);
}

/** @type {<T extends Error>(error: T, place: Place) => T} */
function prependPlace(error, place) {
  try {
    if (!isInUserCode(place) || EXCERPT.test(`${error.stack}`)) return error;
    error.stack = `${excerpt(toOriginal(place))}\n${error.stack}`;
  } catch {
    // A script's `Error.prepareStackTrace` has thrown. The error is still worth having.
  }
  return error;
}

/** @type {(place: Place | undefined) => place is Place} */
function isInUserCode(place) {
  return typeof place?.file === 'string' && !place.file.startsWith('node:') && place.text !== undefined;
}

/**
 * @param {string} stack
 * @param {(file: string, line: number) => string | undefined} readLine
 * @returns {Place | undefined}
 */
function firstUserFrame(stack, readLine) {
  const frame = /^ {4}at (?:.*? \(|async )?((?:\/|file:|[\w-]+:\/\/|\[).*):(\d+):(\d+)\)?$/m.exec(stack);
  if (frame === null) return undefined;
  const file = frame[1];
  const line = Number(frame[2]);
  const start = Number(frame[3]) - 1;
  const text = readLine(file, line);
  return text === undefined ? undefined : { file, line, text, start, end: start + 1 };
}

/**
 * Maps a place to the original source. Returns it unchanged unless a source map leads to the original text.
 * @type {(place: Place) => Place}
 */
function toOriginal(place) {
  const origin = sourceMaps.original(place.file, (place.line - 1) >>> 0, place.start >>> 0);
  if (origin === undefined) return place;
  const text = lineOf(origin[0], origin[1] + 1);
  return text === undefined ? place : { file: origin[0], line: origin[1] + 1, text, start: origin[2], end: 0 };
}

/**
 * Returns where an error was made, if a source map holds the text of that line.
 * @type {(error: any) => Place | undefined}
 */
function mappedPlaceOf(error) {
  try {
    return firstUserFrame(error.stack, lineInMaps);
  } catch {
    return undefined;
  }
}

/** @type {(file: string, line: number) => string | undefined} */
function lineInMaps(file, line) {
  return sourceMaps.originalLine(file, (line - 1) >>> 0);
}

/** @type {(file: string, line: number) => string | undefined} */
function lineOf(file, line) {
  return lineInMaps(file, line) ?? sourceOf(file)?.split(/\r\n|[\n\r\u2028\u2029]/)[line - 1];
}

/**
 * Returns a file's source. Loads the file if need be, since an error may come from a worker's file.
 * @param {string} file A path or a URL.
 */
function sourceOf(file) {
  const known = modules.text(file);
  if (known !== undefined) return known;
  try {
    const path = file.startsWith('file:') ? require('internal/modules/records').pathOf(file) : file;
    modules.loadRequire(path);
    return modules.text(path);
  } catch {
    return undefined;
  }
}

/** @param {Place} place */
function excerpt({ file, line, text, start, end }) {
  const from = text.length > MAX_EXCERPT ? Math.max(0, start - MAX_EXCERPT / 2) : 0;
  const shown = text.slice(from, from + MAX_EXCERPT).replace(/[\p{Cc}--\t]/gv, '?');
  const indent = shown.slice(0, start - from).replace(/[^\t]/g, ' ');
  const width = Math.max(1, Math.min(end - start, shown.length - indent.length));
  return `${file.slice(0, 1024)}:${line}\n${shown}\n${indent}${'^'.repeat(width)}\n`;
}

module.exports = { describeUncaught, foreignPlaces, locate, mappedPlaceOf, prependPlace };
