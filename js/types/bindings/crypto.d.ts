// The natives behind node:crypto and Web Crypto.

/** An asymmetric key in all its encodings. See internal/crypto/native_keys.js. */
interface NativeKey {
  /** As in `asymmetricKeyType`. */
  type: string;
  /** The curve of an EC key, and otherwise the type. */
  family: string;
  handle: object;
  /** PKCS #1 for RSA, an uncompressed point for EC, and 32 bytes on Curve25519. */
  public: Uint8Array;
  spki: Uint8Array;
  /** The scalar, the seed or the exponent. RSA and DSA have none. */
  secret: Uint8Array;
  pkcs8: Uint8Array;
  /** The size of each of the two numbers in a signature by ECDSA or DSA. */
  numberSize?: number;
  /** What an RSA-PSS key is restricted to. */
  pss?: PssParameters;
}

interface PssParameters {
  hashAlgorithm: string;
  mgf1HashAlgorithm: string;
  saltLength: number;
}

type EncodedKey = [handle: object, spki: Uint8Array, pkcs8?: Uint8Array];

/** What a KeyObject or a CryptoKey holds: `bytes` if it is secret, and otherwise `key`. */
interface KeyMaterial {
  type: 'secret' | 'public' | 'private';
  bytes: Uint8Array;
  key: NativeKey;
}

interface CipherSettings {
  encrypt: boolean;
  name: string;
  key: ArrayBufferView;
  iv: ArrayBufferView;
  associated?: ArrayBufferView;
  tagLength?: number;
}

/** See `Scheme` in src/bindings/crypto/operations.rs. */
interface AsymmetricScheme {
  hash?: string;
  padding?: number;
  salt?: number;
  maskHash?: string;
  label?: ArrayBufferView;
}

/** The callback of a background job. A native that is given a JobDone returns nothing, and calls the callback later. */
type JobDone = (error: any, value?: any) => void;

interface InternalBindings {
  crypto: {
    fillRandom(target: ArrayBufferView): void;
    randomBytes(length: number, done?: JobDone): Uint8Array;
    /** Several UUIDs of version 4, with nothing between them. */
    randomUuids(): string;
    equal(left: ArrayBufferView, right: ArrayBufferView): boolean;
    digest(name: string, key: ArrayBufferView | undefined, data: ArrayBufferView, done?: JobDone): Uint8Array;
    digestInto(
      name: string,
      key: ArrayBufferView | undefined,
      data: ArrayBufferView | string,
      target: Uint8Array,
    ): number;
    hashStart(name: string, key?: ArrayBufferView): object;
    hashUpdate(hash: object, data: ArrayBufferView | string): void;
    hashCopy(hash: object): object;
    hashFinish(hash: object, target: Uint8Array): number;
    pbkdf2(
      name: string,
      password: ArrayBufferView,
      salt: ArrayBufferView,
      iterations: number,
      length: number,
      done?: JobDone,
    ): Uint8Array;
    hkdf(
      name: string,
      secret: ArrayBufferView,
      salt: ArrayBufferView,
      info: ArrayBufferView,
      length: number,
      done?: JobDone,
    ): Uint8Array;
    scrypt(
      password: ArrayBufferView,
      salt: ArrayBufferView,
      cost: number[],
      length: number,
      done?: JobDone,
    ): Uint8Array;
    cipher(settings: CipherSettings, data: ArrayBufferView, done?: JobDone): Uint8Array;
    aesWrap(wrap: boolean, key: ArrayBufferView, data: ArrayBufferView, iv?: ArrayBufferView): Uint8Array;
    cipherStart(settings: CipherSettings): object;
    cipherUpdate(cipher: object, data: ArrayBufferView, associated: boolean): Uint8Array;
    cipherPad(cipher: object, padded: boolean): void;
    cipherFinish(cipher: object, tag?: ArrayBufferView): Uint8Array;
    cipherTag(cipher: object): Uint8Array;
    power(base: Uint8Array, exponent: Uint8Array, modulus: Uint8Array): Uint8Array;
    checkPrime(candidate: Uint8Array, checks: number, done?: JobDone): boolean;
    generatePrime(bits: number, isSafe: boolean, congruence: Uint8Array[], done?: JobDone): Uint8Array;
    parseKey(der: Uint8Array, isPrivate: boolean): EncodedKey;
    generateKey(family: string, bits: number, detail: number, done?: JobDone): EncodedKey;
    curveParameters(family: string): Uint8Array[];
    sign(key: object, scheme: AsymmetricScheme, message: ArrayBufferView, done?: JobDone): Uint8Array;
    verify(
      key: object,
      scheme: AsymmetricScheme,
      message: ArrayBufferView,
      signature: ArrayBufferView,
      done?: JobDone,
    ): boolean;
    rsaCrypt(
      key: object,
      operation: string,
      scheme: AsymmetricScheme,
      data: ArrayBufferView,
      done?: JobDone,
    ): Uint8Array;
    agree(own: object, other: object, done?: JobDone): Uint8Array;
  };
}
