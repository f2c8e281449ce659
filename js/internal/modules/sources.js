// Sources as hooks and tools see them: files as they are on disk, and formats under Node's names.

const { customization } = require('internal/modules/records');

const binding = internalBinding('modules');

/** @param {string} path */
function isTypeScript(path) {
  return /\.[cm]?ts$/.test(path);
}

/**
 * Undefined if only the file's syntax can tell.
 * @param {string} path
 * @returns {string | undefined}
 */
function formatOfFile(path) {
  const format = binding.formatOf(path);
  if (format === 'ambiguous') return undefined;
  return isTypeScript(path) ? `${format}-typescript` : format;
}

/** @param {string | ArrayBufferLike | ArrayBufferView} source */
function textOfSource(source) {
  return typeof source === 'string' ? source : new (require('web/encoding').TextDecoder)().decode(source);
}

/** @param {string} path */
function readText(path) {
  return textOfSource(binding.readBytes(path));
}

/** @type {(path: string, text: string) => boolean} */
function isContentOf(path, text) {
  try {
    return readText(path) === text;
  } catch {
    return false;
  }
}

/**
 * Strips the types if `format` is one of TypeScript's, and gives the loader's name for what is left.
 * @type {(text: string, format: string | null | undefined, filename: string) => [text: string, format: any]}
 */
function toJavaScript(text, format, filename) {
  if (!format?.endsWith('typescript')) return [text, format ?? 'ambiguous'];
  const plainFormat = format === 'typescript' ? 'ambiguous' : format.slice(0, -'-typescript'.length);
  if (!isTypeScript(filename) || !isContentOf(filename, text)) return [binding.stripTypes(text, filename), plainFormat];
  binding.loadRequire(filename);
  return [/** @type {string} */ (binding.text(filename)), plainFormat];
}

/**
 * What `require` is to compile when hooks, or a tool's `_compile`, want to see it first. `isOnDisk` says that the
 * loader has the same source under `filename`.
 * @type {(filename: string) => { text: string, format: string | undefined, isOnDisk: boolean }}
 */
function sourceForTools(filename) {
  const isPath = filename[0] === '/';
  let ownFormat = isPath && /\.[cm]?[jt]s$/.test(filename) ? formatOfFile(filename) : undefined;
  if (isTypeScript(filename)) ownFormat ??= 'typescript';
  const { text, format } = customization.requires?.load(filename, ownFormat) ?? {
    text: readText(filename),
    format: ownFormat,
  };
  const isOnDisk = isPath && format === ownFormat && !isTypeScript(filename) && isLoadedAs(filename, text);
  return { text, format, isOnDisk };
}

/**
 * Has the loader load a file, and tells whether that gave `text`. Only then may shared code be used for the text.
 * @type {(filename: string, text: string) => boolean}
 */
function isLoadedAs(filename, text) {
  try {
    binding.loadRequire(filename);
    return binding.text(filename) === text;
  } catch {
    return false;
  }
}

module.exports = { formatOfFile, isLoadedAs, isTypeScript, readText, sourceForTools, textOfSource, toJavaScript };
