// `cloudflare:workflows`. No workflow ever runs, but a Worker that has one can load.

class NonRetryableError extends Error {
  /** @param {string} [message] @param {string} [name] */
  constructor(message, name = 'NonRetryableError') {
    super(message);
    this.name = name;
  }
}

module.exports = { NonRetryableError };
