// Whether a name in a certificate stands for a host, by the rules of OpenSSL's `X509_check_host`.

/** @typedef {Record<'wildcards' | 'partialWildcards' | 'multiLabelWildcards' | 'singleLabelSubdomains', boolean>} HostRules */

/** A first label with one star, then at least two more. */
const WILDCARD = /^((?:[a-z\d][a-z\d-]*)?)\*((?:[a-z\d-]*[a-z\d])?)((?:\.[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?){2,})$/;

/** @param {string} text Only ASCII letters are folded, so that no other can pass for one. */
const lowerCase = (text) => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());

/** @type {(name: string, host: string, rules: HostRules) => boolean} */
function matchesHost(name, host, rules) {
  name = lowerCase(name);
  host = lowerCase(host);
  if (name === host) return true;
  // A host that starts with a dot asks for any of its subdomains.
  if (host.length > 1 && host.startsWith('.')) {
    return name.endsWith(host) && !(rules.singleLabelSubdomains && name.slice(0, -host.length).includes('.'));
  }
  const [, before, after, domain] = (rules.wildcards && name.length <= 255 && WILDCARD.exec(name)) || [];
  if (domain === undefined || (before && after)) return false;
  const isWholeLabel = !before && !after;
  if (!isWholeLabel && (!rules.partialWildcards || name.startsWith('xn--') || host.startsWith('xn--'))) return false;
  if (host.length < name.length - 1 || !host.startsWith(before) || !host.endsWith(after + domain)) return false;
  const matched = host.slice(before.length, -(after + domain).length);
  if (!isWholeLabel) return /^[a-z\d-]*$/.test(matched);
  return (rules.multiLabelWildcards ? /^[a-z\d.-]+$/ : /^[a-z\d-]+$/).test(matched);
}

/** @type {(name: string, email: string) => boolean} Only the domain is compared without regard to case. */
function matchesEmail(name, email) {
  const at = email.lastIndexOf('@') + 1;
  return name.slice(0, at) === email.slice(0, at) && lowerCase(name) === lowerCase(email);
}

module.exports = { lowerCase, matchesEmail, matchesHost };
