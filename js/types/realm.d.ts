// What bootstrap/realm passes to every builtin module.

/** Each file in `bindings/` adds the natives of one subject to this interface. */
interface InternalBindings {}

declare function internalBinding<Name extends keyof InternalBindings>(name: Name): InternalBindings[Name];
declare function require(id: string): any;
declare const process: Record<PropertyKey, any>;
