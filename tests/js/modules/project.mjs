// Makes a folder of modules that is removed when the test exits.

import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';

export function project(files) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'modules é ')));
  process.on('exit', () => rmSync(root, { recursive: true }));
  const path = (name) => join(root, name);
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), text);
  }
  return { path, url: (name) => pathToFileURL(path(name)).href, require: createRequire(path('main.js')) };
}
