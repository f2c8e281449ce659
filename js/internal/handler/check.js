// The part of `--check` that runs once an app has loaded. It looks for mistakes that would otherwise show only later.

const { compile } = require('internal/modules/records');
const { precompile } = require('internal/modules/compile');
const { setTimeout } = require('internal/timers/index');

const modules = internalBinding('modules');

/** How long to watch an app that is still busy, in milliseconds. Some apps go on starting up after they listen. */
const SETTLING_TIME = 500;

/** @param {App} app */
async function check(app) {
  compileLazyModules(app);
  await new Promise((resolve) => {
    setTimeout(resolve, SETTLING_TIME).unref();
    app.alive.setActive(false);
    app.onDrained = () => resolve(app.alive.setActive(true));
  });
}

/**
 * Compiles the app's own modules that have not been imported yet, without running them.
 * @param {App} app
 */
function compileLazyModules(app) {
  const isOwnScript = (/** @type {string} */ path) => /\.[cm]?[jt]s$/.test(path) && !path.includes('/node_modules/');
  const loaded = new Set(modules.loadedFiles().filter(isOwnScript));
  // The loop adds to `paths`, and a set's iterator visits what is added during the iteration.
  const paths = new Set(loaded);
  for (const path of paths) {
    let format;
    try {
      format = modules.loadRequire(path);
    } catch (error) {
      // `loadedFiles` also lists the files that the loader looked for and did not find.
      if (error.code === 'MODULE_NOT_FOUND') continue;
      throw error;
    }
    if (!loaded.has(path) && (format === 'module' || !precompile(path, path))) compile(modules.fileURL(path), path);
    const [files, missing] = modules.relativeImports(path, path);
    for (const file of files) if (isOwnScript(file)) paths.add(file);
    for (const specifier of missing) app.warn(`${path} may import ${specifier}, which does not exist`);
  }
}

module.exports = { check };
