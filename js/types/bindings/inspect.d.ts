// The natives that show `util.inspect` what scripts cannot see of an object.

interface InternalBindings {
  inspect: {
    constructorName(object: object): string;
    nonIndexKeys(object: object, onlyEnumerable: boolean): (string | symbol)[];
    previewEntries(collection: object): [entries: unknown[], isKeyValue: boolean];
    promiseDetails(promise: Promise<unknown>): [state: 'pending' | 'fulfilled' | 'rejected', result: unknown];
    proxyDetails(value: unknown): [target: object | null, handler: object | null] | undefined;
  };
}
