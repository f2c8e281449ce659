// `tls.SecureContext`: certificates and keys, the authorities to trust, and the algorithms to use.

const { Buffer, asBuffer } = require('internal/buffer/index');
const { coded, invalidArgType, invalidArgValue, unsupported } = require('internal/errors/codes');
const { validateInteger, validateObject, validateString } = require('internal/errors/validators');
const { NO_TICKET, SERVER_PREFERENCE, chooseGroups, chooseSuites, defaults } = require('internal/tls/algorithms');
const { getCACertificates, replacedAuthorities } = require('internal/tls/authorities');
const { certificatesOf, expectSome, pemText, revocationListsOf, toBase64 } = require('internal/tls/pem');

const binding = internalBinding('tls');

/** Options that rustls cannot support. */
const REFUSED = ['certificateCompression', 'clientCertEngine', 'privateKeyEngine', 'privateKeyIdentifier', 'sigalgs'];
const STRINGS = [...REFUSED.slice(1), 'ciphers', 'ecdhCurve', 'sessionIdContext'];

const TICKET_KEYS_LENGTH = 48;

/**
 * What a native context is made from. All of it is JSON, and certificates are PEM.
 * @typedef {object} Recipe
 * @property {readonly string[] | undefined} ca
 * @property {string[]} addedCa Trusted as well as `ca`, or as well as the default authorities.
 * @property {string[]} cert
 * @property {string[]} crl
 * @property {{ pem: string, passphrase?: string }[]} key
 * @property {{ base64: string, passphrase?: string }[]} pfx
 * @property {number[]} suites
 * @property {number[] | undefined} groups
 * @property {boolean} allowsPartialChain
 */

/**
 * Recent native contexts, by their recipes. Each `tls.connect` makes a context, and parsing its files again would be
 * slow, and would keep it from resuming the sessions of earlier connections.
 * @type {Map<string, NativeTlsContext>}
 */
const recent = new Map();
const MAX_RECENT = 8;

class SecureContext {
  /** @param {Record<string, any>} [options] */
  constructor(options = {}) {
    this.context = new ContextState(options);
  }
}

/** The `context` of a `SecureContext`. Packages call its `addCACert`, although Node does not document that. */
class ContextState {
  /** @type {Recipe} */
  #recipe;
  #native;
  /** @type {Uint8Array | undefined} */
  #ticketKeys;

  /** @param {Record<string, any>} options */
  constructor(options) {
    validateObject(options, 'options');
    for (const name of STRINGS) if (options[name] != null) validateString(options[name], `options.${name}`);
    const refused = REFUSED.find((name) => options[name]);
    if (refused) throw unsupported(`The TLS option ${refused}`);
    const { sessionTimeout, ticketKeys, secureOptions } = options;
    if (sessionTimeout != null) validateInteger(sessionTimeout, 'options.sessionTimeout', 0, 2 ** 31 - 1);
    if (ticketKeys != null) this.setTicketKeys(ticketKeys, 'options.ticketKeys');
    this.sessionSeconds = sessionTimeout || 300;
    this.sessionScope = options.sessionIdContext ?? '';
    this.issuesTickets = !(secureOptions & NO_TICKET);
    this.prefersOwnOrder = Boolean(options.honorCipherOrder || secureOptions & SERVER_PREFERENCE);
    this.#recipe = readRecipe(options);
    this.#native = nativeFor(this.#recipe);
  }

  get native() {
    return this.#native;
  }

  /** @param {unknown} cert */
  addCACert(cert) {
    const recipe = { ...this.#recipe, addedCa: [...this.#recipe.addedCa, pemText(cert, 'cert')] };
    this.#native = nativeFor(recipe);
    this.#recipe = recipe;
  }

  getTicketKeys() {
    this.#ticketKeys ??= internalBinding('crypto').randomBytes(TICKET_KEYS_LENGTH);
    return Buffer.from(this.#ticketKeys);
  }

  /** @param {unknown} keys */
  setTicketKeys(keys, name = 'keys') {
    if (!ArrayBuffer.isView(keys)) throw invalidArgType(name, 'an instance of Buffer, TypedArray, or DataView', keys);
    if (keys.byteLength !== TICKET_KEYS_LENGTH) {
      throw invalidArgValue(name, keys.byteLength, 'is invalid. Session ticket keys must be a 48-byte buffer');
    }
    this.#ticketKeys = Buffer.from(asBuffer(keys));
  }
}

/** @type {(options: Record<string, any>) => Recipe} */
function readRecipe(options) {
  /** @type {(name: string) => any[]} */
  const listOf = (name) => (options[name] ? [options[name]].flat() : []);
  const textsOf = (/** @type {string} */ name) => listOf(name).map((value) => pemText(value, `options.${name}`));
  /** @param {any} item */
  const passphraseOf = (item) => {
    const passphrase = item?.passphrase ?? options.passphrase ?? undefined;
    if (passphrase !== undefined) validateString(passphrase, 'options.passphrase');
    return passphrase;
  };
  return {
    suites: chooseSuites(options),
    groups: chooseGroups(options.ecdhCurve ?? defaults.ecdhCurve),
    ca: options.ca ? textsOf('ca') : replacedAuthorities(),
    addedCa: [],
    cert: textsOf('cert'),
    crl: textsOf('crl'),
    key: listOf('key').map((item) => ({
      pem: pemText(Array.isArray(options.key) ? (item?.pem ?? item) : item, 'options.key'),
      passphrase: passphraseOf(item),
    })),
    pfx: listOf('pfx').map((item) => {
      const bytes = typeof (item?.buf ?? item) === 'string' ? Buffer.from(item.buf ?? item) : (item?.buf ?? item);
      if (ArrayBuffer.isView(bytes)) {
        return { base64: toBase64(bytes), passphrase: passphraseOf(item) };
      }
      throw invalidArgType('options.pfx', 'of type string or an instance of Buffer, TypedArray, or DataView', bytes);
    }),
    allowsPartialChain: Boolean(options.allowPartialTrustChain),
  };
}

/** @type {(recipe: Recipe) => NativeTlsContext} */
function nativeFor(recipe) {
  const name = JSON.stringify(recipe);
  const native = recent.get(name) ?? createNative(recipe);
  recent.delete(name);
  recent.set(name, native);
  if (recent.size > MAX_RECENT) recent.delete(recent.keys().next().value ?? name);
  return native;
}

/** @type {(recipe: Recipe) => NativeTlsContext} */
function createNative({ ca, addedCa, cert, crl, key, pfx, suites, groups, allowsPartialChain }) {
  const chains = cert.map((text) => expectSome(certificatesOf(text), 'options.cert'));
  const keys = key.map(({ pem, passphrase }) => binding.readKey(Buffer.from(pem), passphrase));
  const added = addedCa.flatMap(certificatesOf);
  for (const { base64, passphrase } of pfx) {
    const [privateKey, certificates] = binding.readPfx(Buffer.from(base64, 'base64'), passphrase);
    const chain = require('internal/tls/certificate').withLeafFirst(certificates);
    keys.push(privateKey);
    chains.push(chain);
    // As in Node, the authorities that come with an identity are trusted too.
    added.push(...chain.slice(1));
  }
  const trusted = (ca ?? (added.length > 0 ? getCACertificates() : undefined))?.flatMap(certificatesOf);
  if (trusted && ca?.length) expectSome(trusted, 'options.ca');
  const revocationLists = crl.flatMap((text) => expectSome(revocationListsOf(text), 'options.crl'));
  const authorities = trusted?.concat(added);
  return binding.createContext({ chains, keys, authorities, revocationLists, suites, groups, allowsPartialChain });
}

/** @type {(given: any) => ContextState | undefined} The state of a `SecureContext`, which may be given in its place. */
function stateOf(given) {
  const state = given?.context ?? given;
  return state instanceof ContextState ? state : undefined;
}

/**
 * Makes a context as `tls.createSecureContext` does. Packages replace that function to add authorities of their own.
 * @type {(options: object) => ContextState}
 */
function createState(options) {
  return expectState(/** @type {any} */ (require('node/tls')).createSecureContext(options));
}

/** @param {unknown} given */
function expectState(given) {
  const state = stateOf(given);
  if (state === undefined) throw coded(TypeError, 'ERR_TLS_INVALID_CONTEXT', 'context must be a SecureContext');
  return state;
}

module.exports = { ContextState, SecureContext, createState, expectState, stateOf };
