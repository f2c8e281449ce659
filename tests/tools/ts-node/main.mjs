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

write('color.ts', 'export enum Color { Red = 5 }');
const main = 'import { Color } from "./color";\nclass Box { constructor(public size: number) {} }\nconsole.log(Color.Red, new Box(2).size);';
write('main.ts', main);
const compilerOptions = { module: 'commonjs', moduleResolution: 'node', target: 'es2022' };
write('tsconfig.json', JSON.stringify({ 'ts-node': { transpileOnly: true }, compilerOptions }));
console.log(run('--require', pathOf('ts-node/register'), 'main.ts'));
