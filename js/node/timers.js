// node:timers: the timer functions, which are also globals.

const {
  clearImmediate,
  clearInterval,
  clearTimeout,
  setImmediate,
  setInterval,
  setTimeout,
} = require('internal/timers/index');

module.exports = {
  clearImmediate,
  clearInterval,
  clearTimeout,
  setImmediate,
  setInterval,
  setTimeout,
  get promises() {
    return require('node/timers/promises');
  },
};
