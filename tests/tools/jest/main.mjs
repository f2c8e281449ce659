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

write('package.json', '{ "jest": { "transform": {} } }');
write('sum.js', 'module.exports = (a, b) => a + b;');
write(
  'sum.test.js',
  `jest.mock('./sum');
  test('mocks', () => expect(require('./sum')(1, 2)).toBe(undefined));
  test('timers', () => {
    const callback = jest.fn();
    jest.useFakeTimers();
    setTimeout(callback, 1e6);
    jest.runAllTimers();
    expect(callback).toHaveBeenCalledTimes(1);
  });
  test('fails', () => expect(jest.requireActual('./sum')(1, 1)).toBe(3));`,
);
write('module.test.mjs', 'import sum from "./sum.js"; test("imports", () => expect(sum(1, 2)).toBe(3));');
const args = ['--experimental-vm-modules', pathOf('jest/bin/jest'), '--runInBand', '--json', '--testMatch', '**/*.test.*'];
const results = JSON.parse(run(...args)).testResults.flatMap(({ assertionResults }) => assertionResults);
for (const line of results.map(({ title, status }) => `${title} ${status}`).toSorted()) console.log(line);
