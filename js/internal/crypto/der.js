// Reads DER, one level at a time. This reader validates nothing, so never base a decision of trust on it.

/**
 * The tag and the contents of each element in turn. The contents share memory with `der`, and have its class.
 * @type {(der: Uint8Array) => { tag: number, bytes: Uint8Array }[]}
 */
function elementsOf(der) {
  const elements = [];
  for (let rest = der; rest.length >= 2;) {
    const isShort = rest[1] < 0x80;
    const start = 2 + (isShort ? 0 : rest[1] - 0x80);
    const length = isShort ? rest[1] : rest.subarray(2, start).reduce((sum, byte) => sum * 256 + byte, 0);
    elements.push({ tag: rest[0], bytes: rest.subarray(start, start + length) });
    rest = rest.subarray(start + length);
  }
  return elements;
}

module.exports = { elementsOf };
