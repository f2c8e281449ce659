// The natives behind Buffer, `atob` and `btoa`.

interface InternalBindings {
  /** Encodings are the numbers in internal/buffer/encodings. Ranges are clamped to their views. */
  buffer: {
    utf8Length(text: string): number;
    /** Returns how many bytes were written. A character is never written in part. */
    encode(text: string, encoding: number, target: ArrayBufferView, start: number, end: number): number;
    decode(source: ArrayBufferView, encoding: number, start: number, end: number): string;
    /** Undefined when `text` is not base64. */
    atob(text: string): string | undefined;
    /** Undefined when `text` is not Latin-1. */
    btoa(text: string): string | undefined;
    isUtf8(source: ArrayBufferView): boolean;
    isAscii(source: ArrayBufferView): boolean;

    /** Returns how many bytes were copied. The views may overlap. */
    copy(source: ArrayBufferView, start: number, end: number, target: ArrayBufferView, targetStart: number): number;
    compare(left: ArrayBufferView, right: ArrayBufferView): -1 | 0 | 1;
    /** Where a match that lies wholly inside the range starts, or -1. */
    find(haystack: ArrayBufferView, start: number, end: number, needle: ArrayBufferView, backwards: boolean): number;
    swap(target: ArrayBufferView, width: 2 | 4 | 8): void;
    /** The number of bytes from the start of `view` to the start of a page. */
    distanceToPage(view: ArrayBufferView): number;
    forbidDetaching(memory: ArrayBuffer): void;
    /** Own enumerable keys other than indices. */
    namedKeys(object: object): (string | symbol)[];
    isArrayBuffer(value: unknown): value is ArrayBufferLike;
    /** Whether a value is an ArrayBuffer or a view of one, and not of a SharedArrayBuffer. */
    isUnshared(value: unknown): boolean;
    maxStringLength(): number;
  };
}
