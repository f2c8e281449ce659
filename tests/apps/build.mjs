// Builds a copy of a project with its own tools, in the cache folder.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

const CACHE = path.join(os.homedir(), '.cache/isoproc/apps');

/** The tools run on this Node, and ask nothing of any host but the registry. */
export const TOOL_ENV = {
  ...process.env,
  PATH: path.dirname(process.execPath) + path.delimiter + process.env.PATH,
  CI: '1',
  DO_NOT_TRACK: '1',
  ASTRO_DISABLE_UPDATE_CHECK: 'true',
  ASTRO_TELEMETRY_DISABLED: '1',
  CLOUDFLARE_CF_FETCH_ENABLED: 'false',
  NEXT_TELEMETRY_DISABLED: '1',
  NUXT_TELEMETRY_DISABLED: '1',
  WRANGLER_HIDE_BANNER: 'true', // The banner looks for updates.
  WRANGLER_SEND_ERROR_REPORTS: 'false',
  WRANGLER_SEND_METRICS: 'false',
  npm_config_update_notifier: 'false',
};

function fingerprint(folder) {
  const hash = createHash('sha256');
  for (const name of fs.readdirSync(folder, { recursive: true }).toSorted()) {
    const file = path.join(folder, name);
    if (fs.statSync(file).isFile()) hash.update(`${name}\0`).update(fs.readFileSync(file)).update('\0');
  }
  return hash.digest('hex');
}

function npm(cwd, ...args) {
  const options = { cwd, env: TOOL_ENV, encoding: 'utf8', timeout: 600_000, maxBuffer: Infinity };
  const { status, error, stdout, stderr } = spawnSync('npm', args, options);
  if (status !== 0) throw new Error(`npm ${args.join(' ')} failed in ${cwd}\n${error ?? stdout + stderr}`);
}

/** Gives the folder of the built copy. It is built again only if a file in `source` has changed. */
export function built(source) {
  const copy = path.join(CACHE, path.basename(source));
  const [stamp, version] = [`${copy}.built`, fingerprint(source)];
  if (fs.existsSync(copy) && fs.existsSync(stamp) && fs.readFileSync(stamp, 'utf8') === version) return copy;

  console.error(`building ${path.basename(source)}`);
  fs.rmSync(stamp, { force: true });
  fs.mkdirSync(copy, { recursive: true });
  for (const name of fs.readdirSync(copy)) {
    if (name !== 'node_modules') fs.rmSync(path.join(copy, name), { recursive: true });
  }
  fs.cpSync(source, copy, { recursive: true });
  if (fs.existsSync(path.join(copy, 'package.json'))) {
    npm(copy, 'install', '--ignore-scripts', '--no-audit', '--no-fund');
    npm(copy, 'run', 'build', '--if-present');
  }
  fs.writeFileSync(stamp, version);
  return copy;
}
