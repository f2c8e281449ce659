// Generated closures must give what their direct calls give. One that changes what it captured must fail instead.
// SEED repeats a run, and PROGRAMS sets its length.

import { inspect } from 'node:util';
import { go } from 'isoproc';
import { equal, test } from '../harness.mjs';

const FIRST_SEED = Number(process.env.SEED ?? 1);
const PROGRAMS = Number(process.env.PROGRAMS ?? 150);

class Generator {
  /** The variables in scope. Each has an expression that reads a number from it, and a statement that changes that. */
  visible = [];
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x9e3779b1) | 1;
    this.isStrict = this.below(2) === 0;
  }

  below(limit) {
    this.#state ^= this.#state << 13;
    this.#state ^= this.#state >>> 17;
    this.#state ^= this.#state << 5;
    return (this.#state >>> 0) % limit;
  }

  pick(choices) {
    return choices[this.below(choices.length)];
  }

  number(depth = 2) {
    if (this.visible.length === 0 || this.below(6) === 0) return `${this.below(100)}`;
    if (depth === 0 || this.below(2) === 0) return this.pick(this.visible).read;
    const [left, right] = [this.number(depth - 1), this.number(depth - 1)];
    return this.pick([`(${left} + ${right})`, `(${left} * ${right} % 97)`, `(${left} > 50 ? ${right} : 0.5)`, `Math.max(${left}, ${right})`]);
  }

  /** A small set of names makes variables hide one another. */
  newName(taken) {
    const name = this.pick([...'abcdefgh'].filter((letter) => !taken.has(letter)));
    taken.add(name);
    return name;
  }

  declare(name) {
    const [n, m] = [this.number(), this.number()];
    // In sloppy code, a function that is declared in a block would hide variables outside that block.
    const head = this.isStrict ? 'function' : `const ${name} = function`;
    const [text, read, change] = this.pick([
      [`const ${name} = ${n};`, name],
      [`let ${name} = ${n};`, name, `${name} += 1.25;`],
      [`const ${name} = { x: ${n}, list: [${m}] };`, `(${name}.x + ${name}.list.length)`, `${name}.list.push(1);`],
      [`const ${name} = new Map([['k', { v: ${n} }]]);`, `${name}.get('k').v`, `${name}.get('k').v++;`],
      [`const ${name} = new Float64Array([${n}, ${m}]);`, `${name}[1]`, `${name}[1]++;`],
      [`const ${name} = Array.from({ length: 300 }, (_, i) => i);`, `${name}[299]`, `${name}[299]++;`],
      [`const ${name} = Array.from({ length: 200 }, (_, i) => ({ i, j: [i] }));`, `${name}[199].j[0]`, `${name}[199].j[0]++;`],
      [`const ${name} = (p = ${n}) => p + ${m};`, `${name}()`],
      [`${head} ${name}(p) { return p > 0 ? ${name}(p - 1) : ${n} + ${name}.own; }; ${name}.own = 1;`, `${name}(2)`, `${name}.own++;`],
      [`const ${name} = { get g() { return ${n}; }, *steps() { yield ${m}; } };`, `(${name}.g + [...${name}.steps()][0])`],
      [`const ${name} = (function (p) { return this.t + p; }).bind({ t: ${n} }, ${m});`, `${name}()`],
      [`class ${name} { static s = ${n}; #p = ${m}; m() { return this.#p + ${name}.s; } }`, `new ${name}().m()`, `${name}.s++;`],
      [
        `const ${name} = new (class extends class { #p = ${n}; m() { return this.#p; } bump() { this.#p++; } } { m() { return super.m() + ${m}; } })();`,
        `${name}.m()`,
        `${name}.bump();`,
      ],
      [
        `const ${name} = ((own) => ({ get: () => own, peek() { own++; const seen = this.get(); own--; return seen; }, set() { own += 2; } }))(${this.below(9)});`,
        `${name}.peek()`,
        `${name}.set();`,
      ],
    ]);
    this.visible.push({ name, read, change });
    return text;
  }

  /** Statements that end by returning `{ task, changes, mutator }`. */
  scope(depth) {
    const taken = new Set();
    const names = Array.from({ length: 1 + this.below(4) }, () => this.newName(taken));
    this.visible = this.visible.filter(({ name }) => !taken.has(name));
    const declarations = names.map((name) => this.declare(name)).join(this.pick([' ', '\n', '\r\n']));
    if (depth === 0) return `${declarations}\nreturn ${this.closures()};`;
    const name = this.newName(taken);
    const value = this.number();
    this.visible = [...this.visible.filter((it) => it.name !== name), { name, read: name }];
    const inner = `{ ${this.scope(depth - 1)} }`;
    const wrapped = this.pick([
      `return ((${name}) => { ${inner} })(given);`,
      `return (function ({ ${name} }) { ${inner} })({ ${name}: given });`,
      `for (const ${name} of [given]) ${inner}`,
      `for (let ${name} = given; ; ${name}++) ${inner}`,
      `try { throw given; } catch (${name}) { ${inner} }`,
      `return (function* (${name}) { ${inner} })(given).next().value;`,
    ]);
    return `${declarations}\nconst given = ${value};\n${wrapped}`;
  }

  closures() {
    const changes = this.visible.flatMap(({ change }) => change ?? []);
    const body = `[${[1, 2, 3].map(() => this.number())}]`;
    const task = this.pick([`() => ${body}`, `async function () { await 1; return ${body}; }`, `({ method() { return ${body}; } }).method`]);
    const mutator = changes.length === 0 ? 'undefined' : `() => { ${this.pick(changes)} }`;
    return `{ task: ${task}, changes: [${changes.map((change) => `() => { ${change} }`)}], mutator: ${mutator} }`;
  }
}

test('generated closures agree with their direct calls', async () => {
  let mutators = 0;
  for (let seed = FIRST_SEED; seed < FIRST_SEED + PROGRAMS; seed++) {
    const generator = new Generator(seed);
    const source = `${generator.isStrict ? "'use strict';" : ''} ${generator.scope(generator.below(4))}`;
    const note = `SEED=${seed}\n${source}\n`;
    const { task, changes, mutator } = Function(source)();
    for (let round = 0; round < 6; round++) {
      const outcome = await go(task).catch((error) => error);
      equal(inspect(outcome), inspect(await task()), note);
      if (changes.length > 0 && generator.below(3) === 0) generator.pick(changes)();
      if (mutator === undefined || generator.below(3) !== 0) continue;
      equal(await go(mutator).catch((error) => error.message.slice(0, 16)), 'The task changed', note);
      mutators++;
    }
  }
  equal(mutators > PROGRAMS / 2, true);
});
