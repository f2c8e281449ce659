// Imports WebAssembly as an ES module. The binary's imports are module specifiers, and its exports become the module's.

const { compile } = require('internal/modules/records');

const binding = internalBinding('modules');
const { WebAssembly } = /** @type {any} */ (globalThis);

/**
 * Generates an ES module that instantiates the binary, so that it is linked and ordered like any other module.
 * @param {string} url
 * @param {string} key The key under which the binary has been loaded.
 * @param {unknown} [bytes] The binary, if a hook has given it.
 */
function wrap(url, key, bytes = binding.bytes(key)) {
  let module;
  try {
    module = new WebAssembly.Module(bytes, {
      builtins: ['js-string'],
      importedStringConstants: 'wasm:js/string-constants',
    });
  } catch (error) {
    throw new WebAssembly.CompileError(`${url.slice(0, 1024)}: ${error.message}`);
  }
  /** @type {{ module: string, name: string }[]} */
  const imports = WebAssembly.Module.imports(module);
  /** @type {{ name: string }[]} */
  const exports = WebAssembly.Module.exports(module);
  const quote = JSON.stringify;
  const source = [
    ...imports.map((entry, index) => `import { ${quote(entry.name)} as i${index} } from ${quote(entry.module)};`),
    `const exported = import.meta.instantiate([${imports.map((_, index) => `i${index}`)}]);`,
    ...exports.map(
      ({ name }, index) => `const e${index} = exported(${quote(name)}); export { e${index} as ${quote(name)} };`,
    ),
  ];
  const wrapperKey = `${key} (wrapper)`;
  binding.define(wrapperKey, source.join('\n'), 'module');
  const record = compile(url, wrapperKey);

  /** @param {unknown[]} values One for each import. */
  const instantiate = (values) => {
    const byModule = Object.create(null);
    imports.forEach((entry, index) => {
      byModule[entry.module] ??= Object.create(null);
      byModule[entry.module][entry.name] = values[index];
    });
    const instance = new WebAssembly.Instance(module, byModule);
    return (/** @type {string} */ name) =>
      instance.exports[name] instanceof WebAssembly.Global ? instance.exports[name].value : instance.exports[name];
  };
  record.initMeta = (meta) => Object.assign(meta, { instantiate });
  return record;
}

module.exports = { wrap };
