const { join } = require('node:path');
const sep = require('node:path').sep, limit = 1;
const { go } = require('isoproc');
const { deepEqual, test, throws } = require('../harness.mjs');

const both = () => join('a', 'b') + sep;

test('what a CommonJS module requires counts as its imports', async () => {
  deepEqual(await go(() => [both(), __filename, typeof require('node:os').EOL]), ['a/b/', __filename, 'string']);
  deepEqual(await go(() => go(() => both())), 'a/b/');
  for (const task of [() => limit, () => module.id, () => exports]) throws(() => go(task), { code: 'ERR_INVALID_TASK' });
});

/* oxlint-disable no-var, no-redeclare, no-inner-declarations */
var twice = () => 1;
var twice = () => 2;
let looped = () => 1;
for (looped of [() => 2]);
if (limit) { function escape() {} }
class Config { static scale = 1; }
Config.scale = 10;
const { absent = limit } = require('node:path');

test('a name that is more than its definition is refused', () => {
  const closure = new Function('hidden', 'return () => hidden')(1);
  for (const task of [() => twice(), () => looped(), () => escape(), () => Config.scale, () => absent, closure]) {
    throws(() => go(task), { code: 'ERR_INVALID_TASK' });
  }
});
