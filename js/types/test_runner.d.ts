// What the modules of `internal/test_runner/` share.

type TestNode = InstanceType<typeof import('internal/test_runner/test_node').TestNode>;
type TestRoot = InstanceType<typeof import('internal/test_runner/root').Root>;
type TestHook = InstanceType<typeof import('internal/test_runner/hook').Hook>;
type HookKind = 'before' | 'after' | 'beforeEach' | 'afterEach';

/** Where a test or a hook is declared. */
interface TestLocation {
  file: string;
  line: number;
  column: number;
}

/** The arguments of `test` or `suite`, with the optional ones sorted out. The options have not been checked. */
interface TestDeclaration {
  name: string;
  options: Record<string, any>;
  body: Function | undefined;
  location: TestLocation | undefined;
}

/** One of Node's documented events, such as `test:pass`. */
interface TestEvent {
  type: string;
  data: any;
}

/** Takes the events of a run. */
interface TestSink {
  emit(type: string, data: any): void;
  /** A promise, if one is returned, settles when all output has been written. */
  end(): Promise<unknown> | void;
  /** Told when a time limit starts, and with no `timeout` when that limit ends. */
  noteTimeout?(id: number, timeout?: number): void;
}

/** Turns events into text. */
interface TestFormatter {
  header?: string;
  format(event: TestEvent): string;
  footer?(): string;
}

interface TestSettings {
  cwd: string;
  /** The default for tests and hooks, in milliseconds. */
  timeout?: number;
  /** Whether top-level tests without `only` are left out. */
  only?: boolean;
  /** Whether the `only` option has any effect. */
  obeysOnly?: boolean;
  namePatterns?: RegExp[];
  skipPatterns?: RegExp[];
  updateSnapshots?: boolean;
  forceExit?: boolean;
}

/** The options of `run`, checked. */
interface TestRunPlan extends TestSettings {
  argv: string[];
  concurrency: number;
  env?: Record<string, string | undefined>;
  /** What each file is to load as `--env-file` does. */
  envFiles: string[];
  execArgv: string[];
  files?: string[];
  globPatterns?: string[];
  globalSetupPath?: string;
  /** Whether the files are to print in colour. */
  isColored?: boolean;
  isolation: 'isolate' | 'process' | 'none';
  /** For the isolation `none`: loads the modules of `--require` and `--import`. */
  preload?: () => Promise<unknown>;
  shard?: { index: number; total: number };
  signal?: any;
  watch?: boolean;
}
