import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

test('URLPattern', () => {
  const pattern = new URLPattern('https://*.example.com/books/:id(\\d+)');
  equal(pattern.exec('https://shop.example.com/books/42').pathname.groups.id, '42');
  equal(pattern.test('/books/none', 'https://shop.example.com'), false);
  equal(new URLPattern('wss://example.com:443/').port, '');
  throws(() => new URLPattern('/relative'), { name: 'TypeError' });
});

test('navigator', () => {
  equal(navigator instanceof Navigator, true);
  equal(navigator.hardwareConcurrency >= 1, true);
  equal(/^[\w.]+\/\d/.test(navigator.userAgent), true);
  equal(navigator.platform.toLowerCase().startsWith('linux '), true);
  deepEqual(Intl.getCanonicalLocales(navigator.language), [...navigator.languages]);
  throws(() => new Navigator(), { code: 'ERR_ILLEGAL_CONSTRUCTOR' });
});

// A module that exports `f`, a function that returns 42.
const MODULE = Uint8Array.fromHex('0061736d010000000105016000017f03020100070501016600000a06010400412a0b');
const served = (init) => new Response(MODULE, { headers: { 'content-type': 'application/wasm' }, ...init });

test('WebAssembly from a response', async () => {
  equal((await WebAssembly.instantiateStreaming(Promise.resolve(served()))).instance.exports.f(), 42);
  equal((await WebAssembly.compileStreaming(served())) instanceof WebAssembly.Module, true);
  for (const [source, code] of [
    [MODULE, 'ERR_INVALID_ARG_TYPE'],
    [served({ headers: {} }), 'ERR_WEBASSEMBLY_RESPONSE'],
    [served({ status: 404 }), 'ERR_WEBASSEMBLY_RESPONSE'],
  ]) await rejects(WebAssembly.compileStreaming(source), { code });
});
