// Writing to standard output and error without the cost of their stream objects.

const binding = internalBinding('stdio');

/** @type {{ write(text: string): unknown }[]} By descriptor, once a script has them and may have patched them. */
const streams = [];
/** @type {boolean[]} */
const colors = [];

/**
 * @param {1 | 2} fd
 * @param {string} text
 */
function write(fd, text) {
  if (streams[fd] === undefined) binding.write(fd, text);
  else streams[fd].write(text);
}

/** @param {1 | 2} fd */
function hasColors(fd) {
  return (colors[fd] ??= wantsColors(binding.windowSize(fd) !== undefined));
}

/** @param {boolean} isTerminal */
function wantsColors(isTerminal) {
  const env = internalBinding('env');
  const forced = env.get('FORCE_COLOR');
  if (forced !== undefined) return ['', '1', '2', '3', 'true'].includes(forced);
  return isTerminal && !env.get('NO_COLOR') && !env.get('NODE_DISABLE_COLORS') && env.get('TERM') !== 'dumb';
}

module.exports = { hasColors, streams, write };
