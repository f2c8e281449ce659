// The part of `@types/node` that `isoproc.d.ts` adds to. The `node:` name only exports the other's names again.

declare module 'worker_threads' {
  interface WorkerOptions {
    eval?: boolean;
  }

  class Worker {
    constructor(filename: string, options?: WorkerOptions);
  }
}

declare module 'node:worker_threads' {
  export * from 'worker_threads';
}
