// Copies a body that streams into a native pipe, no faster than the peer takes it.

const binding = internalBinding('fetch');

/** A larger chunk is copied out in pieces, each when there is room. */
const PIECE = 128 * 1024;

/**
 * @param {import('internal/fetch/body').Feed} feed
 * @param {NativeUpload} pipe
 * @param {number | undefined} length What the headers have promised.
 * @param {() => Error} lengthMismatch
 * @returns {Promise<boolean>} False if the peer wants no more.
 */
async function pump(feed, pipe, length, lengthMismatch) {
  let sent = 0;
  for (let chunk; (chunk = await feed.read()) !== undefined;) {
    sent += chunk.length;
    if (sent > (length ?? Infinity)) throw lengthMismatch();
    for (let start = 0; start < chunk.length; start += PIECE) {
      const hasRoom = binding.writeUpload(pipe, chunk.subarray(start, start + PIECE));
      if (hasRoom || (sent === length && start + PIECE >= chunk.length)) continue;
      if (!(await new Promise((resolve) => binding.uploadRoom(pipe, (_, isWanted) => resolve(isWanted))))) return false;
    }
  }
  if (sent < (length ?? 0)) throw lengthMismatch();
  return true;
}

module.exports = { pump };
