// Types for the `isoproc` module. Add this file to a project's `tsconfig.json`.

declare module 'isoproc' {
  /** The part of an `AbortSignal` that needs no other declarations. */
  interface Signal {
    readonly aborted: boolean;
    readonly reason: unknown;
  }

  /** The project's own `AbortSignal`, if its libraries declare one. */
  type FullSignal = typeof globalThis extends { AbortSignal: { prototype: infer Full } } ? Full : Signal;

  /** The `limits` option of `new Worker`. Each is an integer, or `Infinity`. */
  export interface WorkerLimits {
    /** Milliseconds of CPU time in all. */
    cpu?: number;
    /** Milliseconds since the start. */
    wall?: number;
    /** Bytes, on the heap and off it. The default is 128 MiB. */
    memory?: number;
    /** The default is 16. */
    workers?: number;
    /** The default is 10,000. */
    timers?: number;
    /** The default is 64. */
    sockets?: number;
    /** The default is 64. */
    files?: number;
  }

  // This adds to Node's declarations, if the project has them.
  module 'node:worker_threads' {
    interface WorkerOptions {
      /** Bounds all that the worker and its descendants use. */
      limits?: WorkerLimits;
    }
  }

  export interface TaskOptions {
    /** Cancels the task and those that it has started. Its promise rejects with the signal's reason. */
    signal?: Signal;
    /** Milliseconds from the task's start, after which it is cancelled with a `TimeoutError`. */
    timeout?: number;
    /**
     * Milliseconds to clean up in, for a task that was passed the signal which cancels it,
     * and for a generator whose loop is left. The default is 1,000.
     */
    grace?: number;
    /** Buffers and ports among the arguments to move instead of copy. */
    transfer?: Iterable<object>;
  }

  /** What a task's caller gets for a result: a generator becomes a stream. */
  export type Received<Result> = Result extends
    Generator<infer Item, infer Last, any> | AsyncGenerator<infer Item, infer Last, any>
    ? AsyncGenerator<Awaited<Item>, Awaited<Last>, undefined>
    : Result;

  /** The promise of a task. That of a generator can also be given straight to `for await`. */
  export type Task<Result> = Promise<Received<Awaited<Result>>> &
    (0 extends 1 & Result
      ? AsyncIterable<any>
      : [Received<Awaited<Result>>] extends [AsyncGenerator<infer Item, any, any>]
        ? AsyncIterable<Item>
        : unknown);

  export interface RemoteFunction<Args extends unknown[], Result> {
    (...args: Args): Task<Result>;
    /** Makes this call in every isolate, present and future, before that isolate next runs an export of the module. */
    everywhere(...args: Args): Promise<void>;
  }

  /** A module's functions, each of which runs as a task. */
  export type Remote<Module> = {
    [Name in keyof Module]: Module[Name] extends (...args: infer Args) => infer Result
      ? RemoteFunction<Args, Result>
      : never;
  };

  /** Starts tasks. */
  export interface Starter {
    /**
     * Runs `fn` on the pool. It gets copies of its outer variables, and must leave them unchanged.
     * Throws at once if one of them, or an argument, cannot be copied.
     */
    <Args extends unknown[], Result>(fn: (...args: Args) => Result, ...args: Args): Task<Result>;

    /** The same, with options for every task that it starts. */
    with(options: TaskOptions): this;

    /** The exports of a module, which is resolved from the calling file and loaded once in each isolate. */
    module<Module = Record<string, (...args: any[]) => any>>(specifier: string | { href: string }): Remote<Module>;
  }

  /** Tasks that are waited for together. The first error cancels the rest. */
  export interface Group {
    /** Starts a task in the group, or queues it if the group is at its limit. */
    readonly go: Starter;
    /** Aborts at the first error. A task that is passed it gets time to clean up. */
    readonly signal: FullSignal;
    /** Once no task runs: the results in the order of the calls, or the first error. */
    wait(): Promise<unknown[]>;
  }

  export interface PoolSettings {
    /** From 1 to 1,024. */
    maxIsolates?: number;
    /** For each isolate, as for a `Worker`. */
    resourceLimits?: {
      maxOldGenerationSizeMb?: number;
      maxYoungGenerationSizeMb?: number;
      codeRangeSizeMb?: number;
      stackSizeMb?: number;
    };
  }

  export interface Go extends Starter {
    /**
     * Yields `fn(item, index)` for each item, in order unless `ordered` is false. `concurrency` defaults to
     * four for each processor. An error, or leaving the loop, cancels the items that are in flight.
     */
    map<Item, Result>(
      items: Iterable<Item> | AsyncIterable<Item>,
      fn: (item: Item, index: number) => Result,
      options?: { concurrency?: number; ordered?: boolean },
    ): AsyncGenerator<Received<Awaited<Result>>, void>;

    /** `limit` is how many of the group's tasks may be in progress at once. */
    group(options?: { limit?: number }): Group;

    /** Returns `value`, marked so that its buffer is moved and not copied when it is next sent. */
    transfer<Value extends ArrayBuffer | ArrayBufferView>(value: Value): Value;
    /** The same for any object, with the buffers and ports in it that are to be moved. */
    transfer<Value extends object>(value: Value, list: Iterable<object>): Value;

    /** Bounds the pool. Call it before the first task. */
    configure(settings: PoolSettings): void;
  }

  export const go: Go;

  export interface Channel<T> extends AsyncIterable<T> {
    /** How many values it holds. */
    readonly length: number;
    readonly capacity: number;
    /** Resolves once the value is buffered or taken. Rejects if the channel is, or gets, closed. */
    send(value: T, options?: { signal?: Signal; transfer?: Iterable<object> }): Promise<void>;
    /** Rejects once the channel is closed and drained. */
    recv(options?: { signal?: Signal }): Promise<T>;
    /** Receivers get the `error`, if there is one, once the buffer is drained. Throws if it is closed already. */
    close(error?: unknown): void;
  }

  /** A channel that buffers up to `capacity` values. With none, a send waits for its receiver. */
  export function chan<T = unknown>(capacity?: number): Channel<T>;

  /** `null` is never ready. */
  export type Case<T = any> = { recv: Channel<T> } | { send: Channel<any>; value: unknown } | null;

  /** A send case's value must suit its channel. */
  type Checked<One> = One extends { send: Channel<infer T> } ? { send: Channel<T>; value: T } : One;

  export interface Selected<T> {
    /** The case that went ahead, or -1 for the default or the timeout. */
    index: number;
    /** What was received. */
    value: T | undefined;
    /** False if no case went ahead, or if the channel to receive from is closed and drained. */
    ok: boolean;
  }

  type Chosen<One, Index> = One extends { recv: Channel<infer T> }
    ? { index: Index; value: T; ok: true } | { index: Index; value: undefined; ok: false }
    : One extends null
      ? never
      : { index: Index; value: undefined; ok: true };

  /** Testing `index` and `ok` narrows `value`. */
  export type SelectedFrom<Cases extends readonly Case[]> =
    | { [Key in keyof Cases]: Chosen<Cases[Key], Key extends `${infer Index extends number}` ? Index : number> }[number]
    | { index: -1; value: undefined; ok: false };

  export interface SelectOptions {
    default?: boolean;
    timeout?: number;
    signal?: Signal;
  }

  /** Performs exactly one of the cases, chosen at random from those that are ready. */
  export function select<const Cases extends readonly Case[]>(
    cases: Cases & { readonly [Key in keyof Cases]: Checked<Cases[Key]> },
    options?: SelectOptions,
  ): Promise<SelectedFrom<Cases>>;
  /** With the type of the received values given. */
  export function select<T = never>(
    cases: [T] extends [never] ? never : readonly Case<NoInfer<T>>[],
    options?: SelectOptions,
  ): Promise<Selected<T>>;

  export interface Stats {
    procs: number;
    idleProcs: number;
    threads: number;
    spinningThreads: number;
    idleThreads: number;
    tasks: number;
    turns: number;
    steals: number;
    migrations: number;
    preemptions: number;
    retakes: number;
    handoffs: number;
  }

  export const runtime: {
    /** Sets how many isolates may run at once, if given a number. Returns the previous setting. */
    maxProcs(count?: number): number;
    stats(): Stats;
  };
}

/** The functions of a Rust program that embeds isoproc. Only that program knows their types. */
declare module 'isoproc/host';
