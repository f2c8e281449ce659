import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

/** A folder that is removed at exit. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), 'child é '));
  process.on('exit', () => rmSync(folder, { recursive: true }));
  return folder;
}

/** The child's standard output, once the child has closed. */
export async function outputOf(child) {
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]);
  return output;
}
