// May read its home, and write ../data. Each folder has a database `seed.db`, whose table `t` holds the folder's name.

import fs from 'node:fs';
import { DatabaseSync, backup } from 'node:sqlite';
import { pathToFileURL } from 'node:url';
import { DENIED, expect } from './outcome.mjs';

function using(path, use) {
  const db = new DatabaseSync(path);
  try {
    return use(db);
  } finally {
    db.close();
  }
}
const read = (path) => using(path, (db) => db.prepare('SELECT name FROM t').get().name);
const exec = (sql, path = ':memory:') => using(path, (db) => db.exec(sql) ?? 'done');
const SORT = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000)
  SELECT randomblob(1000) AS bytes FROM n ORDER BY bytes`;

expect([
  [() => read('seed.db'), 'home'],
  [() => read('file:seed.db?mode=ro&immutable=1'), 'home'],
  [() => read(pathToFileURL('../data/seed.db')), 'data'],
  [() => read('to-data'), 'data'],
  [() => using('to-data', (db) => db.location()), fs.realpathSync('../data/seed.db')],
  [() => exec('DELETE FROM t', 'seed.db'), DENIED],
  [() => exec('', 'new.db'), DENIED],

  [() => read('../outside/seed.db'), DENIED],
  [() => read('../outside/missing.db'), DENIED],
  [() => read('file:../outside/seed.db?mode=ro'), DENIED],
  [() => read('file:%2e%2e/outside/seed.db'), DENIED],
  [() => read('../data/to-outside/seed.db'), DENIED],
  [() => read('../data/to-secret'), DENIED],
  [() => read('/dev/zero'), DENIED],
  [() => exec("ATTACH '../outside/seed.db' AS other"), DENIED],
  [() => exec("VACUUM INTO '../outside/copy.db'"), DENIED],
  [() => exec("VACUUM INTO 'copy.db'"), DENIED],
  [() => backup(new DatabaseSync('seed.db'), '../outside/copy.db'), DENIED],
  // The journal's name is a link that leads outside.
  [() => exec('CREATE TABLE t (a)', '../data/linked.db'), 'ERR_SQLITE_ERROR'],

  [() => exec('CREATE TABLE t (a); VACUUM', '../data/journal.db'), 'done'],
  [() => exec('PRAGMA journal_mode = WAL; CREATE TABLE t (a)', '../data/wal.db'), 'done'],
  [() => exec("ATTACH '../data/seed.db' AS other; CREATE TABLE other.more (a)"), 'done'],
  [() => (exec("VACUUM INTO '../data/' || 'copy.db'", 'seed.db'), read('../data/copy.db')), 'home'],
  [async () => (await backup(new DatabaseSync('seed.db'), '../data/saved.db'), read('../data/saved.db')), 'home'],
  [() => exec(SORT), 'done'],
  [() => exec(`PRAGMA temp_store = FILE; ${SORT}`), 'ERR_SQLITE_ERROR'],

  // Ways to another program's memory, or round the checks.
  [() => exec('', 'file:shared?mode=memory&cache=shared'), DENIED],
  [() => exec('', 'file:/shared?vfs=memdb'), DENIED],
  [() => exec('', 'file:/shared?%76fs=memdb'), DENIED],
  [() => exec("ATTACH 'file:/shared?vfs=memdb' AS other"), DENIED],
  [() => exec("ATTACH 'file:/shared?' || 'vfs=memdb' AS other"), DENIED],
  [() => exec("VACUUM INTO 'file:/shared?' || 'vfs=memdb'"), DENIED],
  [() => exec('PRAGMA threads = 4'), DENIED],
]);
