import { DatabaseSync } from 'node:sqlite';
import { count, eq, sum } from 'drizzle-orm';
import { integer, sqliteTable, text } from 'drizzle-orm/sqlite-core';
import { drizzle } from 'drizzle-orm/sqlite-proxy';
import { Kysely, SqliteDialect } from 'kysely';

const database = new DatabaseSync(':memory:');

// Kysely expects better-sqlite3, whose statements take an array and say whether they return rows.
function prepare(sql) {
  const statement = database.prepare(sql);
  const [all, run, iterate] = ['all', 'run', 'iterate'].map((name) => (values) => statement[name](...values));
  return { reader: statement.columns().length > 0, all, run, iterate };
}
const kysely = new Kysely({ dialect: new SqliteDialect({ database: { prepare, close: () => database.close() } }) });
await kysely.schema.createTable('pets').addColumn('id', 'integer', (column) => column.primaryKey()).addColumn('name', 'text', (column) => column.unique()).addColumn('legs', 'integer').execute();
await kysely.transaction().execute((transaction) => transaction.insertInto('pets').values([{ name: 'Zoë', legs: 4 }, { name: 'Kiwi', legs: 2 }]).execute());
await kysely.insertInto('pets').values({ name: 'Kiwi' }).execute().catch((error) => console.log(error.errcode, error.message));
for await (const pet of kysely.selectFrom('pets').selectAll().stream()) console.log(JSON.stringify(pet));
console.log((await kysely.introspection.getTables())[0].columns.map(({ name }) => name).join());

const pets = sqliteTable('pets', { id: integer().primaryKey(), name: text(), legs: integer() });
const orm = drizzle(async (sql, values, method) => ({ rows: database.prepare(sql, { returnArrays: true })[method === 'get' ? 'get' : 'all'](...values) }));
console.log(await orm.update(pets).set({ legs: 3 }).where(eq(pets.name, 'Zoë')).returning());
console.log(await orm.select({ pets: count(), legs: sum(pets.legs) }).from(pets).get());
await kysely.destroy();
