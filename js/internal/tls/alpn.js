// Lists of ALPN protocols, as arrays of names and in the wire format.

const { Buffer, asBuffer } = require('internal/buffer/index');
const { coded, invalidArgType, invalidArgValue, outOfRange } = require('internal/errors/codes');
const { validateFunction } = require('internal/errors/validators');

/** @type {(protocols: unknown) => Uint8Array[]} */
function readProtocols(protocols) {
  const names = [];
  if (ArrayBuffer.isView(protocols)) {
    for (let rest = asBuffer(protocols); rest.length > 0; rest = rest.subarray(1 + rest[0])) {
      if (rest[0] >= rest.length) throw invalidArgValue('ALPNProtocols', protocols);
      names.push(rest.subarray(1, 1 + rest[0]));
    }
  } else if (Array.isArray(protocols)) {
    names.push(...protocols.map((name) => Buffer.from(name)));
  } else if (protocols != null) {
    throw invalidArgType('options.ALPNProtocols', 'an instance of Array, Buffer, TypedArray, or DataView', protocols);
  }
  for (const { length } of names) {
    if (length < 1 || length > 255) throw outOfRange('the length of an ALPN protocol', '>= 1 && <= 255', length);
  }
  if (names.length > 255) throw outOfRange('the number of ALPN protocols', '<= 255', names.length);
  return names;
}

/** @type {(protocols: unknown, target: any) => void} Sets `target.ALPNProtocols` to the list in the wire format. */
function convertALPNProtocols(protocols, target) {
  if (protocols == null) return;
  target.ALPNProtocols = Buffer.concat(readProtocols(protocols).flatMap((name) => [Uint8Array.of(name.length), name]));
}

/** @param {Record<string, any>} options The options of a server, or of a server's socket. */
function checkCallbacks({ ALPNCallback, ALPNProtocols, SNICallback }) {
  if (SNICallback) validateFunction(SNICallback, 'options.SNICallback');
  if (ALPNCallback) validateFunction(ALPNCallback, 'options.ALPNCallback');
  if (ALPNCallback && ALPNProtocols) {
    const message = 'The ALPNCallback and ALPNProtocols TLS options are mutually exclusive';
    throw coded(TypeError, 'ERR_TLS_ALPN_CALLBACK_WITH_PROTOCOLS', message);
  }
}

module.exports = { checkCallbacks, convertALPNProtocols, readProtocols };
