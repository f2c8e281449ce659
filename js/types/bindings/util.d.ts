interface InternalBindings {
  /** The first frame is that of the caller. */
  util: {
    callSites(
      count: number,
    ): { functionName: string; scriptId: string; scriptName: string; lineNumber: number; columnNumber: number }[];
    frameSource(depth: number): [source: string, line: number, column: number] | undefined;
    systemErrors(): [errno: number, code: string, description: string][];
  };
}
