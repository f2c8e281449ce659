// The natives behind node:vm, in `src/bindings/vm.rs`.

interface VmCode {
  text: string;
  filename: string;
  lineOffset: number;
  columnOffset: number;
  /** Whether `import()` reaches the loader. Otherwise it rejects. */
  mayImport: boolean;
}

interface InternalBindings {
  vm: {
    compileFunction(code: VmCode, parameters: string[], extensions: object[]): Function | undefined;
    checkScript(code: VmCode): string | undefined;
    runScript(code: VmCode): unknown;
  };
}
