//! The store as a schema in PostgreSQL, which the instances of a fleet share.
//!
//! The database does all the coordinating. Each operation is one statement, so it takes one round trip, and queries
//! can share a connection without waiting for each other's answers. `format_1.sql` has the tables and the functions.

mod connection;
mod fleet;
mod import;
mod pool;
mod reads;
mod tls;
mod url;
mod writes;

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::Row;
use tokio_postgres::types::ToSql;

pub use self::fleet::{RUN_LEASE, RunClaim};
pub use self::pool::DatabaseEvent;
use self::pool::{DatabasePool, QueryKind};
pub use self::url::PostgresUrl;
use self::writes::WriteQueues;
use super::records::new_revision;
use super::{
    FileListing, KvCaller, KvEntry, KvRead, KvRecord, KvWrite, RecordChange, Revision, Store, StoreFuture,
    StoredFile, StoredRecord, TenantUsage, UsageBatch, unix_millis,
};
use crate::sched;

/// The time between sweeps that find nothing to do.
const SWEEP_PERIOD: Duration = Duration::from_secs(5);

type OwnedParameter = Box<dyn ToSql + Send + Sync>;

macro_rules! parameters {
    ($($value:expr),*) => { vec![$(Box::new($value) as OwnedParameter),*] };
}
use parameters;

pub struct PostgresStore {
    pool: Arc<DatabasePool>,
    writes: Arc<WriteQueues>,
}

impl PostgresStore {
    /// No connection is opened until the first query. This must be called in a G.
    pub fn new(url: PostgresUrl, on_event: impl Fn(DatabaseEvent) + Send + Sync + 'static) -> Self {
        let pool = DatabasePool::new(url, Box::new(on_event));
        let swept = Arc::downgrade(&pool);
        sched::spawn("postgres sweep", async move {
            let mut has_more = false;
            loop {
                sched::sleep(if has_more { Duration::ZERO } else { SWEEP_PERIOD }).await;
                let Some(pool) = swept.upgrade() else { return };
                has_more =
                    pool.query(QueryKind::Bulk, "SELECT sweep()", &[]).await.is_ok_and(|it| it[0].get(0));
            }
        });
        Self { writes: WriteQueues::new(pool.clone()), pool }
    }

    /// Runs a statement in a G of its own, so that it is run whether or not the future is polled.
    fn run<T: Send + 'static>(
        &self,
        kind: QueryKind,
        sql: &'static str,
        parameters: Vec<OwnedParameter>,
        read: fn(Vec<Row>) -> T,
    ) -> StoreFuture<T> {
        let pool = self.pool.clone();
        Box::pin(sched::spawn("postgres query", async move {
            let parameters: Vec<_> = parameters.iter().map(|it| &**it as &(dyn ToSql + Sync)).collect();
            pool.query(kind, sql, &parameters).await.map(read)
        }))
    }
}

impl Store for PostgresStore {
    fn kv_read(
        &self,
        caller: KvCaller,
        namespace: String,
        read: KvRead,
        max_bytes: usize,
    ) -> StoreFuture<Vec<KvEntry>> {
        Box::pin(reads::read(self.pool.clone(), caller, namespace, read, max_bytes))
    }

    fn kv_write(&self, caller: KvCaller, namespace: String, write: KvWrite) -> StoreFuture<()> {
        self.writes.push(caller, namespace, write)
    }

    fn kv_records(&self) -> StoreFuture<Vec<KvRecord>> {
        let sql = r#"SELECT name, owner, was_removed, keys, bytes FROM kv_tenants WHERE name IS NOT NULL
                     ORDER BY name COLLATE "C""#;
        self.run(QueryKind::Bulk, sql, Vec::new(), |rows| rows.iter().map(reads::kv_record).collect())
    }

    fn kv_namespaces(&self, tenant: &str) -> StoreFuture<Vec<(String, u64)>> {
        let sql = "SELECT namespace, count(*) FROM kv_entries
                   WHERE tenant = (SELECT id FROM kv_tenants WHERE name = $1) GROUP BY namespace ORDER BY namespace";
        self.run(QueryKind::Bulk, sql, parameters![tenant.to_owned()], |rows| {
            rows.iter()
                .map(|row| (String::from_utf8_lossy(row.get(0)).into(), row.get::<_, i64>(1) as u64))
                .collect()
        })
    }

    fn kv_hold(&self, tenant: &str) -> StoreFuture<()> {
        let sql = "UPDATE kv_tenants SET was_removed = true WHERE name = $1";
        self.run(QueryKind::Write, sql, parameters![tenant.to_owned()], drop)
    }

    fn kv_adopt(&self, tenant: &str, owner: Option<String>) -> StoreFuture<()> {
        let sql = "UPDATE kv_tenants SET owner = $2, was_removed = false WHERE name = $1";
        self.run(QueryKind::Write, sql, parameters![tenant.to_owned(), owner], drop)
    }

    fn kv_delete_all(&self, tenant: &str) -> StoreFuture<()> {
        let sql = "UPDATE kv_tenants SET name = NULL, owner = NULL WHERE name = $1";
        self.run(QueryKind::Write, sql, parameters![tenant.to_owned()], drop)
    }

    fn revision(&self) -> StoreFuture<Revision> {
        self.run(QueryKind::Control, "SELECT revision FROM revision", Vec::new(), |rows| rows[0].get(0))
    }

    fn revisions(&self) -> StoreFuture<Vec<(String, Revision)>> {
        self.run(QueryKind::Control, "SELECT tenant, revision FROM records", Vec::new(), |rows| {
            rows.iter().map(|row| (row.get(0), row.get(1))).collect()
        })
    }

    fn read_records(&self, tenants: Vec<String>) -> StoreFuture<Vec<StoredRecord>> {
        let sql = "SELECT tenant, revision, json FROM records WHERE tenant = ANY ($1)";
        self.run(QueryKind::SmallRead, sql, parameters![tenants], |rows| {
            let record =
                |row: &Row| StoredRecord { tenant: row.get(0), revision: row.get(1), json: row.get(2) };
            rows.iter().map(record).collect()
        })
    }

    fn change_record(&self, change: RecordChange) -> StoreFuture<bool> {
        let RecordChange { tenant, expected, json, unwanted_files } = change;
        let parameters = parameters![tenant, expected, new_revision(), json, unwanted_files];
        self.run(QueryKind::Write, "SELECT change_record($1, $2, $3, $4, $5)", parameters, |rows| {
            rows[0].get(0)
        })
    }

    fn list_files(&self, tenant: &str) -> StoreFuture<Vec<FileListing>> {
        let sql = "SELECT id, length(content), created FROM files WHERE tenant = $1";
        self.run(QueryKind::Bulk, sql, parameters![tenant.to_owned()], |rows| {
            let listing = |row: &Row| FileListing {
                id: row.get(0),
                size: row.get::<_, i32>(1) as u64,
                created: row.get(2),
            };
            rows.iter().map(listing).collect()
        })
    }

    fn read_files(&self, tenant: &str, ids: Vec<String>) -> StoreFuture<Vec<StoredFile>> {
        // `OFFSET 0` makes the planner look each file up, where it might scan all of the tenant's.
        let sql = "SELECT file.* FROM unnest($2::text[]) AS wanted,
                   LATERAL (SELECT id, content FROM files WHERE tenant = $1 AND id = wanted OFFSET 0) AS file";
        self.run(QueryKind::Bulk, sql, parameters![tenant.to_owned(), ids], |rows| {
            rows.iter().map(|row| StoredFile { id: row.get(0), content: row.get(1) }).collect()
        })
    }

    fn write_files(&self, tenant: &str, mut files: Vec<StoredFile>) -> StoreFuture<()> {
        // Two statements that take the same rows in the same order cannot deadlock.
        files.sort_by(|one, other| one.id.cmp(&other.id));
        let (ids, contents): (Vec<_>, Vec<_>) = files.into_iter().map(|file| (file.id, file.content)).unzip();
        let sql = "INSERT INTO files SELECT $1, id, $2, content FROM unnest($3::text[], $4::bytea[]) AS new (id, content)
                   ON CONFLICT DO NOTHING";
        self.run(QueryKind::Bulk, sql, parameters![tenant.to_owned(), unix_millis(), ids, contents], drop)
    }

    fn add_usage(&self, UsageBatch { server, sequence, rows }: UsageBatch) -> StoreFuture<()> {
        // Two statements that take the same rows in the same order cannot deadlock.
        let sql = "
            WITH new_batch AS (
              INSERT INTO usage_batches VALUES ($1, $2)
              ON CONFLICT (server) DO UPDATE SET sequence = $2 WHERE usage_batches.sequence < $2 RETURNING true
            )
            INSERT INTO usage AS total
            SELECT * FROM unnest($3::int8[], $4::text[], $5::int8[], $6::int8[], $7::int8[], $8::int8[], $9::int8[],
                                 $10::int8[], $11::int8[])
            WHERE EXISTS (SELECT FROM new_batch) ORDER BY 1, 2
            ON CONFLICT (hour, tenant) DO UPDATE SET
              requests = total.requests + excluded.requests, errors = total.errors + excluded.errors,
              scheduled_runs = total.scheduled_runs + excluded.scheduled_runs, cpu_us = total.cpu_us + excluded.cpu_us,
              bytes_out = total.bytes_out + excluded.bytes_out, kv_reads = total.kv_reads + excluded.kv_reads,
              kv_writes = total.kv_writes + excluded.kv_writes";
        let hours: Vec<_> = rows.iter().map(|(_, hour, _)| *hour).collect();
        let tenants: Vec<_> = rows.iter().map(|(tenant, ..)| tenant.clone()).collect();
        let mut parameters = parameters![server, sequence, hours, tenants];
        for column in 0..7 {
            let figures: Vec<_> = rows.iter().map(|(.., usage)| usage.to_columns()[column]).collect();
            parameters.push(Box::new(figures));
        }
        self.run(QueryKind::Bulk, sql, parameters, drop)
    }

    fn read_usage(
        &self,
        tenant: Option<String>,
        hours: Range<i64>,
    ) -> StoreFuture<Vec<(String, TenantUsage)>> {
        let sql = r#"
            SELECT sum(requests)::int8, sum(errors)::int8, sum(scheduled_runs)::int8, sum(cpu_us)::int8,
                   sum(bytes_out)::int8, sum(kv_reads)::int8, sum(kv_writes)::int8, tenant
            FROM usage WHERE hour >= $1 AND hour < $2 AND ($3::text IS NULL OR tenant = $3)
            GROUP BY tenant ORDER BY tenant COLLATE "C""#;
        self.run(QueryKind::Bulk, sql, parameters![hours.start, hours.end, tenant], |rows| {
            let usage = |row: &Row| TenantUsage::from_columns(std::array::from_fn(|column| row.get(column)));
            rows.iter().map(|row| (row.get(7), usage(row))).collect()
        })
    }

    fn close(&self) -> StoreFuture<()> {
        let writes = self.writes.clone();
        Box::pin(async move {
            while !writes.is_empty() {
                sched::sleep(Duration::from_millis(5)).await;
            }
            Ok(())
        })
    }
}
