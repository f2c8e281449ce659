// The loader's own steps for `import`, in the form of hooks. They end each chain.

const { validateArray } = require('internal/errors/validators');
const { checkAttributes } = require('internal/modules/interop');
const { conditionsFor } = require('internal/modules/lookup');
const { customization, pathOf } = require('internal/modules/records');
const { formatOfFile, isTypeScript, textOfSource } = require('internal/modules/sources');
const { Buffer } = require('node/buffer');
const { URL } = require('web/url');

const binding = internalBinding('modules');

/** The schemes that the loader knows. A hook may load any other. */
const OWN_SCHEME = /^(?:file|data|node):/;

/**
 * What the loader is to be told of a hook's conditions. Usually that is nothing, which lets it use its cache.
 * @type {(kind: 'import' | 'require', given: any) => string[] | undefined}
 */
function conditionsToApply(kind, given) {
  if (given === undefined) return customization.conditions[kind];
  const listed = given instanceof Set ? [...given] : given;
  validateArray(listed, 'conditions');
  return listed.join() === conditionsFor(kind).join() ? customization.conditions[kind] : listed.map(String);
}

/** @type {(specifier: string, context: any) => { url: string, format?: string | null }} */
function defaultResolve(specifier, { parentURL = workingURL(), conditions }) {
  const absolute = URL.parse(specifier, /^\.{0,2}\//.test(specifier) ? parentURL : undefined)?.href;
  if (absolute !== undefined && (!OWN_SCHEME.test(absolute) || absolute.startsWith('node:'))) return { url: absolute };
  const url = binding.resolveImport(specifier, `${parentURL}`, conditionsToApply('import', conditions));
  if (!url.startsWith('file:')) return { url, format: url.startsWith('node:') ? 'builtin' : undefined };
  try {
    return { url, format: formatOfFile(pathOf(url)) ?? null };
  } catch (error) {
    // A `load` hook may know what to make of the file.
    if (error.code !== 'ERR_UNKNOWN_FILE_EXTENSION') throw error;
    return { url, format: undefined };
  }
}

/** @type {(url: string, context: any) => { format: string, responseURL: string, source: Uint8Array | null }} */
function defaultLoad(url, context) {
  let format = context.format ?? undefined;
  let source = null;
  if (url.startsWith('file:')) {
    const path = require('internal/url/file').fileURLToPath(url);
    source = toBuffer(binding.readBytes(path));
    format ??= formatOfFile(path) ?? detectFormat(path, source);
  } else {
    const [[, found]] = binding.fetch([url], [url], undefined);
    format ??= found;
    if (found !== 'builtin') {
      source = found === 'wasm' ? toBuffer(binding.bytes(url)) : Buffer.from(`${binding.text(url)}`);
    }
  }
  const attributes = Object.entries(context.importAttributes ?? {});
  if (format === 'json' || attributes.length > 0) checkAttributes(url, format, attributes);
  return { format, responseURL: url, source };
}

/**
 * Tells by its syntax what a file is whose name and package do not say.
 * @type {(path: string, source: Uint8Array) => string}
 */
function detectFormat(path, source) {
  const suffix = isTypeScript(path) ? '-typescript' : '';
  try {
    binding.loadRequire(path);
    return `${binding.compileCommonJS(path, path) === undefined ? 'module' : 'commonjs'}${suffix}`;
  } catch {
    // The error is reported when the module is compiled, unless a hook first makes JavaScript of it.
    return `${/^\s*(?:import|export)\b/m.test(textOfSource(source)) ? 'module' : 'commonjs'}${suffix}`;
  }
}

/** @param {Uint8Array} bytes */
function toBuffer({ buffer, byteOffset, length }) {
  return Buffer.from(buffer, byteOffset, length);
}

/** The parent of what no module imports. */
function workingURL() {
  return binding.fileURL(process.cwd()).replace(/\/?$/, '/');
}

module.exports = { conditionsToApply, defaultLoad, defaultResolve, workingURL };
