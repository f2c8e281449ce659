// What `--check` does once an app has loaded: it looks at what would otherwise fail later.

const { compile } = require('internal/modules/records');
const { precompile } = require('internal/modules/cjs');
const { setTimeout } = require('internal/timers/index');

const modules = internalBinding('modules');

/** Milliseconds for which an app that is still busy is watched. Some go on starting after they listen. */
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

/** @param {App} app Compiles the app's own modules that it has not imported yet, and runs none. */
function compileLazyModules(app) {
  const isOwnScript = (/** @type {string} */ path) => /\.[cm]?[jt]s$/.test(path) && !path.includes('/node_modules/');
  const loaded = new Set(modules.loadedFiles().filter(isOwnScript));
  // A set's iteration goes on to what is added meanwhile.
  const paths = new Set(loaded);
  for (const path of paths) {
    let format;
    try {
      format = modules.loadRequire(path);
    } catch (error) {
      // The loader also lists the files that it has looked for in vain.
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
