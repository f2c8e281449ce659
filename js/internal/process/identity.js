// The properties of `process` that say what is running.

const binding = internalBinding('process');

/** The release of Node whose behaviour isoproc follows. Packages choose their code by it. */
const NODE_VERSION = '26.10.0';

const { pid, ppid, arch, isoproc, v8 } = binding.identity();
const execPath = binding.execPath();
const [script, ...args] = binding.argv();

module.exports = {
  arch,
  argv: [execPath, script.startsWith('[') ? script : require('node/path').resolve(script), ...args],
  argv0: 'isoproc',
  execArgv: [],
  execPath,
  pid,
  ppid,
  release: { name: 'node' },
  version: `v${NODE_VERSION}`,
  versions: { node: NODE_VERSION, v8, isoproc },
};
