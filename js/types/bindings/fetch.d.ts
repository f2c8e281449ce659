// The natives behind `fetch`: the HTTP client, and parsers of data URLs and MIME types.

/** The rest of a response's body. */
type NativeDownload = { readonly resource: 'download' };
/** A request's body that is written piece by piece. */
type NativeUpload = { readonly resource: 'upload' };

interface ResponseHead {
  status: number;
  statusText: string;
  /** Lower-case names alternate with values. */
  headers: string[];
  /** The part of the body that has arrived. */
  bytes: Uint8Array;
  download: NativeDownload | undefined;
  isDecoded: boolean;
  length: number | undefined;
}

interface InternalBindings {
  /** The natives that take `done` return the id of an op. */
  fetch: {
    send(
      target: { secure: boolean; verify: boolean; host: string; port: number; method: string; path: string },
      headers: string[],
      body: Uint8Array | NativeUpload | undefined,
      done: (error: Error | null, head: ResponseHead) => void,
    ): number;
    read(
      download: NativeDownload,
      done: (error: Error | null, chunk: [bytes: Uint8Array, isLast: boolean]) => void,
    ): number;
    cancel(download: NativeDownload): void;
    newUpload(): NativeUpload;
    /** False when the writer must wait for `uploadRoom`. */
    writeUpload(upload: NativeUpload, bytes: Uint8Array): boolean;
    uploadRoom(upload: NativeUpload, done: (error: null, isWanted: boolean) => void): number;
    endUpload(upload: NativeUpload, complete: boolean): void;
    parseDataURL(url: string): [type: string, bytes: Uint8Array];
    parseMime(text: string): [serialized: string, essence: string, boundary: string | undefined] | undefined;
    /** The hash of `bytes`, in base64url without padding. */
    digest(bits: number, bytes: Uint8Array): string;
  };
}
