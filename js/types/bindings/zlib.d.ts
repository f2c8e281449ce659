// The natives behind node:zlib.

type CodecStep = [output: Uint8Array, read: number, ended: boolean];

interface InternalBindings {
  zlib: {
    open(format: string, encode: boolean, numbers: number[], dictionary?: ArrayBufferView): object;
    openZstd(encode: boolean, numbers: number[], dictionary?: ArrayBufferView, pledgedSize?: number): object;
    step(codec: object, input: Uint8Array, flush: number, limit: number, done?: JobDone): CodecStep;
    setLevel(codec: object, level: number): void;
    close(codec: object): void;
    crc32(data: ArrayBufferView, start: number): number;
  };
}
