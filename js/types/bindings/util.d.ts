// The natives behind node:util: stack frames and system errors.

interface InternalBindings {
  /** `callSites` and `frameSource` count frames from their caller. */
  util: {
    callSites(
      count: number,
    ): { functionName: string; scriptId: string; scriptName: string; lineNumber: number; columnNumber: number }[];
    collectGarbage(): void;
    frameSource(depth: number): [source: string, line: number, column: number] | undefined;
    setPromiseHooks(init?: Function, before?: Function, after?: Function, settled?: Function): void;
    systemErrors(): [errno: number, code: string, description: string][];
  };
}
