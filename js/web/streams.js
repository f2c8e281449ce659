// The classes of the Streams standard. Each is loaded from internal/webstreams on first use, since most programs need few.
//
// A class there only converts arguments, and holds a state object that does the work: `Readable`, `Writable` or
// `Transform`. Builtins use those objects directly, with callbacks where scripts get promises.

const { defineLazily } = require('internal/language/lazy');

/** @type {Record<string, any>} */
const classes = {};
defineLazily(
  classes,
  {
    'internal/webstreams/byte_readable': ['ReadableByteStreamController'],
    'internal/webstreams/read_buffers': ['ReadableStreamBYOBRequest'],
    'internal/webstreams/readable_stream': ['ReadableStream'],
    'internal/webstreams/readers': ['ReadableStreamBYOBReader', 'ReadableStreamDefaultReader'],
    'internal/webstreams/strategies': ['ByteLengthQueuingStrategy', 'CountQueuingStrategy'],
    'internal/webstreams/transform_stream': ['TransformStream', 'TransformStreamDefaultController'],
    'internal/webstreams/value_readable': ['ReadableStreamDefaultController'],
    'internal/webstreams/writable_stream': ['WritableStream', 'WritableStreamDefaultController'],
    'internal/webstreams/writer': ['WritableStreamDefaultWriter'],
  },
  true,
);

module.exports = classes;
