/** A request's body that has not all arrived. */
type NativeRequestBody = { readonly resource: 'request body' };

/** No method is GET. `headers` has a line for each name and each value. `target` is given if `url` may spell it otherwise. It returns the response if that is plain text and the request is over. */
type Dispatch = (
  key: number,
  method: string | undefined,
  url: string,
  headers: string,
  body: Uint8Array | NativeRequestBody | undefined,
  target: string | undefined,
  call: IncomingCall | undefined,
) => string | undefined;

interface InternalBindings {
  /** A key names a request. One that has been closed is ignored. */
  handler: {
    ready(
      dispatch: Dispatch,
      abort: (key: number, timedOut: boolean) => void,
      forget: (key: number) => void,
      warnings: string[],
    ): void;
    warn(text: string): void;
    /** Adds to the error that says that the program did not load in time. */
    explainWaiting(reason: string): void;
    /** The hook is called when no new request will come, and again with true when the last is over. */
    onUnload(hook: (isIdle: boolean) => void): void;
    refuseToStart(reason: string): void;
    /** Returns the id of an op. */
    read(body: NativeRequestBody, done: (error: Error | null, bytes: Uint8Array | undefined) => void): number;
    /** Writes the body to `pipe`, which stays open. */
    forward(
      body: NativeRequestBody,
      pipe: NativeUpload,
      length: number | undefined,
      done: (error: Error | null, isComplete: boolean) => void,
    ): number;
    discard(body: NativeRequestBody): void;
    /** False if nobody wants the response any more. `isLast` closes the request too. */
    respond(
      key: number,
      status: number,
      reason: string | undefined,
      headers: string,
      body: string | Uint8Array | NativeUpload | undefined,
      isLast: boolean,
    ): boolean;
    fail(key: number, limit: string | undefined): void;
    close(key: number): void;
    isOpen(key: number): boolean;
    /** The hook starts a run of the `scheduled` handler. Only the first hook counts. */
    onScheduled(hook: (key: number, cron: string, time: number) => void): void;
    /** Closes a run and reports its outcome. */
    endRun(key: number, error: string | undefined, noRetry: boolean): void;
  };
}
