// Copies a body that streams into a native pipe, no faster than the peer takes it.

const binding = internalBinding('fetch');

/** A chunk larger than this is written to the pipe in pieces, each when there is room. */
const PIECE = 128 * 1024;

/**
 * @param {import('internal/fetch/body').Feed} feed
 * @param {NativeUpload} pipe
 * @param {number | undefined} length The Content-Length that the headers state.
 * @param {() => Error} lengthMismatch
 * @returns {Promise<boolean>} False if the peer wants no more.
 */
async function pump(feed, pipe, length, lengthMismatch) {
  // The HTTP parser holds a feed to its own length, but any other length must be checked here.
  const forwarding = length === feed.length ? feed.forwardTo?.(pipe) : undefined;
  if (forwarding !== undefined) return forwarding;
  let sent = 0;
  for (;;) {
    const chunk = await feed.read();
    if (chunk === undefined) break;
    sent += chunk.length;
    if (sent > (length ?? Infinity)) throw lengthMismatch();
    for (let start = 0; start < chunk.length; start += PIECE) {
      const hasRoom = binding.writeUpload(pipe, chunk.subarray(start, start + PIECE));
      const isLastPiece = sent === length && start + PIECE >= chunk.length;
      if (hasRoom || isLastPiece) continue;
      const isWanted = await new Promise((resolve) => binding.uploadRoom(pipe, (_, wanted) => resolve(wanted)));
      if (!isWanted) return false;
    }
  }
  if (sent < (length ?? 0)) throw lengthMismatch();
  return true;
}

module.exports = { pump };
