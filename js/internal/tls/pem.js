// Certificates and revocation lists between PEM and DER.

const { Buffer, asBuffer } = require('internal/buffer/index');
const { coded, invalidArgType } = require('internal/errors/codes');

/** @type {(value: unknown, name: string) => string} The text of an option that holds PEM. */
function pemText(value, name) {
  if (typeof value === 'string') return value.replace(/^\ufeff/, '');
  if (ArrayBuffer.isView(value)) return pemText(asBuffer(value).toString(), name);
  throw invalidArgType(name, 'of type string or an instance of Buffer, TypedArray, or DataView', value);
}

/** @type {(text: string, label: RegExp) => Uint8Array[]} The contents of each block whose label matches. */
function blocksOf(text, label) {
  const blocks = text.matchAll(/-----BEGIN ([A-Z\d ]+)-----([^-]*)-----END \1-----/g);
  return [...blocks].filter((block) => label.test(block[1])).map((block) => Buffer.from(block[2], 'base64'));
}

/** @param {string} text */
const certificatesOf = (text) => blocksOf(text, /^(?:TRUSTED |X509 )?CERTIFICATE$/);

/** @param {string} text */
const revocationListsOf = (text) => blocksOf(text, /^X509 CRL$/);

/** @type {(blocks: Uint8Array[], name: string) => Uint8Array[]} */
function expectSome(blocks, name) {
  if (blocks.length > 0) return blocks;
  throw coded(
    Error,
    'ERR_OSSL_PEM_NO_START_LINE',
    `no start line: ${name} is not the contents of a PEM file of its kind`,
  );
}

/** @type {(bytes: ArrayBufferView) => string} */
const toBase64 = (bytes) => /** @type {any} */ (asBuffer(bytes)).toString('base64');

/** @param {Uint8Array} der */
function toPem(der) {
  const lines = toBase64(der).replace(/.{1,64}/g, '$&\n');
  return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----`;
}

module.exports = { certificatesOf, expectSome, pemText, revocationListsOf, toBase64, toPem };
