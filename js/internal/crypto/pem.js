// PEM: base64 between two labelled lines.

const { Buffer } = require('internal/buffer/index');
const { toOutput } = require('internal/crypto/bytes');

/**
 * Finds the first block whose label matches `labels`, a pattern. `encryption` is the value of its `DEK-Info` header.
 * @type {(bytes: Uint8Array, labels: string) => { label: string, der: Uint8Array, encryption?: string } | undefined}
 */
function readPem(bytes, labels) {
  /** @type {string} */
  const text = toOutput(bytes, 'latin1');
  const begin = new RegExp(`-----BEGIN (${labels})-----`).exec(text);
  const end = begin ? text.indexOf(`-----END ${begin[1]}-----`, begin.index) : -1;
  if (!begin || end < 0) return undefined;
  const block = text.slice(begin.index + begin[0].length, end);
  const header = /DEK-Info: *(\S+)/.exec(block);
  const body = header ? block.slice(header.index + header[0].length) : block;
  return { label: begin[1], der: Buffer.from(body, 'base64'), encryption: header?.[1] };
}

/** @type {(label: string, der: Uint8Array, encryption?: string) => string} */
function writePem(label, der, encryption) {
  const headers = encryption ? `Proc-Type: 4,ENCRYPTED\nDEK-Info: ${encryption}\n\n` : '';
  const lines = toOutput(der, 'base64').replace(/.{1,64}/g, '$&\n');
  return `-----BEGIN ${label}-----\n${headers}${lines}-----END ${label}-----\n`;
}

module.exports = { readPem, writePem };
