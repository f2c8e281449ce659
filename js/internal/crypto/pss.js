// The parameters of RSASSA-PSS, in keys and certificates (RFC 4055).

const { membersOf, numberOf, oidOf, readFirst, write } = require('internal/crypto/asn1');
const { unsupported } = require('internal/errors/codes');

const MGF1 = '1.2.840.113549.1.1.8';

/** @type {Record<string, string>} */
const HASH_OIDS = { sha1: '1.3.14.3.2.26' };
for (const [index, name] of ['sha256', 'sha384', 'sha512', 'sha224', 'sha512-224', 'sha512-256'].entries()) {
  HASH_OIDS[name] = `2.16.840.1.101.3.4.2.${index + 1}`;
}

/** @type {(parameters: import('internal/crypto/asn1').Element) => PssParameters} */
function readPssParameters(parameters) {
  const [hash, mask, salt] = [0xa0, 0xa1, 0xa2].map((tag) => {
    const member = membersOf(parameters).find((member) => member.tag === tag);
    return member && readFirst(member.bytes);
  });
  if (mask && oidOf(membersOf(mask)[0]) !== MGF1) throw unsupported('RSA-PSS with a mask other than MGF1');
  return {
    hashAlgorithm: hash ? hashIn(hash) : 'sha1',
    mgf1HashAlgorithm: mask ? hashIn(membersOf(mask)[1]) : 'sha1',
    saltLength: salt ? numberOf(salt) : 20,
  };
}

/** @param {import('internal/crypto/asn1').Element} algorithm */
function hashIn(algorithm) {
  const oid = oidOf(membersOf(algorithm)[0]);
  const name = Object.keys(HASH_OIDS).find((name) => HASH_OIDS[name] === oid);
  if (!name) throw unsupported(`RSA-PSS with the hash ${oid}`);
  return name;
}

/** @param {PssParameters} parameters DER leaves out those that have their default values. */
function writePssParameters({ hashAlgorithm, mgf1HashAlgorithm, saltLength }) {
  /** @param {string} name */
  const algorithm = (name) => {
    if (!HASH_OIDS[name]) throw unsupported(`An RSA-PSS key with ${name}`);
    return write.sequence(write.oid(HASH_OIDS[name]), write.NULL);
  };
  const members = [];
  if (hashAlgorithm !== 'sha1') members.push(write.tagged(0xa0, algorithm(hashAlgorithm)));
  if (mgf1HashAlgorithm !== 'sha1') {
    members.push(write.tagged(0xa1, write.sequence(write.oid(MGF1), algorithm(mgf1HashAlgorithm))));
  }
  if (saltLength !== 20) members.push(write.tagged(0xa2, write.integer(saltLength)));
  return write.sequence(...members);
}

module.exports = { readPssParameters, writePssParameters };
