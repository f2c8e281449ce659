// The natives behind the Cache API.

type NativeCachePut = { readonly resource: 'cache put' };
type NativeCacheRest = { readonly resource: 'rest of a cached body' };

/** `bytes` is the whole body, unless there is a `rest`. */
type CacheAnswer = { status: number; statusText: string; headers: string[]; bytes: Uint8Array; rest?: NativeCacheRest };

interface InternalBindings {
  /** The default cache has no name. `request` and `response` are header lists. */
  cache: {
    find(name: string | undefined, url: string, request: string[]): CacheAnswer | undefined;
    read(rest: NativeCacheRest): Uint8Array | undefined;
    stopReading(rest: NativeCacheRest): void;
    /** Undefined if the response will not be stored. */
    beginPut(
      name: string | undefined,
      url: string,
      request: string[],
      status: number,
      reason: string,
      response: string[],
    ): NativeCachePut | undefined;
    /** False if the response is too large, and will not be stored. */
    append(put: NativeCachePut, bytes: Uint8Array): boolean;
    endPut(put: NativeCachePut, isComplete: boolean): void;
    delete(name: string | undefined, url: string): boolean;
  };
}
