// What the command line can ask for besides running a file.

const { halt } = require('internal/process/exit');

const binding = internalBinding('modules');

/** Node's exit code for an argument that it cannot use. */
const INVALID_ARGUMENT = 9;

/** @param {Startup} startup */
function evaluate({ entry, name, isModule, print }) {
  const { compileSource, exposeBuiltins, runSource } = require('internal/modules/eval');
  if (print && compileSource(entry, name, isModule) === undefined) {
    exitWithError('--print cannot show the value of an ES module. Use --eval with console.log.', 1);
  }
  exposeBuiltins();
  const result = runSource(entry, name, isModule);
  // Print on exit, as Node does, so that a promise is shown with its result.
  if (print) {
    process.on('exit', () => /** @type {any} */ (require('internal/console/global').console).log(result?.value));
  }
}

/**
 * `--check`: compiles the entry without running it, and throws the first syntax error.
 * @param {Startup} startup
 */
function check({ kind, entry, name, isModule }) {
  const { compile } = require('internal/modules/records');
  if (kind === 'source') {
    if (require('internal/modules/eval').compileSource(entry, name, isModule) === undefined) compile(name, name);
    return;
  }
  const { parseJSON, precompile } = require('internal/modules/compile');
  const filename = binding.resolveRequire(entry, undefined);
  const format = binding.loadRequire(filename);
  if (format === 'json') parseJSON(filename);
  else if (format === 'module' || !precompile(filename, filename)) compile(binding.fileURL(filename), filename);
}

/** @param {string[]} paths */
function loadEnvFiles(paths) {
  // A file never replaces a variable that is set, so loading in reverse lets the last file win.
  for (const path of paths.toReversed()) {
    try {
      process.loadEnvFile(path);
    } catch (error) {
      exitWithError(`cannot read --env-file ${path}: ${error.message}`, INVALID_ARGUMENT);
    }
  }
}

/** @type {(reason: string, code: number) => never} */
function exitWithError(reason, code) {
  require('internal/process/stdio').write(2, `isoproc: ${reason}\n`);
  return halt(code);
}

module.exports = { check, evaluate, exitWithError, loadEnvFiles };
