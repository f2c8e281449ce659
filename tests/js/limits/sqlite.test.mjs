import fs from 'node:fs';
import os from 'node:os';
import { DatabaseSync } from 'node:sqlite';
import { deepEqual, equal, rejects, test, throws } from '../harness.mjs';
import { MIB, launch, outcomeOf, run } from './limited.mjs';

const folder = fs.mkdtempSync(`${os.tmpdir()}/sqlite-`);
process.on('exit', () => fs.rmSync(folder, { recursive: true }));

const ENDLESS = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)';
const LIMITS = { memory: 32 * MIB };

/** Runs `sql` in a worker, which first says that it is about to. */
function query(limits, sql, path = ':memory:', timeout = 0) {
  const body = ({ sql, path, timeout }) => {
    const db = new (require('node:sqlite').DatabaseSync)(path, { timeout });
    parentPort.postMessage({ value: 'started' });
    db.exec(sql);
    return 'finished';
  };
  return launch(limits, body, { workerData: { sql, path, timeout } });
}

const started = (worker) => new Promise((resolve) => worker.once('message', resolve));

test('a CPU limit ends a query, and its transaction is rolled back', async () => {
  const path = `${folder}/cpu.db`;
  const sql = `CREATE TABLE t (a); BEGIN; INSERT INTO t VALUES (1); ${ENDLESS} SELECT max(i) FROM n`;
  const { error } = await outcomeOf(query({ ...LIMITS, cpu: 1000 }, sql, path));
  deepEqual([error.code, error.limit], ['ERR_LIMIT_EXCEEDED', 'cpu']);
  equal(new DatabaseSync(path, { timeout: 10_000 }).prepare('DELETE FROM t').run().changes, 0);
});

test('terminate() ends a query, and a wait for a lock', async () => {
  const path = `${folder}/locked.db`;
  const holder = new DatabaseSync(path);
  holder.exec('BEGIN EXCLUSIVE');
  for (const args of [[`${ENDLESS} SELECT max(i) FROM n`], ['CREATE TABLE t (a)', path, 2 ** 31 - 1]]) {
    const worker = query(undefined, ...args);
    await started(worker);
    await new Promise((resolve) => setTimeout(resolve, 20));
    equal(await worker.terminate(), 1);
  }
  holder.close();
});

test("SQLite's memory counts, and is given back", async () => {
  const body = (endless) => {
    const db = new (require('node:sqlite').DatabaseSync)(':memory:');
    db.exec('PRAGMA temp_store = MEMORY');
    const limitOf = (sql) => {
      try {
        db.prepare(sql).get();
      } catch (error) {
        return error.limit;
      }
    };
    const limits = ['SELECT randomblob(1e8)', `${endless} SELECT zeroblob(1000) FROM n ORDER BY -i`].map(limitOf);
    for (let round = 0; round < 20; round++) db.exec('SELECT randomblob(8e6)');
    return limits;
  };
  deepEqual(await run(LIMITS, body, { workerData: ENDLESS }), ['memory', 'memory']);
  const { error } = await outcomeOf(query(LIMITS, `CREATE TABLE t AS ${ENDLESS} SELECT zeroblob(1000) FROM n`));
  equal(/ERR_LIMIT_EXCEEDED|ERR_WORKER_OUT_OF_MEMORY/.test(error.code), true, error);
});

test('forgotten statements and connections are collected, and images fit in', async () => {
  const body = () => {
    const { DatabaseSync } = require('node:sqlite');
    const db = new DatabaseSync(':memory:');
    db.exec('CREATE TABLE t AS SELECT 7 AS a');
    for (let round = 0; round < 20_000; round++) db.prepare('SELECT a FROM t').get();
    for (let round = 0; round < 1000; round++) new DatabaseSync(':memory:').deserialize(db.serialize());
    return db.prepare('SELECT a FROM t').get().a;
  };
  equal(await run(LIMITS, body), 7);
});

test('rows without end exhaust only their own isolate', async () => {
  const body = (sql) => new (require('node:sqlite').DatabaseSync)(':memory:').prepare(sql).all();
  await rejects(run(LIMITS, body, { workerData: `${ENDLESS} SELECT i FROM n` }), { code: 'ERR_WORKER_OUT_OF_MEMORY' });
});

test('files count until their connections are closed', async () => {
  const body = (folder) => {
    const open = (name) => new (require('node:sqlite').DatabaseSync)(`${folder}/${name}.db`);
    const kept = ['a', 'b', 'c', 'd'].map(open);
    const limits = [() => open('e'), () => kept[0].exec('CREATE TABLE t (a)')].map((attempt) => {
      try {
        attempt();
      } catch (error) {
        return error.limit;
      }
    });
    kept.forEach((db) => db.close());
    ['a', 'b', 'c', 'd'].forEach(open);
    return limits;
  };
  deepEqual(await run({ ...LIMITS, files: 4 }, body, { workerData: folder }), ['files', 'files']);
});

test('a thread that is stopped for good in a query gives up its locks', async () => {
  const path = `${folder}/stopped.db`;
  const body = (path) => {
    const db = new (require('node:sqlite').DatabaseSync)(path);
    // This answers no interrupt.
    db.function('spin', () => Array.prototype.lastIndexOf.call({ length: 2 ** 53 - 1 }, 1));
    db.exec('PRAGMA journal_mode = WAL; CREATE TABLE t (a); BEGIN; INSERT INTO t VALUES (1); SELECT spin()');
  };
  await rejects(run({ ...LIMITS, cpu: 1000 }, body, { workerData: path }), { limit: 'cpu' });
  equal(new DatabaseSync(path, { timeout: 10_000 }).prepare('DELETE FROM t').run().changes, 0);
});

test("truncating a log's index does not end the process", async () => {
  const body = (path) => {
    const db = new (require('node:sqlite').DatabaseSync)(path);
    db.exec('PRAGMA journal_mode = WAL; PRAGMA mmap_size = 1000000; CREATE TABLE t AS SELECT 7 AS a');
    require('node:fs').truncateSync(`${path}-shm`);
    return [db.prepare('SELECT a FROM t').get().a, db.prepare('PRAGMA mmap_size').get().mmap_size];
  };
  deepEqual(await run(LIMITS, body, { workerData: `${folder}/index.db` }), [7, 0]);
});

test('SQL that is nested too deeply is an error', () => {
  const chain = Array.from({ length: 30_000 }, (_, index) => `t${index + 1} AS (SELECT * FROM t${index})`);
  const sql = `WITH t0 AS (SELECT 1), ${chain} SELECT * FROM t30000`;
  throws(() => new DatabaseSync(':memory:').prepare(sql), { code: 'ERR_SQLITE_ERROR' });
});

test('no program changes SQLite for the whole process', () => {
  const db = new DatabaseSync(':memory:');
  const refused = ['PRAGMA hard_heap_limit = 1', 'PRAGMA main."Soft_Heap_Limit"(1)', "PRAGMA temp_store_directory = '/'"];
  for (const sql of refused) {
    throws(() => db.exec(sql), { code: 'ERR_ACCESS_DENIED', permission: 'Process' });
  }
  equal(db.prepare('PRAGMA hard_heap_limit').get().hard_heap_limit, 0);
  throws(() => db.exec("SELECT load_extension('x')"), { message: /not authorized/ });
  throws(() => new DatabaseSync(':memory:', { allowExtension: true }), { code: 'ERR_UNSUPPORTED_OPERATION' });
});

test('a pattern cannot be long enough to overflow the stack', () => {
  const db = new DatabaseSync(':memory:');
  db.limits.likePatternLength = 50_000;
  const like = db.prepare('SELECT ? LIKE ? AS matches');
  equal(like.get('a'.repeat(4096), '%a'.repeat(4096)).matches, 1);
  throws(() => like.get('a'.repeat(25_000), '%a'.repeat(24_999)), { message: /too complex/ });
});

test('fts3_tokenizer cannot be reached through a schema', () => {
  const db = new DatabaseSync(':memory:', { defensive: false });
  db.exec(`CREATE TEMP TABLE t (a); PRAGMA writable_schema = ON;
    UPDATE sqlite_temp_master SET sql = 'CREATE TABLE t (a CHECK (length(fts3_tokenizer(a))))'; PRAGMA writable_schema = RESET`);
  throws(() => db.prepare('INSERT INTO t VALUES (?)').run('simple'), { message: /fts3_tokenizer/ });
  const search = new DatabaseSync(':memory:');
  search.exec("CREATE VIRTUAL TABLE f USING fts4 (a, tokenize=porter); INSERT INTO f VALUES ('running')");
  equal(search.prepare("SELECT a FROM f WHERE f MATCH 'runs'").get().a, 'running');
});
