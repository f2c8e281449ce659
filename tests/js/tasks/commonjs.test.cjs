const { join } = require('node:path');
const sep = require('node:path').sep, limit = 1;
const { go } = require('isoproc');
const { deepEqual, test, throws } = require('../harness.mjs');

const both = () => join('a', 'b') + sep;

test('what a CommonJS module requires counts as its imports', async () => {
  deepEqual(await go(() => [both(), __filename, typeof require('node:os').EOL]), ['a/b/', __filename, 'string']);
  deepEqual(await go(() => go(() => both())), 'a/b/');
  exports.answer = 42;
  deepEqual(await go(() => [limit, exports.answer, this.answer]), [1, 42, 42]);
  throws(() => go(() => module.id), { code: 'ERR_INVALID_TASK', message: /'module' is a Module/ });
});

/* oxlint-disable no-var, no-redeclare, no-inner-declarations */
var twice = () => 1;
var twice = () => 2;
let looped = () => 1;
for (looped of [() => 2]);
if (limit) { function escape() {} }
class Config { static scale = 1; }
Config.scale = 10;
class Counted { static count = 0; }
Counted.count++;
class Unpacked {}
[Unpacked.part] = [1];
class Trimmed { static part = 1; }
delete Trimmed.part;
function wrapped() {}
(() => { wrapped.part = 1; })();
let bumped = () => 1;
bumped++;
const { absent = limit } = require('node:path');

test('a name has the value that it was last given', async () => {
  const closure = new Function('hidden', 'return () => hidden')(1);
  const inBlock = (() => { if (limit) { function both() { return 'inner'; } } return () => both(); })();
  const parts = () => [Config.scale, Counted.count, Unpacked.part, Trimmed.part, wrapped.part, bumped];
  for (const task of [() => twice(), () => looped(), () => escape(), () => absent, closure, inBlock, parts]) {
    deepEqual(await go(task), task());
  }
});

/* oxlint-disable no-with, no-eval */
test('sloppy code stays sloppy, and sees what `with` and `eval` declare', async () => {
  const receiver = function () { return this === globalThis; };
  eval('var declared = 2');
  let task;
  with ({ provided: 3 }) task = () => [receiver(), declared, provided];
  deepEqual(await go(task), [true, 2, 3]);
});
