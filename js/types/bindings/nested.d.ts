// The natives in `src/bindings/nested.rs`, which run a program in place of a process.

interface NestedLaunch {
  /** An absolute path. */
  file: string;
  argv: string[];
  cwd: string;
  inheritsEnv: boolean;
  /** Names and values by turns, which are added to the inherited variables. */
  env: string[];
  envFiles: string[];
  execArgv: string[];
  flags: string[];
  /** Whether stream 2 is to list the files that the program loads, each followed by a zero byte. */
  reportsLoads: boolean;
}

interface InternalBindings {
  nested: {
    start(
      options: NestedLaunch,
      done: (error: null, exit: [code: number, outOfMemory?: string, needsProcess?: string]) => void,
    ): number;
    /** Stream 0 is standard output, and 1 standard error. An empty chunk is the end. */
    read(id: number, stream: number, done: (error: Error | null, chunk: Uint8Array) => void): number;
    stop(id: number): void;
    forget(id: number): void;
  };
}
