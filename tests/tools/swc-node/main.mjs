import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const cwd = mkdtempSync(join(tmpdir(), 'tool-'));
process.on('exit', () => rmSync(cwd, { recursive: true }));
const write = (name, text) => writeFileSync(join(cwd, name), text);
const pathOf = (specifier) => fileURLToPath(import.meta.resolve(specifier));
const run = (...args) => `${spawnSync(process.execPath, args, { cwd, env: { ...process.env, TMPDIR: cwd } }).stdout}`.trim();

write('tsconfig.json', '{ "compilerOptions": { "module": "commonjs", "target": "es2022" } }');
write('color.ts', 'export enum Color { Red = 5 }');
write('main.ts', 'import { Color } from "./color"; console.log(Color.Red, Color[5]);');
console.log(run('--require', pathOf('@swc-node/register'), 'main.ts'));
