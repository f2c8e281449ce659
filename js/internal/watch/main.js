// `isoproc --watch`: runs a script in a child process, and again after each change. A process gives back all that the
// script has held, such as ports, addons and children, and can be asked to end by a signal.

const { ChangeWatcher, pathReader } = require('internal/watch/changes');
const { exitWithError } = require('internal/process/cli');
const { execArgv, hasOption, optionValue, optionValues, withoutOptions } = require('internal/process/options');
const { hasColors, isTerminal, write } = require('internal/process/stdio');
const { clearTimeout, setTimeout } = require('internal/timers/index');
const { spawn } = require('node/child_process');
const fs = require('node/fs');
const { resolve } = require('node/path');

const WATCH_OPTIONS = ['--watch', '--watch-kill-signal', '--watch-path', '--watch-preserve-output'];
const COLORS = { red: 31, green: 32, blue: 34 };
const CLEAR_SCREEN = '\x1bc';
const BAD_OPTION = 2;

/** How long a script may take to end before the user is told, and before the script is killed. */
const PATIENCE = 500;
const LAST_CHANCE = 10_000;

class Supervisor {
  #command = process.argv.slice(1);
  #title = `'${this.#command.join(' ')}'`;
  #watcher = new ChangeWatcher(() => this.#restart());
  #killSignal = optionValue('--watch-kill-signal') ?? 'SIGTERM';
  #paths = optionValues('--watch-path').map((path) => resolve(path));
  #envFiles;
  /** @type {any} */
  #child;
  /** @type {Promise<number | null>} */
  #exited = Promise.resolve(0);
  #isStopping = false;
  #isQuitting = false;

  /** @param {string[]} envFiles */
  constructor(envFiles) {
    this.#envFiles = [...envFiles, ...optionValues('--env-file-if-exists')];
    if (internalBinding('signals').numberOf(this.#killSignal) === undefined) {
      exitWithError(`--watch-kill-signal: there is no signal ${this.#killSignal}`, BAD_OPTION);
    }
    const missing = this.#paths.find((path) => !fs.existsSync(path));
    if (missing !== undefined) exitWithError(`--watch-path: ${missing} does not exist`, BAD_OPTION);
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => this.#quit(signal));
  }

  start() {
    const watcher = this.#watcher;
    const followsModules = this.#paths.length === 0;
    watcher.clear();
    for (const path of [...this.#envFiles, ...(followsModules ? [this.#command[0]] : [])]) {
      watcher.addFile(resolve(path));
    }
    for (const path of this.#paths) {
      if (fs.statSync(path, { throwIfNoEntry: false })?.isDirectory()) watcher.addFolder(path, true);
      else watcher.addFile(path);
    }
    const args = ['run', ...withoutOptions(execArgv, WATCH_OPTIONS), '--watch-report=3', '--', ...this.#command];
    const child = spawn(process.execPath, args, { stdio: ['inherit', 'inherit', 'inherit', 'pipe'] });
    const readPaths = pathReader((path) => followsModules && watcher.addFile(path));
    child.stdio[3]?.setEncoding('utf8').on('data', readPaths);
    child.on('error', (/** @type {Error} */ error) => exitWithError(`cannot run ${this.#title}: ${error.message}`, 1));
    this.#child = child;
    this.#exited = new Promise((done) => child.on('exit', done));
    this.#exited.then((code) => {
      if (this.#isStopping) return;
      const outcome = code === 0 ? 'Completed' : 'Failed';
      say(
        code === 0 ? 'blue' : 'red',
        `${outcome} running ${this.#title}. Waiting for file changes before restarting...`,
      );
    });
  }

  async #restart() {
    if (this.#isStopping) return;
    if (!hasOption('--watch-preserve-output') && isTerminal(1)) write(1, CLEAR_SCREEN);
    say('green', `Restarting ${this.#title}`);
    await this.#stop(this.#killSignal);
    if (this.#isQuitting) return;
    this.#isStopping = false;
    this.start();
  }

  /** @param {string} signal */
  async #quit(signal) {
    this.#isQuitting = true;
    process.exit((await this.#stop(signal)) ?? 0);
  }

  /** @param {string} signal */
  async #stop(signal) {
    const child = this.#child;
    this.#isStopping = true;
    child.kill(signal);
    const timers = [
      setTimeout(() => say('blue', 'Waiting for graceful termination...'), PATIENCE),
      setTimeout(() => child.kill('SIGKILL'), LAST_CHANCE),
    ];
    const code = await this.#exited;
    timers.forEach(clearTimeout);
    return code;
  }
}

/** @type {(color: keyof typeof COLORS, text: string) => void} */
function say(color, text) {
  write(1, hasColors(1) ? `\x1b[${COLORS[color]}m${text}\x1b[39m\n` : `${text}\n`);
}

/** @param {Startup} startup */
function main({ envFiles }) {
  new Supervisor(envFiles).start();
}

module.exports = { main };
