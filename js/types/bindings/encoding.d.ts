// The natives behind TextDecoder and TextEncoder.

interface InternalBindings {
  /** Decoding gives undefined when `fatal` is set and the input is malformed. */
  encoding: {
    nameOf(label: string): string | undefined;
    decode(name: string, keepBom: boolean, source: ArrayBufferView, fatal: boolean): string | undefined;
    openDecoder(name: string, keepBom: boolean): object;
    decodePart(decoder: object, source: ArrayBufferView, fatal: boolean, last: boolean): string | undefined;
    encodeInto(text: string, target: Uint8Array): [read: number, written: number];
  };
}
