// Counts the words of every file under a folder, in parallel, with a progress bar.
//
//   isoproc examples/word_count.mjs FOLDER

import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { go } from 'isoproc';

function countWords(file) {
  const counts = new Map();
  for (const [word] of readFileSync(file, 'utf8').toLowerCase().matchAll(/\p{L}+/gu)) {
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return counts;
}

function showProgress(done, total) {
  if (!process.stderr.isTTY) return;
  const bar = '#'.repeat(Math.floor((40 * done) / total)).padEnd(40, '.');
  process.stderr.write(`\r[${bar}] ${done}/${total}${done === total ? '\n' : ''}`);
}

const entries = readdirSync(process.argv[2] ?? '.', { recursive: true, withFileTypes: true });
const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));

const totals = new Map();
let done = 0;
for await (const counts of go.map(files, countWords)) {
  for (const [word, count] of counts) totals.set(word, (totals.get(word) ?? 0) + count);
  showProgress(++done, files.length);
}

console.log(`${totals.values().reduce((sum, count) => sum + count, 0)} words in ${files.length} files`);
for (const [word, count] of [...totals].toSorted((a, b) => b[1] - a[1]).slice(0, 10)) {
  console.log(`${`${count}`.padStart(8)} ${word}`);
}
