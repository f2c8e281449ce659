// The natives behind node:vm, in `src/bindings/vm`. A context is named by its global object, and the main one by
// `undefined`.

interface VmCode {
  text: string;
  filename: string;
  lineOffset: number;
  columnOffset: number;
  /** Says how the code's `import()` is answered: see `internal/vm/imports`. Without it, the loader answers. */
  importKey?: symbol;
  cachedData?: ArrayBufferView;
  produceCachedData?: boolean;
}

interface VmContextOptions {
  allowsStrings: boolean;
  allowsWasm: boolean;
  hasOwnMicrotasks: boolean;
  importKey: symbol;
}

interface VmLimits {
  timeout: number | undefined;
  breakOnSigint: boolean;
}

type VmGlobal = object | undefined;
type VmScriptHandle = { readonly opaque: 'script' };
type VmModuleHandle = { readonly opaque: 'module' };
type VmModuleStatus = 'unlinked' | 'linking' | 'linked' | 'evaluating' | 'evaluated' | 'errored';

interface InternalBindings {
  vm: {
    createContext(sandbox: object | undefined, options: VmContextOptions): object;

    compileFunction(
      code: VmCode,
      global: VmGlobal,
      parameters: string[],
      extensions: object[],
    ): [compiled: Function, isCached: boolean, cachedData: Uint8Array | undefined] | undefined;
    compileScript(
      code: VmCode,
      global: VmGlobal,
    ): [script: VmScriptHandle, isCached: boolean, sourceMapURL: string | undefined, sourceURL: string | undefined];
    runScript(
      script: VmScriptHandle,
      global: VmGlobal,
      limits: VmLimits,
      onError: ((error: unknown, place: Place) => void) | undefined,
    ): unknown;
    /** Empty if there is none. */
    scriptCachedData(script: VmScriptHandle, text: string): Uint8Array;

    compileModule(
      code: VmCode,
      global: VmGlobal,
      initMeta: (meta: object) => void,
    ): [module: VmModuleHandle, isCached: boolean, requests: ModuleRequest[], sourceMapURL: string | undefined];
    syntheticModule(name: string, global: VmGlobal, exports: string[], evaluate: () => void): VmModuleHandle;
    instantiateModule(modules: VmModuleHandle[], links: VmModuleHandle[][], global: VmGlobal): void;
    evaluateModule(module: VmModuleHandle, global: VmGlobal, limits: VmLimits): Promise<void>;
    setModuleExport(module: VmModuleHandle, name: string, value: unknown): void;
    moduleStatus(module: VmModuleHandle): VmModuleStatus;
    moduleError(module: VmModuleHandle): unknown;
    moduleNamespace(module: VmModuleHandle): object;
    moduleAwaits(module: VmModuleHandle): boolean;
    moduleIsAsync(module: VmModuleHandle): boolean;
    moduleCachedData(module: VmModuleHandle, text: string): Uint8Array;
  };
}
