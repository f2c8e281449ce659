// Defines the global variables. Most load their module when first touched. In the snapshot.

const { structuredClone } = require('internal/messaging/clone');
const { BUDGETED, fields } = require('internal/loop/state');
const { defineLazily } = require('internal/language/lazy');
const { queueMicrotask } = require('internal/loop/ticks');
const { clearInterval, clearTimeout, setInterval, setTimeout } = require('internal/timers/index');
const { clearImmediate, setImmediate } = require('internal/timers/immediate');

const budget = internalBinding('budget');
const scheduler = internalBinding('scheduler');

Object.assign(globalThis, {
  global: globalThis,
  self: globalThis,
  clearImmediate,
  setImmediate,
  clearInterval,
  clearTimeout,
  setInterval,
  setTimeout,
  queueMicrotask,
  structuredClone,
});
Object.defineProperty(globalThis, 'process', { value: process, writable: true, configurable: true });
Object.defineProperty(globalThis, Symbol.toStringTag, { value: 'global', configurable: true });

defineLazily(globalThis, {
  'internal/console/global': ['console'],
  'node/buffer': ['Buffer', 'atob', 'btoa'],
  'node/worker_threads': ['BroadcastChannel', 'MessageChannel', 'MessagePort'],
  'web/abort': ['AbortController', 'AbortSignal'],
  'web/blob': ['Blob', 'File'],
  'web/compression': ['CompressionStream', 'DecompressionStream'],
  'web/crypto': ['Crypto', 'CryptoKey', 'SubtleCrypto', 'crypto'],
  'web/dom_exception': ['DOMException'],
  'web/encoding': ['TextDecoder', 'TextEncoder'],
  'web/encoding_streams': ['TextDecoderStream', 'TextEncoderStream'],
  'web/event': ['CloseEvent', 'CustomEvent', 'ErrorEvent', 'Event', 'MessageEvent', 'PromiseRejectionEvent'],
  'web/event_target': ['EventTarget'],
  'web/fetch': ['fetch'],
  'web/form_data': ['FormData'],
  'web/headers': ['Headers'],
  'web/navigator': ['Navigator', 'navigator'],
  'web/performance': ['Performance', 'performance'],
  'web/performance_timeline': [
    'PerformanceEntry',
    'PerformanceMark',
    'PerformanceMeasure',
    'PerformanceObserver',
    'PerformanceObserverEntryList',
    'PerformanceResourceTiming',
  ],
  'web/report_error': ['reportError'],
  'web/request': ['Request'],
  'web/response': ['Response'],
  'web/streams': [
    'ByteLengthQueuingStrategy',
    'CountQueuingStrategy',
    'ReadableByteStreamController',
    'ReadableStream',
    'ReadableStreamBYOBReader',
    'ReadableStreamBYOBRequest',
    'ReadableStreamDefaultController',
    'ReadableStreamDefaultReader',
    'TransformStream',
    'TransformStreamDefaultController',
    'WritableStream',
    'WritableStreamDefaultController',
    'WritableStreamDefaultWriter',
  ],
  'web/url': ['URL', 'URLSearchParams'],
  'web/url_pattern': ['URLPattern'],
  'web/websocket': ['WebSocket'],
});

const { wait } = Atomics;
Object.assign(Atomics, {
  /**
   * V8 does not tell the embedder that a thread is about to block, so this wrapper hands off the thread's P itself.
   * @type {(array: any, index: number, value: any, timeout?: number) => string}
   */
  wait(array, index, value, timeout) {
    // Converting an object argument would run a script's code without a P. Such a wait goes undeclared, and sysmon
    // notices it.
    if (Object(index) === index || Object(value) === value || Object(timeout) === timeout) {
      return wait(array, index, value, timeout);
    }
    const outcome = wait(array, index, value, 0);
    if (outcome !== 'timed-out' || /** @type {number} */ (timeout) <= 0) return outcome;
    scheduler.beginWait();
    try {
      return wait(array, index, value, timeout);
    } finally {
      scheduler.endWait();
    }
  },
});

/** @type {Record<string, (source: unknown, ...rest: any[]) => unknown>} */
const WASM_STREAMING = {
  compileStreaming: (source, ...rest) => require('web/wasm_streaming').compileStreaming(source, ...rest),
  instantiateStreaming: (source, ...rest) => require('web/wasm_streaming').instantiateStreaming(source, ...rest),
};

/** @type {any} */
let WasmModule;
/** @type {any} */
let WasmInstance;

/**
 * Replacements for V8's asynchronous functions, which compile on threads that no budget covers.
 * @type {Record<string, (source: unknown, ...rest: any[]) => unknown>}
 */
const WASM_IN_FOREGROUND = {
  compile: async (source, ...rest) => new WasmModule(source, rest[0]),
  instantiate: async (source, ...rest) => {
    const module = await (source instanceof WasmModule ? source : new WasmModule(source, rest[1]));
    const instance = new WasmInstance(module, rest[0]);
    return module === source ? instance : { module, instance };
  },
};

/** Patches `WebAssembly` when an isolate starts. V8 makes that global anew in each isolate, after the snapshot. */
function completeGlobals() {
  const wasm = Object.assign(Reflect.get(globalThis, 'WebAssembly'), WASM_STREAMING);
  if (fields[BUDGETED] === 0) return;
  Object.assign(wasm, WASM_IN_FOREGROUND);
  WasmModule = wasm.Module;
  WasmInstance = wasm.Instance;
  budget.countModules(WasmModule);
}

module.exports = { completeGlobals };
