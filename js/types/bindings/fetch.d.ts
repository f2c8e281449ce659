// The natives behind `fetch`: the HTTP client, and parsers of data URLs and MIME types.

/** A response's body that has not all arrived. */
type NativeDownload = { readonly resource: 'download' };
/** A request's body that is written piece by piece. */
type NativeUpload = { readonly resource: 'upload' };

/** `headers` has a line for each lower-case name and each value. A body that has all arrived is given whole. */
type ResponseHead = [
  status: number,
  statusText: string,
  headers: string,
  isDecoded: boolean,
  length: number | undefined,
  body: string | Uint8Array | NativeDownload,
];

interface InternalBindings {
  /** The natives that take `done` return the id of an op. */
  fetch: {
    /** `verifies` is undefined for plain HTTP. `head` has lines for the method, the path, and each name and value. */
    send(
      host: string,
      port: number,
      verifies: boolean | undefined,
      head: string,
      body: Uint8Array | NativeUpload | undefined,
      done: (error: Error | null, head: ResponseHead) => void,
    ): number;
    read(
      download: NativeDownload,
      done: (error: Error | null, chunk: [bytes: Uint8Array, isLast: boolean]) => void,
    ): number;
    /** Writes the body to `pipe`, which stays open. */
    forward(
      download: NativeDownload,
      pipe: NativeUpload,
      length: number | undefined,
      done: (error: Error | null, isComplete: boolean) => void,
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
