// The natives behind node:crypto and Web Crypto.

/** An asymmetric key in all its encodings. See `src/bindings/crypto/keys.rs`. */
interface NativeKey {
  family: string;
  handle: object;
  public: Uint8Array;
  spki: Uint8Array;
  secret: Uint8Array;
  pkcs8: Uint8Array;
}

/** What a KeyObject or a CryptoKey holds: `bytes` if it is secret, and otherwise `key`. */
interface KeyMaterial {
  type: 'secret' | 'public' | 'private';
  bytes: Uint8Array;
  key: NativeKey;
}

interface CipherSettings {
  encrypt: boolean;
  mode: string;
  key: ArrayBufferView;
  iv: ArrayBufferView;
  associated?: ArrayBufferView;
  tagLength?: number;
}

interface SignatureScheme {
  hash?: string;
  salt?: number;
  der: boolean;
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
    aes(settings: CipherSettings, data: ArrayBufferView, done?: JobDone): Uint8Array;
    aesWrap(wrap: boolean, key: ArrayBufferView, data: ArrayBufferView): Uint8Array;
    cipherStart(settings: CipherSettings): object;
    cipherUpdate(cipher: object, data: ArrayBufferView, associated: boolean): Uint8Array;
    cipherPad(cipher: object, padded: boolean): void;
    cipherFinish(cipher: object, tag?: ArrayBufferView): Uint8Array;
    cipherTag(cipher: object): Uint8Array;
    parseKey(format: string, bytes: ArrayBufferView, family?: string): NativeKey;
    rsaKey(components: Uint8Array[]): NativeKey;
    generateKey(family: string, bits: number, done?: JobDone): NativeKey;
    sign(key: object, scheme: SignatureScheme, message: ArrayBufferView, done?: JobDone): Uint8Array;
    verify(
      key: object,
      scheme: SignatureScheme,
      message: ArrayBufferView,
      signature: ArrayBufferView,
      done?: JobDone,
    ): boolean;
    rsaCrypt(
      key: object,
      encrypt: boolean,
      hash: string,
      label: ArrayBufferView | undefined,
      data: ArrayBufferView,
      done?: JobDone,
    ): Uint8Array;
    agree(own: object, other: object, done?: JobDone): Uint8Array;
  };
}
