// The module loader's natives, in `src/bindings/modules`. A loaded source is named by a key, and an ES module by a
// number.

type Format = 'commonjs' | 'module' | 'json' | 'wasm' | 'ambiguous' | 'compiled-wasm' | 'text' | 'data' | 'builtin';
type Attributes = [key: string, value: string][];
type ModuleRequest = [specifier: string, attributes: Attributes];
type Fetched = [url: string, format: Format];

interface InternalBindings {
  modules: {
    resolveRequire(request: string, parent: string | undefined, conditions?: string[], extensions?: string[]): string;
    resolveImport(specifier: string, parentURL: string, conditions?: string[]): string;
    formatOf(path: string): Format;
    readBytes(path: string): Uint8Array;
    stripTypes(text: string, name: string): string;
    loadRequire(path: string): Format;
    fetch(specifiers: string[], parents: string[], done: undefined, conditions?: string[]): Fetched[];
    fetch(
      specifiers: string[],
      parents: string[],
      done: (error: Error | null, fetched: Fetched[]) => void,
      conditions?: string[],
    ): void;
    commonjsExports(key: string, path: string): string[];
    relativeImports(key: string, path: string): [files: string[], missing: string[]];
    loadedFiles(): string[];
    usesDeno(): boolean;
    fileURL(path: string): string;
    codeCacheFolder(): string | undefined;
    saveCode(): void;
    builtinNames(): string[];

    define(key: string, text: string, format: Format): void;
    text(key: string): string | undefined;
    bytes(key: string): Uint8Array;
    compileCommonJS(key: string, filename: string): Function | undefined;
    compileScript(key: string): number | undefined;
    runScript(script: number): unknown;

    compileModule(key: string, url: string): [id: number, requests: ModuleRequest[]];
    syntheticModule(url: string, names: string[]): number;
    setExport(id: number, name: string, value: unknown): void;
    link(id: number, specifiers: string[], targets: number[]): void;
    instantiate(id: number): void;
    evaluate(id: number): Promise<void>;
    status(id: number): 'new' | 'instantiated' | 'evaluating' | 'evaluated';
    isAsync(id: number): boolean;
    namespace(id: number): Record<string, any>;
  };
}
