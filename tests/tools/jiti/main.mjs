import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const cwd = mkdtempSync(join(tmpdir(), 'tool-'));
process.on('exit', () => rmSync(cwd, { recursive: true }));
const write = (name, text) => writeFileSync(join(cwd, name), text);
const run = (...args) => `${spawnSync(process.execPath, args, { cwd, env: { ...process.env, TMPDIR: cwd } }).stdout}`.trim();

write('color.ts', 'export enum Color { Red = 5 }');
const main = 'import { Color } from "./color";\nclass Box { constructor(public size: number) {} }\nconsole.log(Color.Red, new Box(2).size);';
write('main.ts', main);
console.log(run('--import', import.meta.resolve('jiti/register'), 'main.ts'));
const { createJiti } = await import('jiti');
await createJiti(import.meta.url, { fsCache: false }).import(join(cwd, 'main.ts'));
