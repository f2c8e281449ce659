// `WebAssembly.compileStreaming` and `instantiateStreaming`. Compiling begins once the whole body has arrived.

const { coded, invalidArgType } = require('internal/errors/codes');

const wasm = Reflect.get(globalThis, 'WebAssembly');

/** @param {unknown} source @param {object} [options] */
async function compileStreaming(source, options = undefined) {
  return wasm.compile(await readModule(source), options);
}

/** @param {unknown} source @param {object} [imports] @param {object} [options] */
async function instantiateStreaming(source, imports = undefined, options = undefined) {
  return wasm.instantiate(await readModule(source), imports, options);
}

/** @param {any} source A Response, or a promise of one. */
async function readModule(source) {
  const response = await source;
  if (!(response instanceof /** @type {any} */ (require('web/response').Response))) {
    throw invalidArgType('source', 'an instance of Response or a Promise resolving to one', response);
  }
  const type = response.headers.get('content-type');
  if (type?.toLowerCase() !== 'application/wasm') throw unusable(`has unsupported MIME type '${type}'`);
  if (!response.ok) throw unusable(`has status code ${response.status}`);
  if (response.bodyUsed) throw unusable('body has already been used');
  return response.arrayBuffer();
}

/** @param {string} fault */
function unusable(fault) {
  return coded(TypeError, 'ERR_WEBASSEMBLY_RESPONSE', `WebAssembly response ${fault}`);
}

module.exports = { compileStreaming, instantiateStreaming };
