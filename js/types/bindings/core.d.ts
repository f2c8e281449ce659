// The natives of the realm, the event loop, the process and the scheduler.

/** Where an error is. `start` and `end` are columns in `text`, the source of that line. */
interface Place {
  file: string;
  line: number;
  text: string;
  start: number;
  end: number;
}

/** The store of each `AsyncLocalStorage`. It is never changed, only replaced. */
type AsyncContext = ReadonlyMap<object, unknown> | undefined;

interface InternalBindings {
  builtins: {
    /** Loads a builtin, if one has that id. */
    find(id: string): { exports: any } | undefined;
  };
  extras: {
    getContinuationPreservedEmbedderData(): AsyncContext;
    setContinuationPreservedEmbedderData(context: AsyncContext): void;
  };
  event_loop: {
    /** Milliseconds since the process's time origin. */
    now(): number;
    runMicrotasks(): void;
    exit(code: number): void;
    /** Both do nothing to an op that has finished. */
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
    argv(): string[];
    execPath(): string;
    identity(): { pid: number; ppid: number; arch: string; isoproc: string; v8: string };
    cwd(): string;
    chdir(directory: string): void;
    rss(): number;
    heapUsage(): [total: number, used: number, external: number];
    cpuUsage(): [user: number, system: number];
    timeOrigin(): number;
  };
  scheduler: {
    maxProcs(count: number | undefined): number;
    stats(): Record<string, number>;
    beginWait(): void;
    endWait(): void;
  };
  stdio: {
    write(fd: 1 | 2, chunk: string | ArrayBufferView): void;
    windowSize(fd: number): [columns: number, rows: number] | undefined;
  };
}
