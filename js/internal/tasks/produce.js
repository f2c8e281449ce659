// Runs a generator that a task has returned, in an isolate of the pool. `internal/tasks/stream` is the caller's side.
//
// The generator puts a token in a channel before it computes each value, and the caller takes a token out for each
// value that it uses. So a full channel pauses the generator, and a closed channel tells the generator to return.

const { chan } = require('internal/tasks/channels');
const { STREAMING, YIELDED } = require('internal/tasks/outcomes');

/** How many values a generator may compute before its caller asks for them. */
const READ_AHEAD = 4;

/**
 * Resolves to what the generator returns.
 * @type {(generator: Generator | AsyncGenerator, send: (kind: number, value: unknown) => void) => Promise<unknown>}
 */
async function produce(generator, send) {
  const tokens = chan(READ_AHEAD);
  send(STREAMING, tokens);
  try {
    for (;;) {
      try {
        await tokens.send(undefined);
      } catch {
        return undefined;
      }
      const { value, done } = await generator.next();
      if (done) return value;
      send(YIELDED, await value);
    }
  } finally {
    await generator.return(undefined);
  }
}

module.exports = { produce };
