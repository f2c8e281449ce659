// `go` on functions in random modules: it refuses one, or gives what a plain call gives.
// There are few names, so that they often hide one another.

import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { equal } from '../harness.mjs';

const TASKS = ['(P) => E', '(P) => { S; return E }', 'function N(P) { S; S; return E }', 'async (P) => E', '({ m(P) { S; return E } }).m', '(class { static m(P) { return E } }).m'];

/** A capital letter stands for any of its expansions. The first has no way to recurse. */
const GRAMMAR = {
  N: ['a', 'a', 'b', 'c', 'é'],
  V: ['1', '"😀"', '2'],
  P: ['', '', 'N', 'N = E', '{ N, v: [N] = [E] } = {}', '...N'],
  E: [
    'V', 'N', 'typeof N', 'N?.v', 'N()', '(new class { [typeof this] = 1 }).undefined', '[E, E]', '({ N }).a', '({ N: E }).a', '({ [N]: 1 })[1]', '`${E}`', '(E, /`/)',
    '(F)()', '(class N { static v = E }).v', '(class extends N {}).v', '(class { static [typeof N] = 1 }).number', 'typeof this',
  ],
  F: ['() => V', ...TASKS.filter((task) => !task.startsWith('async'))],
  S: [
    '', 'D', 'D', '{ S }', 'if (V) { D }', 'N: { S }', 'for (const N of [E]) { S }', 'try { throw V } catch (N) { S }',
    'switch (typeof N) { case "number": default: D }', 'switch (typeof N) { case "undefined": return V; default: D }',
  ],
  D: ['var N = V', 'let N = V', 'const N = F', 'let N = F, N = F', 'function N(P) { return E }', 'class N { static v = E }', 'const { N } = {}'],
  // What the top of a module may do besides.
  T: ['D', 'D', 'class a { static v = 0 }', 'function a() {}', '{ D }', 'try { M } catch {}', 'try { (() => { M })() } catch {}'],
  M: ['N = V', 'N++', '[N] = [V]', 'N.v = V', 'N.v++', 'delete N.v', '[N.v] = [V]', 'Object.assign(N, { v: V })'],
  G: [...TASKS, '() => [typeof N, N?.v]', '() => [typeof a, a.v]', '(() => { S; return () => typeof a })()', 'N', '((N) => F)(V)', '(() => { S; return F })()'],
  _: ['; ', ';\n', ';\r\n', ';\r', ';\u2028', '; /* 😀 */ '],
};

function expand(random, template, depth) {
  return template.replace(/\b[A-Z_]\b/g, (symbol) => expand(random, depth > 4 && 'ESFP'.includes(symbol) ? GRAMMAR[symbol][0] : random.pick(GRAMMAR[symbol]), depth + 1));
}

export const closures = {
  cases: 60,
  generate(random) {
    const [extension, assignment] = random.pick([['mjs', 'export default'], ['cjs', 'module.exports =']]);
    const start = random.pick(['', '\ufeff', '#!/bin/a\n', '"use strict";']);
    return { extension, source: start + expand(random, `T _ T _ ${assignment} [G] _ T`, 0) };
  },
  async check({ extension, source }) {
    const folder = mkdtempSync(`${tmpdir()}/fuzz-`);
    try {
      writeFileSync(`${folder}/a.${extension}`, source);
      // Many are no valid programs.
      const [task] = (await import(`${folder}/a.${extension}`).catch(() => {}))?.default ?? [];
      if (typeof task !== 'function') return 'invalid';
      const { go } = await import('isoproc');
      const outcome = (run) => Promise.try(run).then(structuredClone).then(JSON.stringify, (error) => (error.code === 'ERR_INVALID_TASK' ? 'refused' : error.name));
      const there = await outcome(() => go(task));
      if (there !== 'refused') equal(there, await outcome(task));
      return there;
    } finally {
      rmSync(folder, { recursive: true });
    }
  },
};
