// `src/bindings/closures.rs`.

interface InternalBindings {
  closures: {
    siteNumber(fn: Function): number | undefined;
    scriptName(fn: Function): string | undefined;
    describe(fn: Function): { line: number; column: number; isStrict: boolean; isNamedExpression: boolean };
    variable(fn: Function, name: string, absent?: symbol, uninitialised?: symbol): any;
    isSameVariable(fn: Function, other: Function, name: string): boolean;
    isSameScope(fn: Function, other: Function): boolean;
    boundParts(fn: Function): [target: Function, thisValue: unknown, ...args: unknown[]] | undefined;
    privateField(cls: Function, name: string, object: object, absent: symbol): unknown;
    setPrivateField(cls: Function, name: string, object: object, value: unknown): void;
    share(value: unknown): [message: object, name: string];
    readShared(message: object): any;
  };
}
