// PerformanceResourceTiming. The npm package undici reports each of its requests through `markResourceTiming`.

const { FROM_INSIDE, PerformanceEntry, defineEntry } = require('internal/performance/entry');
const { record } = require('internal/performance/timeline');
const { validateObject } = require('internal/errors/validators');

/** The standard's stand-in for the size of the headers, which could give away cookies. */
const HEADER_SIZE = 300;

/**
 * @typedef {object} Fetched
 * @property {any} timing
 * @property {string} [initiatorType]
 * @property {string} [cacheMode]
 * @property {number} [responseStatus]
 * @property {string} [deliveryType]
 */

/** @type {Record<string, (fetched: Fetched) => unknown>} Each attribute, from the Fetch standard's "timing info". */
const ATTRIBUTES = {
  initiatorType: ({ initiatorType }) => initiatorType,
  nextHopProtocol: ({ timing }) => timing.finalConnectionTimingInfo?.ALPNNegotiatedProtocol,
  workerStart: ({ timing }) => timing.finalServiceWorkerStartTime,
  redirectStart: ({ timing }) => timing.redirectStartTime,
  redirectEnd: ({ timing }) => timing.redirectEndTime,
  fetchStart: ({ timing }) => timing.postRedirectStartTime,
  domainLookupStart: ({ timing }) => timing.finalConnectionTimingInfo?.domainLookupStartTime,
  domainLookupEnd: ({ timing }) => timing.finalConnectionTimingInfo?.domainLookupEndTime,
  connectStart: ({ timing }) => timing.finalConnectionTimingInfo?.connectionStartTime,
  connectEnd: ({ timing }) => timing.finalConnectionTimingInfo?.connectionEndTime,
  secureConnectionStart: ({ timing }) => timing.finalConnectionTimingInfo?.secureConnectionStartTime,
  requestStart: ({ timing }) => timing.finalNetworkRequestStartTime,
  responseStart: ({ timing }) => timing.finalNetworkResponseStartTime,
  responseEnd: ({ timing }) => timing.endTime,
  transferSize: ({ timing, cacheMode }) =>
    cacheMode === 'local' ? 0 : HEADER_SIZE + (cacheMode === 'validated' ? 0 : timing.encodedBodySize),
  encodedBodySize: ({ timing }) => timing.encodedBodySize,
  decodedBodySize: ({ timing }) => timing.decodedBodySize,
  deliveryType: ({ deliveryType }) => deliveryType,
  responseStatus: ({ responseStatus }) => responseStatus,
};

class PerformanceResourceTiming extends PerformanceEntry {
  #fetched;

  /** @param {[key: symbol, fields: import('internal/performance/entry').Entry, fetched: Fetched]} args */
  constructor(...args) {
    super(args[0], args[1]);
    this.#fetched = args[2];
  }

  static {
    for (const [name, read] of Object.entries(ATTRIBUTES)) {
      Object.defineProperty(this.prototype, name, {
        get() {
          return read(this.#fetched);
        },
        configurable: true,
      });
    }
  }

  toJSON() {
    return {
      ...super.toJSON(),
      ...Object.fromEntries(Object.entries(ATTRIBUTES).map(([name, read]) => [name, read(this.#fetched)])),
    };
  }
}
defineEntry(PerformanceResourceTiming);

/**
 * @type {(timing: any, url: string, initiatorType: string, global: unknown, cacheMode: string, bodyInfo: unknown,
 *   responseStatus?: number, deliveryType?: string) => object}
 */
function markResourceTiming(
  timing,
  url,
  initiatorType,
  _global,
  cacheMode,
  _bodyInfo,
  responseStatus,
  deliveryType = '',
) {
  validateObject(timing, 'timingInfo');
  const fields = {
    name: url,
    entryType: 'resource',
    startTime: timing.startTime,
    duration: timing.endTime - timing.startTime,
  };
  const fetched = { timing, initiatorType, cacheMode, responseStatus, deliveryType };
  return record(new PerformanceResourceTiming(FROM_INSIDE, fields, fetched));
}

module.exports = { PerformanceResourceTiming, markResourceTiming };
