// The main script of a worker. The first message on the worker's port says what to run. In the snapshot.

const { adoptPort, receiveMessageOnPort } = require('internal/messaging/port');
const { afterPreloads, runFile } = require('internal/modules/entry');
const current = require('internal/worker/current');
const workerThreads = require('node/worker_threads');

const binding = internalBinding('worker');

module.exports = function main() {
  const [portId, threadId] = binding.goOnline();
  current.isMainThread = false;
  const parentPort = adoptPort(portId);
  const first = /** @type {{ message: WorkerStart }} */ (receiveMessageOnPort(parentPort));
  const { kind, entry, isModule, href, workerData, threadName } = first.message;
  const { commandLine, environmentData, preloads, stdio, trackUnmanagedFds } = first.message;
  current.environmentData = environmentData;
  current.commandLine = commandLine;
  current.preloads = preloads;
  current.stdio = stdio;
  current.trackUnmanagedFds = trackUnmanagedFds;
  Object.assign(workerThreads, { isMainThread: false, parentPort, threadId, threadName, workerData });
  if (first.message.hasChannel) require('internal/worker/main_only').refuseChannel();
  if (href !== undefined) require('internal/worker/web_scope').install(parentPort, threadName, href);
  afterPreloads(() => {
    if (kind === 'file') runFile(entry);
    else if (kind === 'url') require('internal/modules/eval').runURL(entry);
    else require('internal/modules/eval').runSource(entry, '[worker eval]', isModule);
  });
};
