// `util.inspect` and `util.format`: Node's own, from node-inspect-extracted, on the natives in inspect/host.

const library = require('vendor/node-inspect-extracted/dist/inspect');

const { format, formatWithOptions, inspect, stripVTControlCharacters } = library;

// The bundle is minified, so restore the names that scripts can see.
for (const [name, exported] of Object.entries({ inspect, stripVTControlCharacters })) {
  Object.defineProperty(exported, 'name', Object.setPrototypeOf({ value: name }, null));
}

require('internal/inspect/plain').followDefaults(inspect.defaultOptions);

/**
 * How many columns of a terminal the text takes.
 * @type {(text: string, removeControlCharacters?: boolean) => number}
 */
function getStringWidth(text, removeControlCharacters = true) {
  // The library's table of wide characters has only some of the emoji.
  return library.getStringWidth(text.replace(/\p{Emoji_Presentation}/gu, '  '), removeControlCharacters);
}

module.exports = { format, formatWithOptions, getStringWidth, inspect, stripVTControlCharacters };
