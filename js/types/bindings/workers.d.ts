// The natives for message ports and workers, in `src/bindings/messaging` and `src/bindings/worker/`. Ports and
// workers are named by numbers.

interface TransferList {
  buffers: ArrayBuffer[];
  ports: object[];
  /** Streams and file handles, each with the id of the module that transfers it. */
  others: Map<object, string> | undefined;
}

/** What the web's `Worker` runs. */
interface WebScript {
  kind: WorkerStart['kind'];
  entry: string;
  href: string;
  isModule?: boolean;
}

/** A worker's first message. */
interface WorkerStart {
  kind: 'file' | 'url' | 'source';
  entry: string;
  /** Whether a source is an ES module. By default its syntax decides. */
  isModule: boolean | undefined;
  /** The script's URL, if the web's `Worker` has started the worker. */
  href: string | undefined;
  /** Whether the worker's environment names a channel to a parent process. */
  hasChannel: boolean;
  workerData: unknown;
  threadName: string;
  trackUnmanagedFds: boolean;
  preloads: Preloads | undefined;
  /** The worker's options, if they are not the program's. */
  commandLine: { execArgv: string[]; flags: string[] } | undefined;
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
    cloneInto(value: unknown, transfer: TransferList, neighbour: object): any;
    isPlainTree(value: unknown): boolean;
    channel(): [number, number];
    broadcast(name: string): number;
    post(port: number | undefined, value: unknown, transfer: TransferList | undefined): void;
    /** Whether no message will ever be received again. */
    isExhausted(port: number): boolean;
    receive(port: number): [value: unknown, ports: object[] | undefined] | undefined;
    listen(port: number, started: boolean): void;
    beginClose(port: number): void;
    close(port: number): void;
  };
  worker: {
    spawn(
      port: number,
      launch: WorkerLaunch,
      listener: (event: 'online' | 'error' | 'exit' | 'heap', value: any) => void,
    ): [id: number, threadId: number];
    terminate(id: number): void;
    limitsOf(id: number | undefined): Record<string, number>;
    goOnline(): [port: number, threadId: number];
    reportError(description: unknown): void;
    offerOutput(id: number, fd: number, port: number): void;
    takeOutput(fd: number): number | undefined;
    sendRequest(threadId: number, port: number): void;
    cpuTime(threadId: number | undefined): number | undefined;
    lifeStages(threadId: number | undefined): (number | undefined)[] | undefined;
    idleTime(threadId: number | undefined): [idle: number, now: number] | undefined;
    measureHeap(id: number): void;
  };
  locks: {
    request(name: string, id: number, isShared: boolean, steal: boolean, ifAvailable: boolean): boolean;
    release(name: string, id: number): void;
    list(): [name: string, threadId: number, isShared: boolean, isHeld: boolean][];
  };
}
