// The natives behind KV.

/** `metadata` is JSON, and `expiration` is in seconds since 1970. The value of a listed entry is empty. */
type NativeKvEntry = [
  key: string,
  value: string | Uint8Array,
  metadata: string | undefined,
  expiration: number | undefined,
];

/** An error of the store's has the `status` that Workers' messages carry. */
type NativeKvDone = (error: (Error & { status?: number }) | null, entries: NativeKvEntry[]) => void;

interface InternalBindings {
  /** `namespace` is an id. Each call copies its arguments before it returns. */
  kv: {
    /** Gives the entries that exist. */
    get(namespace: string, keys: string[], asText: boolean, done: NativeKvDone): number;
    list(namespace: string, prefix: string, after: string, limit: number, done: NativeKvDone): number;
    put(
      namespace: string,
      key: string,
      value: string | Uint8Array[],
      metadata: string | undefined,
      expiration: number | undefined,
      done: NativeKvDone,
    ): number;
    delete(namespace: string, key: string, done: NativeKvDone): number;
  };
}
