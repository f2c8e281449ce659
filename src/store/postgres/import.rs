//! Copying all that a SQLite store holds into PostgreSQL, in one transaction.

use std::path::Path;

use rusqlite::types::{FromSql, Value, ValueRef};
use tokio_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

use super::{OwnedParameter, PostgresStore};
use crate::sched::{Wait, blocking};
use crate::store::records::new_revision;
use crate::store::{StoreError, StoreResult, sqlite};

/// One statement copies at most this many rows, and ends after the row that brings it to this many bytes.
const PAGE_ROWS: usize = 5000;
const PAGE_BYTES: usize = 8 << 20;

/// What each table holds, SQLite's query for its rows from a place on, and PostgreSQL's statement that adds them. A
/// query's first column is the row's place. A statement takes an array for each of the others.
const TABLES: [(&str, &str, &str); 5] = [
    (
        "tenants with KV data",
        "SELECT id, name, owner, was_removed, keys, bytes FROM kv_tenants
         WHERE id > ? AND name IS NOT NULL AND keys > 0 ORDER BY id",
        "INSERT INTO kv_tenants (name, owner, was_removed, keys, bytes)
         SELECT * FROM unnest($1::text[], $2::text[], $3::bool[], $4::int8[], $5::int8[])",
    ),
    (
        "keys",
        "SELECT kv_entries.rowid, name, CAST(namespace AS BLOB), key, expiration, size, CAST(metadata AS BLOB), value
         FROM kv_entries CROSS JOIN kv_tenants
         WHERE tenant = id AND name IS NOT NULL AND kv_entries.rowid > ? ORDER BY kv_entries.rowid",
        "INSERT INTO kv_entries SELECT id, namespace, key, expiration, size, metadata, value
         FROM unnest($1::text[], $2::bytea[], $3::bytea[], $4::int8[], $5::int8[], $6::bytea[], $7::bytea[])
         AS new (name, namespace, key, expiration, size, metadata, value) JOIN kv_tenants USING (name)",
    ),
    (
        "tenants' records",
        "SELECT rowid, tenant, revision, json FROM records WHERE rowid > ? ORDER BY rowid",
        "INSERT INTO records SELECT * FROM unnest($1::text[], $2::int8[], $3::text[])",
    ),
    (
        "uploaded files",
        "SELECT rowid, tenant, id, created, content FROM files WHERE rowid > ? ORDER BY rowid",
        "INSERT INTO files SELECT * FROM unnest($1::text[], $2::text[], $3::int8[], $4::bytea[])",
    ),
    (
        "hours of usage",
        "SELECT rowid, * FROM numbered_usage WHERE rowid > ? ORDER BY rowid",
        "INSERT INTO usage AS total SELECT * FROM unnest(
           $1::int8[], $2::text[], $3::int8[], $4::int8[], $5::int8[], $6::int8[], $7::int8[], $8::int8[], $9::int8[])
         ON CONFLICT (hour, tenant) DO UPDATE SET
           requests = total.requests + excluded.requests, errors = total.errors + excluded.errors,
           scheduled_runs = total.scheduled_runs + excluded.scheduled_runs, cpu_us = total.cpu_us + excluded.cpu_us,
           bytes_out = total.bytes_out + excluded.bytes_out, kv_reads = total.kv_reads + excluded.kv_reads,
           kv_writes = total.kv_writes + excluded.kv_writes",
    ),
];

impl PostgresStore {
    /// Adds the SQLite store in `folder` to this one, and then renames its file. Nothing is changed if both have data
    /// under the same tenant's name. Returns how many rows of each kind there were.
    pub async fn import(&self, folder: &Path) -> StoreResult<Vec<(&'static str, usize)>> {
        let mut source = blocking(Wait::File, || sqlite::open_for_export(folder))?;
        source.execute_batch("CREATE TEMPORARY TABLE numbered_usage AS SELECT * FROM usage")?;
        let mut target = self.pool.connect().await?;
        let transaction = target.client.transaction().await?;
        let client = transaction.client();
        client.batch_execute("DELETE FROM kv_tenants WHERE keys = 0").await?;
        let mut counts = Vec::new();
        for (what, select, insert) in TABLES {
            counts.push((what, copy_table(&mut source, select, client, insert).await?));
        }
        client.execute("UPDATE revision SET revision = $1", &[&new_revision()]).await?;
        client.batch_execute("ANALYZE kv_tenants, kv_entries, records, files, usage").await?;
        transaction.commit().await?;
        drop(source);
        blocking(Wait::File, || sqlite::mark_as_moved(folder))?;
        Ok(counts)
    }
}

async fn copy_table(
    source: &mut rusqlite::Connection,
    select: &str,
    target: &Client,
    insert: &str,
) -> StoreResult<usize> {
    let insert = target.prepare(insert).await?;
    let mut place = 0;
    let mut count = 0;
    loop {
        let rows = blocking(Wait::File, || read_page(source, select, &mut place))?;
        if rows.is_empty() {
            return Ok(count);
        }
        count += rows.len();
        let columns = insert.params().iter().enumerate().map(|(column, kind)| match *kind {
            Type::BOOL_ARRAY => array_of::<bool>(&rows, column),
            Type::INT8_ARRAY => array_of::<i64>(&rows, column),
            Type::TEXT_ARRAY => array_of::<String>(&rows, column),
            _ => array_of::<Vec<u8>>(&rows, column),
        });
        let columns = columns.collect::<StoreResult<Vec<_>>>()?;
        let parameters: Vec<_> = columns.iter().map(|column| &**column as &(dyn ToSql + Sync)).collect();
        target.execute(&insert, &parameters).await.map_err(explain)?;
    }
}

/// The rows after `place`, without their first column. Moves `place` to the last of them.
fn read_page(source: &rusqlite::Connection, select: &str, place: &mut i64) -> StoreResult<Vec<Vec<Value>>> {
    let mut statement = source.prepare(select)?;
    let columns = statement.column_count();
    let mut found = statement.query([*place])?;
    let mut rows = Vec::new();
    let mut bytes = 0;
    while rows.len() < PAGE_ROWS
        && bytes < PAGE_BYTES
        && let Some(row) = found.next()?
    {
        *place = row.get(0)?;
        bytes += row.get_ref(columns - 1)?.as_bytes().map_or(0, <[u8]>::len);
        rows.push((1..columns).map(|column| row.get(column)).collect::<Result<_, _>>()?);
    }
    Ok(rows)
}

fn array_of<T>(rows: &[Vec<Value>], column: usize) -> StoreResult<OwnedParameter>
where
    T: FromSql + ToSql + Send + Sync + 'static,
{
    let values = rows.iter().map(|row| Option::<T>::column_result(ValueRef::from(&row[column])));
    Ok(Box::new(
        values.collect::<Result<Vec<_>, _>>().map_err(|error| StoreError::Failed(error.to_string()))?,
    ))
}

fn explain(error: tokio_postgres::Error) -> StoreError {
    match error.as_db_error() {
        Some(clash) if *clash.code() == tokio_postgres::error::SqlState::UNIQUE_VIOLATION => {
            StoreError::Failed(format!(
                "both stores have a tenant of the same name: {}",
                clash.detail().unwrap_or_default()
            ))
        }
        _ => error.into(),
    }
}
