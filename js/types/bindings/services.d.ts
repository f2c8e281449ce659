// The natives behind service bindings.

/** The body of a callee's response, if it streams. */
type NativeServiceBody = { readonly resource: 'service body' };

/** `headers` has a line for each name and each value. A body that is a string is ASCII. */
type NativeServiceReply = [
  status: number,
  statusText: string,
  headers: string,
  length: number | undefined,
  body: string | Uint8Array | NativeServiceBody,
];

/** A call as its callee gets it. `props` is JSON. `text` is a method's message, unless that is the request's body. */
type IncomingCall = [
  entrypoint: string | undefined,
  props: string | undefined,
  member: string | undefined,
  text: string | undefined,
];

interface InternalBindings {
  /** A native that takes `done` returns the id of an op. */
  services: {
    /** `head` has a line for the method, one for the URL, and then those of the headers. */
    send(
      index: number,
      member: string | undefined,
      head: string | undefined,
      body: string | Uint8Array | NativeUpload | undefined,
      length: number | undefined,
      done: (error: Error | null, reply: NativeServiceReply) => void,
    ): number;
    /** Starts to receive the body. Cancelling the op cancels the call. */
    relay(body: NativeServiceBody, done: () => void): number;
    read(body: NativeServiceBody, done: (error: Error | null, bytes: Uint8Array | undefined) => void): number;
    /** Writes the body to `pipe`, which stays open. */
    forward(
      body: NativeServiceBody,
      pipe: NativeUpload,
      length: number | undefined,
      done: (error: Error | null, isComplete: boolean) => void,
    ): number;
    noteException(key: number): void;
    /** The bytes of heap that a value may still take once its JSON has been parsed. */
    roomForValue(json: string): number;
  };
}
