import fs from 'node:fs';
import os from 'node:os';
import { DatabaseSync, backup, constants } from 'node:sqlite';
import { pathToFileURL } from 'node:url';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';

const folder = fs.realpathSync(fs.mkdtempSync(`${os.tmpdir()}/sqlité `));
process.on('exit', () => fs.rmSync(folder, { recursive: true }));

const row = (fields) => ({ __proto__: null, ...fields });
const COUNT_TO = (last) => `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${last})`;
const open = (sql = '', options = {}) => {
  const db = new DatabaseSync(':memory:', options);
  db.exec(sql);
  return db;
};

test('values keep their types', () => {
  const select = open().prepare('SELECT ? AS value');
  for (const value of [null, 0, -1.5, '', 'a\0é😀', new Uint8Array(0), Uint8Array.of(0, 255)]) {
    deepEqual(select.get(value), row({ value }));
  }
  deepEqual([true, 7n, Uint16Array.of(1)].map((value) => select.get(value).value), [1, 7, Uint8Array.of(1, 0)]);
  throws(() => select.get(2n ** 53n), { name: 'RangeError', code: 'ERR_OUT_OF_RANGE' });
  throws(() => select.get(2n ** 63n), { code: 'ERR_INVALID_ARG_VALUE' });
  throws(() => select.get(Symbol()), { code: 'ERR_INVALID_ARG_TYPE' });
  select.setReadBigInts(true);
  equal(select.get(-(2n ** 63n)).value, -(2n ** 63n));
});

test('parameters are named, bare or anonymous', () => {
  const select = open().prepare('SELECT ?, $a, ?, :b', { returnArrays: true });
  deepEqual(select.get({ $a: 1, b: 2 }, 3, 4), [3, 1, 4, 2]);
  deepEqual(select.get(5), [5, null, null, null]);
  throws(() => select.get({ c: 1 }), { code: 'ERR_INVALID_STATE' });
  throws(() => select.get(1, 2, 3), { code: 'ERR_SQLITE_ERROR', errcode: 25 });
});

test('errors have the code and its description', () => {
  const db = open('CREATE TABLE t (id INTEGER PRIMARY KEY)');
  const insert = db.prepare('INSERT INTO t VALUES (?)');
  deepEqual({ ...insert.run(7) }, { changes: 1, lastInsertRowid: 7 });
  const expected = { code: 'ERR_SQLITE_ERROR', errcode: 1555, errstr: 'constraint failed', message: /t\.id/ };
  throws(() => insert.run(7), expected);
  db.close();
  throws(() => insert.run(8), { code: 'ERR_INVALID_STATE' });
  throws(() => new DatabaseSync(`${folder}/missing/a.db`), { code: 'ERR_SQLITE_ERROR', errcode: 14 });
});

test('many rows arrive whole, and columns follow the schema', () => {
  const db = open(`CREATE TABLE t AS ${COUNT_TO(10000)} SELECT i, 'row ' || i AS __proto__ FROM n`);
  const select = db.prepare('SELECT * FROM t');
  const rows = select.all();
  deepEqual([rows.length, Object.entries(rows[9999])], [10000, [['i', 10000], ['__proto__', 'row 10000']]]);
  db.exec('ALTER TABLE t RENAME i TO j');
  equal(select.get().j, 1);
  deepEqual(select.columns()[0], row({ column: 'j', database: 'main', name: 'j', table: 't', type: null }));
});

test('an iterator ends when its statement is used again', () => {
  const select = open().prepare(`${COUNT_TO(1e9)} SELECT i FROM n`);
  deepEqual(select.iterate().take(3).map(({ i }) => i).toArray(), [1, 2, 3]);
  const rows = select.iterate();
  select.get();
  throws(() => rows.next(), { code: 'ERR_INVALID_STATE' });
});

test('functions, aggregates and windows', () => {
  const db = open();
  db.function('twice', (x) => x * 2);
  db.aggregate('total2', { start: 0, step: (sum, x) => sum + x, inverse: (sum, x) => sum - x, result: String });
  const values = (sql) => db.prepare(`${COUNT_TO(4)} SELECT ${sql} AS v FROM n`).all().map(({ v }) => v);
  deepEqual(values('total2(twice(i))'), ['20']);
  deepEqual(values('total2(i) OVER (ORDER BY i ROWS 1 PRECEDING)'), ['1', '3', '5', '7']);
  db.function('nested', (x) => db.prepare('SELECT twice(?) AS v').get(x).v);
  deepEqual(values('nested(i)'), [2, 4, 6, 8]);
});

test('a callback cannot pull away what is running', () => {
  const db = open();
  db.function('act', () => action());
  const select = db.prepare('SELECT act()');
  let action;
  for (action of [() => db.close(), () => select.get()]) throws(() => select.get(), { code: 'ERR_INVALID_STATE' });
  action = () => JSON.parse('{');
  throws(() => select.get(), { name: 'SyntaxError' });
  action = () => 1;
  deepEqual(select.get(), row({ 'act()': 1 }));
});

test('mathematical functions', () => {
  const sql = `SELECT sqrt(9), floor(-1.5), typeof(ceil(2)), pow(2, '10'), log(100), log(2, 8), ln(0), sqrt('x'), mod(7, 4)`;
  deepEqual(open('', { returnArrays: true }).prepare(sql).get(), [3, -2, 'integer', 1024, 2, 3, null, null, 3]);
});

test('an authorizer hides and denies', () => {
  const db = open(`CREATE TABLE t AS SELECT 1 AS plain, 2 AS secret`);
  db.setAuthorizer((action, _, column) => {
    if (action === constants.SQLITE_DELETE) return constants.SQLITE_DENY;
    return column === 'secret' ? constants.SQLITE_IGNORE : constants.SQLITE_OK;
  });
  deepEqual(db.prepare('SELECT * FROM t').get(), row({ plain: 1, secret: null }));
  throws(() => db.exec('DELETE FROM t'), { errcode: 23 });
  db.setAuthorizer(null);
  db.exec('DELETE FROM t');
});

test('a tag store binds values, and keeps the latest statements', () => {
  const sql = open('CREATE TABLE t (a)').createTagStore(2);
  const text = "'); DROP TABLE t; --";
  equal(sql.run`INSERT INTO t VALUES (${text})`.changes, 1);
  deepEqual(sql.all`SELECT a FROM t`, [row({ a: text })]);
  equal(sql.get`SELECT a FROM t WHERE a = ${'other'}`, undefined);
  equal(sql.size, 2);
});

test('images and backups', async () => {
  const db = open(`CREATE TABLE t AS ${COUNT_TO(2000)} SELECT i FROM n`);
  const sum = (copy) => copy.prepare('SELECT sum(i) AS sum FROM t').get().sum;
  const copy = open();
  copy.deserialize(db.serialize());
  equal(sum(copy), 2001000);

  const left = [];
  const pages = await backup(db, `${folder}/copy.db`, { rate: 2, progress: (step) => left.push(step.remainingPages) });
  equal(left[0], pages - 2);
  const saved = new DatabaseSync(new URL(`${pathToFileURL(`${folder}/copy.db`)}?mode=ro`));
  deepEqual([sum(saved), saved.location()], [2001000, `${folder}/copy.db`]);
  throws(() => saved.exec('DELETE FROM t'), { errcode: 8 });
  await rejects(backup(db, `${folder}/missing/copy.db`), { errcode: 14 });
});

test('connections to one file take turns', () => {
  const [first, second] = [0, 5].map((timeout) => new DatabaseSync(`${folder}/shared.db`, { timeout }));
  first.exec('PRAGMA journal_mode = WAL; CREATE TABLE t (a); BEGIN; INSERT INTO t VALUES (1)');
  equal(first.isTransaction, true);
  throws(() => second.exec('INSERT INTO t VALUES (2)'), { errcode: 5 });
  first.exec('COMMIT');
  deepEqual(second.prepare('SELECT a FROM t').all(), [row({ a: 1 })]);
});
