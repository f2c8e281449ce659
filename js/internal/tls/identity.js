// `tls.checkServerIdentity`: whether a certificate names a host, by the rules of RFC 6125.

const { coded } = require('internal/errors/codes');
const { isIP } = require('internal/net/ip');

/** @type {(hostname: string, cert: any) => Error | undefined} */
function checkServerIdentity(hostname, cert) {
  const host = `${hostname}`.replace(/\.$/, '');
  const { matches, reason } = isIP(host) ? compareAddress(host, cert) : compareName(host, cert);
  // The fields of `cert` come from another parser than the one that judged the chain, so that one must agree.
  if (matches && (!(cert.raw instanceof Uint8Array) || internalBinding('tls').isCertificateFor(cert.raw, host))) {
    return undefined;
  }
  const message = `Hostname/IP does not match certificate's altnames: ${reason}`;
  return Object.assign(coded(Error, 'ERR_TLS_CERT_ALTNAME_INVALID', message), { reason, host, cert });
}

/** @typedef {(host: string, cert: any) => { matches: boolean, reason: string }} Comparison */

/** @type {Comparison} */
function compareAddress(host, cert) {
  const shortest = (/** @type {string} */ ip) => internalBinding('net').parseIp(ip)?.[0] ?? '';
  const addresses = altNames(cert, 'IP Address:').map(shortest).filter(Boolean);
  const reason = `IP: ${host} is not in the cert's list: ${addresses.join(', ')}`;
  return { matches: addresses.includes(shortest(host)), reason };
}

/** @type {Comparison} The common name counts only in a certificate that has no alternative DNS name. */
function compareName(host, cert) {
  const fits = (/** @type {string} */ pattern) => matchesPattern(host, pattern);
  const names = altNames(cert, 'DNS:');
  if (names.length > 0) {
    return {
      matches: names.some(fits),
      reason: `Host: ${host}. is not in the cert's altnames: ${cert.subjectaltname}`,
    };
  }
  const common = cert.subject?.CN;
  if (!common) return { matches: false, reason: 'Cert does not contain a DNS name' };
  return { matches: [common].flat().some(fits), reason: `Host: ${host}. is not cert's CN: ${common}` };
}

/** @type {(cert: any, prefix: string) => string[]} A name in quotes has unusual characters, and matches no host. */
function altNames({ subjectaltname = '' }, prefix) {
  const entries = `${subjectaltname}`.match(/(?:"(?:\\.|[^"\\])*"|[^,"])+/g) ?? [];
  return entries.flatMap((entry) =>
    entry.trimStart().startsWith(prefix) ? [entry.trimStart().slice(prefix.length)] : [],
  );
}

/** @type {(host: string, pattern: string) => boolean} One `*` may stand for part or all of the first of three labels or more. */
function matchesPattern(host, pattern) {
  const labelsOf = (/** @type {string} */ name) => name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).split('.');
  const [first, ...domain] = labelsOf(host);
  const labels = labelsOf(pattern.replace(/\.$/, ''));
  if (labels.some((label) => !/^[!-~]+$/.test(label)) || labels.slice(1).join('.') !== domain.join('.')) return false;
  const parts = labels[0].split('*');
  if (parts.length === 1 || labels[0].includes('xn--')) return labels[0] === first;
  if (parts.length > 2 || labels.length < 3) return false;
  return first.length >= parts[0].length + parts[1].length && first.startsWith(parts[0]) && first.endsWith(parts[1]);
}

module.exports = { checkServerIdentity };
