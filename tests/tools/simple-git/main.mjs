import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { simpleGit } from 'simple-git';

const folder = mkdtempSync(join(tmpdir(), 'git-'));
const git = simpleGit(folder, { config: ['user.name=Test', 'user.email=test@example.com'] });
await git.init();
writeFileSync(join(folder, 'a b.txt'), 'text');
console.log((await git.status()).not_added);
await git.add('.').commit('First');
console.log((await git.log()).latest.message, (await git.status()).isClean());
rmSync(folder, { recursive: true });
