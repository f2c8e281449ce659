// What the *.test.* files use. It needs only the language and `process`, so Node can run it too:
// `make test-on-node` checks that Node 26 passes the files that describe its behaviour.

const tests = [];

/** Tests run one at a time, in order, once the file has loaded. A failure sets the exit code. */
export function test(name, body) {
  if (tests.push({ name, body }) === 1) setTimeout(runAll);
}

async function runAll() {
  let unfinished;
  process.on('exit', () => unfinished && fail(unfinished, 'the test never finished'));
  for (const { name, body } of tests) {
    unfinished = name;
    try {
      await body();
    } catch (error) {
      fail(name, error?.stack ?? error);
    }
  }
  unfinished = undefined;
}

function fail(name, reason) {
  process.stderr.write(`FAIL ${name}\n${reason}\n`);
  process.exitCode = 1;
}

/** A text that two values share only if they have the same types and contents. */
function describe(value, parents = []) {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? '-0' : String(value);
  if (parents.includes(value)) return `[cycle ${parents.indexOf(value)}]`;
  const inner = (part) => describe(part, [...parents, value]);
  const type = Object.getPrototypeOf(value)?.constructor?.name ?? 'null';
  if (value instanceof Date) return `${type}(${value.getTime()})`;
  if (value instanceof RegExp || value instanceof Error) return `${type}(${value})`;
  if (value instanceof ArrayBuffer) return `${type}[${new Uint8Array(value)}]`;
  if (Symbol.iterator in value) return `${type}[${Array.from(value, inner).join(', ')}]`;
  return `${type}{${Object.keys(value).toSorted().map((key) => `${key}: ${inner(value[key])}`).join(', ')}}`;
}

export function equal(actual, expected, note = '') {
  if (!Object.is(actual, expected)) throw new Error(`${note} expected ${describe(expected)}, got ${describe(actual)}`);
}

export function deepEqual(actual, expected, note = '') {
  if (describe(actual) !== describe(expected)) equal(actual, expected, note);
}

/** Each property of `expected` must equal the error's, or match it if it is a regular expression. */
function checkError(error, expected) {
  for (const [key, wanted] of Object.entries(expected)) {
    if (!(wanted instanceof RegExp && wanted.test(error[key]))) deepEqual(error[key], wanted, `${key} of "${error}":`);
  }
}

export function throws(body, expected) {
  try {
    body();
  } catch (error) {
    return checkError(error, expected);
  }
  throw new Error(`expected ${describe(expected)} to be thrown by ${body}`);
}

export async function rejects(promise, expected) {
  await promise.then(
    () => { throw new Error(`expected a rejection with ${describe(expected)}`); },
    (error) => checkError(error, expected),
  );
}
