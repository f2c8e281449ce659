// The cipher suites, groups and versions that rustls has, and OpenSSL's ways of choosing among them.

const { coded, invalidArgValue, unsupported } = require('internal/errors/codes');
const { hasOption, optionValue } = require('internal/process/options');

/** @typedef {{ id: number, name: string, standardName: string, words: string[] }} Suite */

/** @type {Suite[]} */
const TLS13_SUITES = Object.entries({
  TLS_AES_256_GCM_SHA384: 0x1302,
  TLS_CHACHA20_POLY1305_SHA256: 0x1303,
  TLS_AES_128_GCM_SHA256: 0x1301,
}).map(([name, id]) => ({ id, name, standardName: name, words: [name] }));

/** @type {Suite[]} `words` are those that select a suite in a cipher list. */
const TLS12_SUITES = /** @type {[number, string, string, string][]} */ ([
  [0xc02f, 'RSA', 'AES_128_GCM_SHA256', 'AES AES128 AESGCM'],
  [0xc02b, 'ECDSA', 'AES_128_GCM_SHA256', 'AES AES128 AESGCM'],
  [0xc030, 'RSA', 'AES_256_GCM_SHA384', 'AES AES256 AESGCM'],
  [0xc02c, 'ECDSA', 'AES_256_GCM_SHA384', 'AES AES256 AESGCM'],
  [0xcca9, 'ECDSA', 'CHACHA20_POLY1305_SHA256', 'CHACHA20'],
  [0xcca8, 'RSA', 'CHACHA20_POLY1305_SHA256', 'CHACHA20'],
]).map(([id, signer, cipher, kinds]) => {
  const name = `ECDHE-${signer}-${cipher.replace(/(?<=AES)_|(?<=POLY1305)_SHA256/, '').replaceAll('_', '-')}`;
  const signers = signer === 'RSA' ? 'aRSA' : 'aECDSA ECDSA';
  const words = `${name} ${signers} ${kinds} ALL DEFAULT HIGH TLSv1.2 ECDH ECDHE EECDH kECDHE kEECDH`.split(' ');
  return { id, name, standardName: `TLS_ECDHE_${signer}_WITH_${cipher}`, words };
});

const SUITES = [...TLS13_SUITES, ...TLS12_SUITES];

/** Matches what OpenSSL knows as a suite or a family of suites. Those that are not in `SUITES` select nothing. */
const KNOWN_TO_OPENSSL =
  /^(?:[A-Z\d-]+-(?:SHA\d*|MD5|CCM8?|POLY1305)|TLS_AES_128_CCM\w+|[ak]?(?:RSA|DHE?|EDH|PSK|SRP)|MEDIUM|SHA\d*)\b/;

/** The groups for key exchange, by IANA's numbers, with OpenSSL's names for each. */
const GROUPS = [
  { id: 0x11ec, names: ['X25519MLKEM768'] },
  { id: 0x11eb, names: ['SecP256r1MLKEM768'] },
  { id: 0x11ed, names: ['SecP384r1MLKEM1024'] },
  { id: 0x1d, names: ['X25519'], size: 253 },
  { id: 0x17, names: ['prime256v1', 'P-256', 'secp256r1'], size: 256 },
  { id: 0x18, names: ['secp384r1', 'P-384'], size: 384 },
];
const OTHER_GROUPS = /^(?:secp521r1|P-521|X448|secp256k1|brainpoolP\w+|ffdhe\d+|MLKEM\d+)$/i;

const VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'];

// Bits of `secureOptions`. The others turn off, or make up for, things that rustls never does.
const NO_TICKET = 0x4000;
const SERVER_PREFERENCE = 0x40_0000;
const NO_TLS12 = 0x800_0000;
const NO_TLS13 = 0x2000_0000;

/** `tls.DEFAULT_MIN_VERSION` and the like. */
const defaults = {
  minVersion: hasOption('--tls-min-v1.3') && !hasOption('--tls-min-v1.2') ? 'TLSv1.3' : 'TLSv1.2',
  maxVersion: hasOption('--tls-max-v1.2') && !hasOption('--tls-max-v1.3') ? 'TLSv1.2' : 'TLSv1.3',
  ciphers: optionValue('--tls-cipher-list') ?? SUITES.map(({ name }) => name).join(':'),
  ecdhCurve: 'auto',
};

/**
 * The numbers of the suites that the options allow, in order of preference. There are none if the options allow only
 * what rustls lacks, and then each handshake fails.
 * @type {(options: Record<string, any>) => number[]}
 */
function chooseSuites(options) {
  const [min, max] = rangeOfVersions(options);
  const [latest, older] = readCipherList(options.ciphers || defaults.ciphers);
  /** @type {(version: string, bit: number) => boolean} */
  const allows = (version, bit) =>
    min <= VERSIONS.indexOf(version) && VERSIONS.indexOf(version) <= max && !(options.secureOptions & bit);
  return [...(allows('TLSv1.3', NO_TLS13) ? latest : []), ...(allows('TLSv1.2', NO_TLS12) ? older : [])].map(
    ({ id }) => id,
  );
}

/** @type {(options: Record<string, any>) => number[]} The first and the last index in `VERSIONS` that are allowed. */
function rangeOfVersions({ minVersion, maxVersion, secureProtocol }) {
  if (secureProtocol && (minVersion ?? maxVersion) != null) {
    const message = `TLS protocol version "${minVersion ?? maxVersion}" conflicts with secureProtocol "${secureProtocol}"`;
    throw coded(TypeError, 'ERR_TLS_PROTOCOL_VERSION_CONFLICT', message);
  }
  const range = [minVersion ?? defaults.minVersion, maxVersion ?? defaults.maxVersion].map((version) => {
    if (VERSIONS.includes(version)) return VERSIONS.indexOf(version);
    throw coded(TypeError, 'ERR_TLS_INVALID_PROTOCOL_VERSION', `"${version}" is not a valid TLS protocol version`);
  });
  if (!secureProtocol) return range;
  const method = /^(TLS(?:v1(?:_[12])?)?|SSLv(?:2|3|23))(?:_client|_server)?_method$/.exec(secureProtocol)?.[1];
  if (method === 'TLS') return [0, VERSIONS.length - 1];
  if (method === 'SSLv23') return [range[0], VERSIONS.indexOf('TLSv1.2')];
  const only = VERSIONS.indexOf(`${method}`.replace('_', '.'));
  if (only >= 0) return [only, only];
  const message = method ? `${method} methods disabled` : `Unknown method: ${secureProtocol}`;
  throw coded(TypeError, 'ERR_TLS_INVALID_PROTOCOL_METHOD', message);
}

/** @type {(list: string) => Suite[][]} The suites of TLS 1.3 and of TLS 1.2 that an OpenSSL cipher list selects. */
function readCipherList(list) {
  const entries = list.split(/[:, ]|(?=@)/).filter(Boolean);
  if (entries.length === 0) throw invalidArgValue('options.ciphers', list);
  const level = entries.find((entry) => /^@SECLEVEL=[3-9]/.test(entry));
  if (level) throw unsupported(`${level} in a cipher list`);
  const [latest, older] = [true, false].map((isLatest) =>
    entries.filter((entry) => /^!?TLS_/.test(entry) === isLatest),
  );
  // As in Node, a list that selects no suite for TLS 1.3 leaves that version all of its own.
  const base = latest.some((entry) => entry[0] !== '!') ? [] : TLS13_SUITES.map(({ name }) => name);
  return [select(TLS13_SUITES, [...base, ...latest]), select(TLS12_SUITES, older)];
}

/** @type {(suites: Suite[], entries: string[]) => Suite[]} */
function select(suites, entries) {
  /** @type {Set<Suite>} */
  let chosen = new Set();
  const banned = new Set();
  for (const entry of entries) {
    const action = /^[!+-]/.exec(entry)?.[0] ?? '';
    const wanted = entry.slice(action.length).split('+');
    for (const suite of suites.filter(({ words }) => wanted.every((word) => words.includes(word)))) {
      const wasChosen = action !== '' && chosen.delete(suite);
      if (action === '!') banned.add(suite);
      if (action === '+' ? wasChosen : action === '' && !banned.has(suite)) chosen.add(suite);
    }
    if (entry === '@STRENGTH') {
      const isShort = (/** @type {Suite} */ { name }) => Number(name.includes('128'));
      chosen = new Set([...chosen].toSorted((a, b) => isShort(a) - isShort(b)));
    }
  }
  if (entries.length > 0 && chosen.size === 0 && !entries.some((entry) => KNOWN_TO_OPENSSL.test(entry))) {
    throw coded(Error, 'ERR_SSL_NO_CIPHER_MATCH', `no cipher match for ${entries.join(':')}`);
  }
  return [...chosen];
}

/** @type {(list: string) => number[] | undefined} Reads `ecdhCurve`. Gives no numbers for `auto`. */
function chooseGroups(list) {
  if (list === 'auto') return undefined;
  const ids = list.split(':').flatMap((wanted) => {
    const group = GROUPS.find(({ names }) => names.some((name) => name.toLowerCase() === wanted.toLowerCase()));
    if (group || OTHER_GROUPS.test(wanted)) return group ? [group.id] : [];
    throw coded(Error, 'ERR_CRYPTO_OPERATION_FAILED', `Failed to set ECDH curve ${wanted}`);
  });
  if (ids.length === 0) throw unsupported(`The ecdhCurve ${list}`);
  return [...new Set(ids)];
}

module.exports = { GROUPS, NO_TICKET, SERVER_PREFERENCE, SUITES, chooseGroups, chooseSuites, defaults };
