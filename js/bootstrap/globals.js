// Defines the global variables. Most load their module when first touched. In the snapshot.

const { structuredClone } = require('internal/messaging/clone');
const { BUDGETED, fields } = require('internal/loop/state');
const { budgetWasm, declareWaits } = require('internal/language/guards');
const { defineLazily } = require('internal/language/lazy');
const { queueMicrotask } = require('internal/loop/ticks');
const { clearInterval, clearTimeout, setInterval, setTimeout } = require('internal/timers/index');
const { clearImmediate, setImmediate } = require('internal/timers/immediate');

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
  'web/worker': ['Worker'],
});

declareWaits(Atomics, internalBinding('scheduler'));

/** @type {Record<string, (source: unknown, ...rest: any[]) => unknown>} */
const WASM_STREAMING = {
  compileStreaming: (source, ...rest) => require('web/wasm_streaming').compileStreaming(source, ...rest),
  instantiateStreaming: (source, ...rest) => require('web/wasm_streaming').instantiateStreaming(source, ...rest),
};

/** Patches `WebAssembly` when an isolate starts. V8 makes that global anew in each isolate, after the snapshot. */
function completeGlobals() {
  const wasm = Object.assign(Reflect.get(globalThis, 'WebAssembly'), WASM_STREAMING);
  if (fields[BUDGETED] !== 0) budgetWasm(wasm, internalBinding('budget'));
}

module.exports = { completeGlobals };
