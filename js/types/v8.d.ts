// What V8 adds to the language.

interface ErrorConstructor {
  captureStackTrace(target: object, above?: Function): void;
  stackTraceLimit: number;
  prepareStackTrace?: (error: Error, callSites: any[]) => unknown;
}
