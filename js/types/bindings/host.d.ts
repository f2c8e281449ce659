interface InternalBindings {
  /** Values cross as JSON, and arguments as that of an array. */
  host: {
    list(): [name: string, isAsync: boolean][];
    call(name: string, json: string): string;
    /** Returns the id of an op. */
    start(name: string, json: string, done: (error: Error | null, json: string) => void): number;
    /** The hook runs each of the embedder's calls of an export. `key` names the event. */
    onCall(hook: (key: number, name: string, json: string) => void): void;
    /** Answers a call. There is no `json` if the call threw. `isLast` closes the event too. */
    returned(key: number, json: string | undefined, isLast: boolean): void;
    /** Records an exception for the event in whose asynchronous context the running code is. */
    threw(name: string, message: string, code: string | undefined, stack: string | undefined): void;
  };
}
