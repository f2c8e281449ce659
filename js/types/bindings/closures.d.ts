// The natives of `src/bindings/closures.rs`, which read the parts of a function that JavaScript cannot see.

interface InternalBindings {
  closures: {
    /** Numbers the place where `fn` is written. A number that has just been given out comes with its bits inverted. */
    siteNumber(fn: Function): number | undefined;
    /** Empty for a function that was made from a string, and `undefined` for one that has no source. */
    scriptName(fn: Function): string | undefined;
    /** Lines and columns count from zero. */
    describe(fn: Function): { line: number; column: number; isStrict: boolean; isNamedExpression: boolean };
    /** The value of an outer variable of `fn`, or else one of the two markers. */
    variable(fn: Function, name: string, absent?: symbol, uninitialised?: symbol): any;
    isSameVariable(fn: Function, other: Function, name: string): boolean;
    isSameScope(fn: Function, other: Function): boolean;
    boundParts(fn: Function): [target: Function, thisValue: unknown, ...args: unknown[]] | undefined;
    privateField(cls: Function, name: string, object: object, absent: symbol): unknown;
    setPrivateField(cls: Function, name: string, object: object, value: unknown): void;
    /** Serialises a value once, for any number of isolates to read with `readShared`. */
    share(value: unknown): [message: object, name: string];
    readShared(message: object): any;
  };
}
