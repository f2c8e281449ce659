// node tests/apps/check.mjs BINARY [NAME...]
// Builds the projects with their own tools, serves them unedited as tenants, and runs the checks of projects.mjs.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { browse, prepareBrowser } from './browser.mjs';
import { built } from './build.mjs';
import { describe, verify } from './client.mjs';
import { PROJECTS } from './projects.mjs';

const [binary, ...chosen] = process.argv.slice(2);
if (!binary || !chosen.every((name) => Object.hasOwn(PROJECTS, name))) {
  console.error(`usage: check.mjs BINARY [NAME...]\nnames: ${Object.keys(PROJECTS).join(' ')}`);
  process.exit(2);
}

let [passed, failed] = [0, 0];

function fail(what, error) {
  failed++;
  console.log(`${what}: ${error.message.replaceAll('\n', ' ')}`);
}

async function attempt(what, action) {
  try {
    await action();
    passed++;
  } catch (error) {
    fail(what, error);
  }
}

async function until(condition, ms) {
  for (const end = Date.now() + ms; !condition() && Date.now() < end;) await sleep(20);
  return condition();
}

/** Builds what it can, and gives the folders by name. */
function buildAll(names) {
  const folders = new Map();
  for (const name of names) {
    try {
      folders.set(name, built(path.join(import.meta.dirname, PROJECTS[name].isExample ? '../../examples/tenants' : 'projects', name)));
    } catch (error) {
      console.error(error.message);
      fail(name, new Error('it did not build'));
    }
  }
  return folders;
}

/** However this process exits, the server and its folder go with it. */
function serve(folders) {
  const root = fs.mkdtempSync(path.join(os.tmpdir(), 'isoproc-apps-'));
  let settings = '';
  for (const [name, folder] of folders) {
    fs.symlinkSync(folder, path.join(root, name));
    if (PROJECTS[name].settings) settings += `[tenants.${name}]\n${PROJECTS[name].settings}\n`;
  }
  fs.writeFileSync(path.join(root, 'isoproc.toml'), settings);

  const args = ['serve', root, '--listen', '0', '--admin', '0'];
  const child = spawn(path.resolve(binary), args, { stdio: ['ignore', 'pipe', 'pipe'], detached: true });
  const server = { child, log: '', ended: false };
  for (const pipe of [child.stdout, child.stderr]) pipe.setEncoding('utf8').on('data', (text) => server.log += text);
  child.on('error', (error) => server.log += `${error.message}\n`).on('close', () => server.ended = true);
  process.on('exit', () => {
    if (child.pid && !server.ended) process.kill(-child.pid, 'SIGKILL');
    fs.rmSync(root, { recursive: true });
  });
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));
  return server;
}

async function checkAll(server, names, launch) {
  const findPort = () => /listening on http:\/\/127\.0\.0\.1:(\d+)/.exec(server.log)?.[1];
  await until(() => findPort() || server.ended, 30_000);
  const port = findPort();
  if (!port) return fail('the server', new Error('it did not start'));

  const expected = new Set();
  for (const name of names) {
    const [{ checks, browser }, origin] = [PROJECTS[name], `http://${name}.localhost:${port}`];
    for (const check of checks) {
      await attempt(`${name} ${describe(check)}`, async () => {
        const start = server.log.length;
        await verify(origin, check);
        if (!check.logs) return;
        const logged = await until(() => check.logs.test(server.log.slice(start)), 5000);
        await sleep(100); // For the rest of the record
        for (const line of server.log.slice(start).split('\n')) expected.add(line);
        if (!logged) throw new Error(`expected ${check.logs} in the log`);
      });
    }
    if (browser) await attempt(`${name} in Chromium`, () => browse(launch, origin, browser));
  }

  await attempt('the server', async () => {
    const { child } = server;
    if (!child.kill('SIGTERM')) throw new Error('it ended early');
    if (!(await until(() => server.ended, 35_000))) throw new Error('it did not stop on SIGTERM');
    if (child.exitCode !== 0) throw new Error(`it exited with ${child.exitCode ?? child.signalCode}`);
  });
  await attempt('the log', () => {
    const errors = server.log.split('\n').filter((line) => /^\S+ ERROR\b/.test(line) && !expected.has(line));
    if (errors.length > 0) throw new Error(`${errors.length} unexpected ERROR lines, from: ${errors[0]}`);
  });
}

const folders = buildAll(new Set(chosen.length > 0 ? chosen : Object.keys(PROJECTS)));
const names = [...folders.keys()];
const launch = names.some((name) => PROJECTS[name].browser) ? prepareBrowser() : undefined;
const server = serve(folders);
await checkAll(server, names, launch);
if (failed > 0) console.log(`\nThe server's log:\n${server.log}`);
console.log(`${passed} passed, ${failed} failed`);
process.exit(failed > 0 ? 1 : 0);
