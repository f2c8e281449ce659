// The natives behind process.dlopen, in `src/bindings/addons/`.

interface InternalBindings {
  addons: {
    load(path: string, flags: number, url: string, exports: object, bufferClass: Function): unknown;
  };
}
