// Makes a temporary project, and runs the runtime in it.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export function project(files) {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), 'prøject ')));
  process.on('exit', () => rmSync(cwd, { recursive: true, force: true }));
  const write = (name, text) => {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  };
  for (const [name, text] of Object.entries(files)) write(name, text);

  /** `until` resolves when the output since its last call matches, and gives that output. */
  function start(args, env) {
    const child = spawn(process.execPath, args, { cwd, env: { ...process.env, NO_COLOR: '1', ...env } });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
    let seen = 0;
    const until = async (pattern) => {
      while (!pattern.test(output.stdout.slice(seen))) await once(child.stdout, 'data');
      return output.stdout.slice(seen, (seen = output.stdout.length));
    };
    return { child, until, ended: once(child, 'close').then(([code]) => ({ code, ...output })) };
  }
  return { cwd, write, start, run: (args, env) => start(args, env).ended };
}

/** The outcomes in TAP, indented as there, without their numbers. */
export function outcomes(tap) {
  return [...tap.matchAll(/^( *(?:not )?ok) \d+ - (.*)$/gm)].map(([, status, name]) => `${status} ${name}`);
}

/** A test file whose one test runs `body`. */
export const testFile = (name, body = '') =>
  `const assert = require('node:assert'); require('node:test')(${JSON.stringify(name)}, async (t) => { ${body} });`;
