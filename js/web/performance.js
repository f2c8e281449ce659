// `performance`. Every isolate of a process has the same time origin.

const { EventTarget } = require('web/event_target');

const loop = internalBinding('event_loop');

class Performance extends EventTarget {
  now() {
    return loop.now();
  }

  get timeOrigin() {
    return internalBinding('process').timeOrigin();
  }

  toJSON() {
    return { timeOrigin: this.timeOrigin };
  }
}

module.exports = { performance: new Performance() };
