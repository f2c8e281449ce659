import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire, register } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import esmock from 'esmock';
import { Hook, createAddHookMessageChannel } from 'import-in-the-middle';

const require = createRequire(import.meta.url);
const folder = mkdtempSync(join(tmpdir(), 'mocks-'));
const [cjs, esm] = ['a.cjs', 'a.mjs'].map((name) => join(folder, name));
writeFileSync(cjs, 'const os = require("os"); let hidden = 1; module.exports = () => `${os.endianness()} ${hidden}`;');
writeFileSync(esm, 'import os from "os"; export default () => os.endianness();');

console.log(require('proxyquire')(cjs, { os: { endianness: () => 'proxied' } })());
const rewired = require('rewire')(cjs);
rewired.__set__('hidden', 2);
console.log(rewired());
const requireHook = new (require('require-in-the-middle').Hook)(['querystring'], () => 'intercepted');
console.log(require('querystring'));
requireHook.unhook();
console.log((await esmock(esm, { os: { endianness: () => 'mocked' } }))());

const { registerOptions, waitForAllMessagesAcknowledged } = createAddHookMessageChannel();
register('import-in-the-middle/hook.mjs', import.meta.url, registerOptions);
const importHook = new Hook(['zlib'], (exported) => void (exported.crc32 = () => 'wrapped'));
await waitForAllMessagesAcknowledged();
console.log((await import('node:zlib')).crc32());
importHook.unhook();
rmSync(folder, { recursive: true });
