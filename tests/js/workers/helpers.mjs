import { Worker } from 'node:worker_threads';

/** Starts a worker whose source has `node:worker_threads` as `threads`, and `post` to send to its parent. */
export function start(source, options) {
  const prelude = "const threads = require('node:worker_threads'), post = (value) => threads.parentPort.postMessage(value);";
  return new Worker(prelude + source, { eval: true, ...options });
}

/** Everything that a worker's parent hears from it. */
export function outcome(worker) {
  const heard = { messages: [], errors: [] };
  worker.on('message', (message) => heard.messages.push(message)).on('error', (error) => heard.errors.push(error));
  return new Promise((resolve) => worker.on('exit', (code) => resolve({ ...heard, code })));
}

export const run = (source, options) => outcome(start(source, options));

export const next = (emitter, event = 'message') => new Promise((resolve) => emitter.once(event, resolve));
