// Importing WebAssembly. Its imports are ES module specifiers, and its exports become the module's.

const { compile } = require('internal/modules/records');

const binding = internalBinding('modules');
const { WebAssembly } = /** @type {any} */ (globalThis);

/**
 * Writes an ES module that instantiates it, so that it is linked and ordered like any other.
 * @param {string} url
 * @param {string} key Under which its bytes have been loaded.
 */
function wrap(url, key) {
  let module;
  try {
    module = new WebAssembly.Module(binding.bytes(key), {
      builtins: ['js-string'],
      importedStringConstants: 'wasm:js/string-constants',
    });
  } catch (error) {
    throw new WebAssembly.CompileError(`${url.slice(0, 1024)}: ${error.message}`);
  }
  /** @type {{ module: string, name: string }[][]} */
  const [imports, exports] = [WebAssembly.Module.imports(module), WebAssembly.Module.exports(module)];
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
    imports.forEach((entry, index) => ((byModule[entry.module] ??= Object.create(null))[entry.name] = values[index]));
    const instance = new WebAssembly.Instance(module, byModule);
    return (/** @type {string} */ name) =>
      instance.exports[name] instanceof WebAssembly.Global ? instance.exports[name].value : instance.exports[name];
  };
  record.initMeta = (meta) => Object.assign(meta, { instantiate });
  return record;
}

module.exports = { wrap };
