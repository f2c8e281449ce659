// `util.getCallSites`: the caller's stack frames, as objects.

const { unsupported } = require('internal/errors/codes');
const { validateBoolean, validateInteger, validateObject } = require('internal/errors/validators');

const binding = internalBinding('util');

/** @type {(frameCount?: any, options?: any) => object[]} */
function getCallSites(frameCount = 10, options = undefined) {
  if (options === undefined && typeof frameCount === 'object') {
    options = frameCount;
    frameCount = 10;
  }
  if (options !== undefined) validateObject(options, 'options');
  if (options?.sourceMap !== undefined) validateBoolean(options.sourceMap, 'options.sourceMap');
  if (options?.sourceMap) throw unsupported('The sourceMap option of util.getCallSites');
  validateInteger(frameCount, 'frameCount', 1, 200);
  // The first two frames are this function and its lazy wrapper in node/util. `column` is Node's older name.
  return binding
    .callSites(frameCount + 2)
    .slice(2)
    .map((site) => ({ __proto__: null, ...site, column: site.columnNumber }));
}

module.exports = { getCallSites };
