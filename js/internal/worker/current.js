// What this isolate is. `bootstrap/worker` changes it before any script runs. In the snapshot.

module.exports = {
  isMainThread: true,
  isTaskHost: false,
  /** Whether what `fs.open` opens is closed when this isolate ends. */
  trackUnmanagedFds: true,
  /** @type {Map<unknown, unknown> | undefined} What `setEnvironmentData` has stored, here or in an ancestor. */
  environmentData: undefined,
  /** @type {Preloads | undefined} Undefined if there are none. */
  preloads: undefined,
  /** @type {WorkerStart['stdio']} */
  stdio: undefined,
  /** @type {((error: unknown, place?: Place, origin?: string) => void) | undefined} Takes an uncaught exception, which then does not end the isolate. */
  survive: undefined,
  /** @type {App | undefined} Only a tenant's main isolate has one. */
  app: undefined,
};
