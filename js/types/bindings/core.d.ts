// The natives of the realm, the event loop, the process and the scheduler.

/** Where an error is. `start` and `end` are columns in `text`, the source of that line. */
interface Place {
  file: string;
  line: number;
  text: string;
  start: number;
  end: number;
}

/** The modules that an isolate loads before its entry point. */
interface Preloads {
  requires: string[];
  imports: string[];
}

/** What the main isolate is to do: see `Script` in `src/runtime/script.rs`. */
interface Startup extends Preloads {
  /** The thread id of the isolate that calls `startup`. */
  threadId: number;
  kind: 'file' | 'source' | 'repl' | 'builtin';
  /** The path, the code or the builtin's id. */
  entry: string;
  name: string;
  envFiles: string[];
  /** Node's options that JavaScript carries out, each as `--name` or `--name=value`. */
  flags: string[];
  execArgv: string[];
  /** The names that `NODE_OPTIONS` may hold, with spaces between them. */
  allowedNames: string;
  /** Whether another program runs this one in place of a process. */
  isNested: boolean;
  isModule: boolean | undefined;
  print: boolean;
  isEmbedded: boolean;
  /** The JSON of an `AppDescription`. */
  app: string | undefined;
  /** Whether the program's permissions are restricted and grant some port to listen on. */
  mayListen: boolean;
  checkOnly: boolean;
}

/**
 * The request that a handler is answering, and the store of each `AsyncLocalStorage`. A context is never changed, only
 * replaced.
 */
type AsyncContext =
  { readonly request: number | undefined; readonly stores: ReadonlyMap<object, unknown> | undefined } | undefined;

interface InternalBindings {
  builtins: {
    /** Loads a builtin, if one has that id. */
    find(id: string): { exports: any } | undefined;
    /** How many builtins are in the middle of loading. */
    loadingDepth(): number;
    forgetUnfinished(outerDepth: number): void;
  };
  extras: {
    /** The private symbol under which an object names the module that clones it. No reflection or proxy sees it. */
    readonly hostKey: symbol;
    /** Private symbols for the state of a Request, a Response and an ExecutionContext. See `STATE_KEYS` in Rust. */
    readonly requestKey: symbol;
    readonly responseKey: symbol;
    readonly contextKey: symbol;
    getContinuationPreservedEmbedderData(): AsyncContext;
    setContinuationPreservedEmbedderData(context: AsyncContext): void;
  };
  budget: {
    /** Throws if the budget has no timer left. */
    addTimer(): void;
    removeTimer(): void;
    /** Registers a hook that closes idle connections when the budget is short of sockets. */
    onSocketShortage(hook: () => void): void;
    /** Whether anything waits for a socket. */
    isShortOfSockets(): boolean;
    socketLimit(): number;
    /**
     * Registers a hook that is called before and after a garbage collection. After one, the hook returns whether it
     * wants another.
     */
    onCollection(hook: (isStart: boolean) => boolean): void;
    collectSoon(): void;
    countModules(constructor: unknown): void;
    /** Ends the isolate, and throws, if the value of the text is sure to take more than the whole budget. */
    endIfJsonIsTooLarge(text: string): void;
  };
  event_loop: {
    /** Milliseconds since the process's time origin. */
    now(): number;
    runMicrotasks(): void;
    noteContext(): void;
    exit(code: number): void;
    /** `cancelOp` and `refOp` do nothing to an op that has finished. */
    cancelOp(id: number): void;
    refOp(id: number, referenced: boolean): void;
    placeOf(syntaxError: unknown): Place;
  };
  env: {
    get(name: string): string | undefined;
    set(name: string, value: string | undefined): void;
    names(): string[];
  };
  process: {
    startup(): Startup;
    argv(): string[];
    execPath(): string;
    identity(): { pid: number; argv0: string; arch: string; isoproc: string; sqlite: string; v8: string };
    cwd(): string;
    chdir(directory: string): void;
    rss(): number;
    heapUsage(): [total: number, used: number, external: number];
    resourceUsage(): number[];
    ids(): [uid: number, euid: number, gid: number, egid: number];
    umask(mask: number | undefined): number;
    abort(): never;
    timeOrigin(): number;
    parentId(): number;
    ownCpuTime(): number;
    referencedOps(): number;
    /** A restricted program is not told. */
    systemMemory(): [free: number, total: number] | undefined;
  };
  scheduler: {
    maxProcs(count: number | undefined): number;
    stats(): Record<string, number>;
    beginWait(): void;
    endWait(): void;
  };
  signals: {
    numberOf(name: string): number | undefined;
    listen(signal: number, wanted: boolean): void;
    next(done: (error: Error | null, signal: number) => void): number;
    kill(pid: number, signal: number): void;
  };
  stdio: {
    waitForInput(done: () => void): number;
    /** Returns no bytes at the end, and undefined if the read would block. */
    read(): Uint8Array | undefined;
    setRawMode(raw: boolean): void;
    write(fd: 1 | 2, chunk: string | ArrayBufferView, outlivesReader?: boolean): void;
    windowSize(fd: number): [columns: number, rows: number] | undefined;
  };
}
