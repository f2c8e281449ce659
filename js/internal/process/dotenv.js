// The `.env` format, for `util.parseEnv` and `--env-file`.

const { validateString } = require('internal/errors/validators');

/**
 * Lines that assign nothing are skipped. A quoted value may span lines, and `\n` is a newline between double quotes.
 * @type {(text: string) => Record<string, string>}
 */
function parseEnv(text) {
  validateString(text, 'content');
  text = text.replace(/\r\n?/g, '\n');
  const variables = Object.create(null);
  for (let start = 0, end; start < text.length; start = end + 1) {
    end = lineEnd(text, start);
    const line = text.slice(start, end);
    const equals = line.indexOf('=');
    // `trim` also removes a byte order mark.
    const name = line
      .slice(0, Math.max(equals, 0))
      .trim()
      .replace(/^export\s+/, '');
    if (name === '' || name.startsWith('#')) continue;

    const value = line.slice(equals + 1).trimStart();
    const [quote] = value;
    const opening = end - value.length;
    if (quote !== '"' && quote !== "'" && quote !== '`') {
      variables[name] = value.split('#', 1)[0].trimEnd();
      continue;
    }
    const closing = text.indexOf(quote, opening + 1);
    const quoted = closing === -1 ? value : text.slice(opening + 1, closing);
    variables[name] = quote === '"' && closing !== -1 ? quoted.replaceAll('\\n', '\n') : quoted;
    if (closing !== -1) end = lineEnd(text, closing);
  }
  return variables;
}

/** @type {(text: string, from: number) => number} */
function lineEnd(text, from) {
  const index = text.indexOf('\n', from);
  return index === -1 ? text.length : index;
}

module.exports = { parseEnv };
