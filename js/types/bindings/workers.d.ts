// The natives for message ports and workers, in `src/bindings/messaging` and `src/bindings/worker/`. Ports and
// workers are named by numbers.

interface TransferList {
  buffers: ArrayBuffer[];
  ports: object[];
}

/** A worker's first message. */
interface WorkerStart {
  kind: 'file' | 'url' | 'source';
  entry: string;
  workerData: unknown;
  threadName: string;
  trackUnmanagedFds: boolean;
  preloads: Preloads | undefined;
  /** By descriptor, a port for each standard stream that the parent has asked for. */
  stdio: any[] | undefined;
  environmentData: Map<unknown, unknown> | undefined;
}

interface WorkerLaunch {
  argv: string[];
  title: string;
  env: string[] | undefined;
  shareEnv: boolean;
  resourceLimits: object | undefined;
  limits: object | undefined;
  /** About how many bytes the strings of this object take. */
  textSize: number;
}

interface InternalBindings {
  messaging: {
    setHooks(hooks: object): void;
    clone(value: unknown, transfer: TransferList | undefined): any;
    isPlainTree(value: unknown): boolean;
    channel(): [number, number];
    broadcast(name: string): number;
    post(port: number | undefined, value: unknown, transfer: TransferList | undefined): void;
    receive(port: number): [unknown] | undefined;
    listen(port: number, started: boolean): void;
    beginClose(port: number): void;
    close(port: number): void;
  };
  worker: {
    spawn(
      port: number,
      launch: WorkerLaunch,
      listener: (event: 'online' | 'error' | 'exit', value: any) => void,
    ): [id: number, threadId: number];
    terminate(id: number): void;
    limitsOf(id: number | undefined): Record<string, number>;
    goOnline(): [port: number, threadId: number];
    reportError(description: unknown): void;
  };
}
