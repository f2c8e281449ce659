// The natives that serve a tenant's static assets, and the types of a tenant's app.

/** What a project's own files say, as `src/serve/app/mod.rs` writes it. */
interface AppDescription {
  isWrangler: boolean;
  isDeno: boolean;
  binaryType: App['binaryType'] | null;
  hasSchedule: boolean;
  vars: Record<string, unknown>;
  /** The text of `.dev.vars`. */
  devVars: string | null;
  assetsBinding: string | null;
  serviceBindings: string[];
  /** Each binding's namespace id. */
  kvNamespaces: Record<string, string>;
  missingBindings: [name: string, kind: string][];
}

/** The state of a tenant's main isolate. Modules that are loaded on demand fill in the optional members. */
interface App {
  env: Record<string, unknown>;
  /** The first `binaryType` of every WebSocket, if a wrangler file decides that. */
  binaryType?: 'blob' | 'arraybuffer';
  /** The exports of the entry module, once it has run. */
  namespace?: any;
  /** Whether the wrangler file or the operator has given the app any cron expression. */
  hasSchedule?: boolean;
  /** Whether a `scheduled` listener has been added. */
  listensForScheduled?: boolean;
  /** Active whenever the isolate must not exit. */
  alive: { setActive(active: boolean): void };
  /** Tells the operator, in the log and in a check's output. */
  warn(text: string): void;
  /** Called in place of `beforeExit` while the app loads. */
  onDrained?(): void;
  /** Lets loading go on without waiting for the entry's top level. Present only while that top level runs. */
  stopAwaitingEntry?(): void;
  onHandlerChosen?(handler: object): void;
  /** False if a listener has taken the error. */
  dispatchError?(error: unknown, origin: string | undefined): boolean;
  /** The app's own server that has no real port, if a URL names it. */
  findOwnServer?(url: {
    protocol: string;
    hostname: string;
    port: string;
  }): { fetch(request: object): unknown } | undefined;
}

type NativeAsset = { readonly resource: 'static file' };

/** The response for a static asset. Either `bytes` or `file` is present. */
interface AssetResponse {
  status: number;
  statusText: string;
  headers: string[];
  bytes?: Uint8Array;
  file?: NativeAsset;
}

interface InternalBindings {
  app: {
    fetchAsset(
      method: string,
      url: string,
      headers: string[],
      done: (error: Error | null, response: AssetResponse) => void,
    ): number;
    readAsset(file: NativeAsset, done: (error: Error | null, bytes: Uint8Array | undefined) => void): number;
    closeAsset(file: NativeAsset): void;
  };
}
