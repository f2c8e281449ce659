// Shows an error with its file, its line and the source there.

const modules = internalBinding('modules');
const sourceMaps = internalBinding('source_maps');

/** A longer line, as in minified code, is cut down to the part around the error. */
const MAX_EXCERPT = 200;

/** What `excerpt` begins with. */
const EXCERPT = /^.*:\d+\n.*\n\s*\^+\n/;

/** @type {WeakMap<object, Place>} Where errors from other isolates were made, by the source maps loaded there. */
const foreignPlaces = new WeakMap();

/**
 * The text for standard error.
 * @param {any} error
 * @param {Place} [thrownAt]
 */
function describeUncaught(error, thrownAt) {
  try {
    const stack = typeof error?.stack === 'string' ? error.stack : '';
    const place = isUsers(thrownAt) ? thrownAt : (foreignPlaces.get(error) ?? firstUserFrame(stack, lineOf));
    const shown = isUsers(thrownAt) ? toOriginal(thrownAt) : place;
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
  return error instanceof SyntaxError ? prependExcerpt(error, file) : error;
}

/** @type {<T>(error: T, file?: string) => T} As `locate`, for any kind of error. */
function prependExcerpt(error, file) {
  if (!(error instanceof Error)) return error;
  const place = internalBinding('event_loop').placeOf(error);
  place.file = file ?? place.file;
  try {
    if (!isUsers(place) || EXCERPT.test(`${error.stack}`)) return error;
    error.stack = `${excerpt(toOriginal(place))}\n${error.stack}`;
  } catch {
    // A script's `Error.prepareStackTrace` has thrown. The error is still worth having.
  }
  return error;
}

/** @type {(place: Place | undefined) => place is Place} */
function isUsers(place) {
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
  const [file, line, start] = [frame[1], Number(frame[2]), Number(frame[3]) - 1];
  const text = readLine(file, line);
  return text === undefined ? undefined : { file, line, text, start, end: start + 1 };
}

/** @type {(place: Place) => Place} The place in the original source, if a source map leads to its text. */
function toOriginal(place) {
  const origin = sourceMaps.original(place.file, (place.line - 1) >>> 0, place.start >>> 0);
  if (origin === undefined) return place;
  const text = lineOf(origin[0], origin[1] + 1);
  return text === undefined ? place : { file: origin[0], line: origin[1] + 1, text, start: origin[2], end: 0 };
}

/** @type {(error: any) => Place | undefined} Where an error was made, if a source map holds that line. */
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

/** @param {string} file A path or a URL. A worker's files are not loaded in this isolate yet. */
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

module.exports = { describeUncaught, foreignPlaces, locate, mappedPlaceOf, prependExcerpt };
