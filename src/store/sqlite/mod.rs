//! The store as one SQLite database.
//!
//! Queries run on threads of their own, each with a connection, so none blocks a P. One thread writes, and commits
//! all the writes that wait with one `fsync`. The database has a write-ahead log, so readers do not wait for that
//! thread. Large reads have their own thread, so small ones do not wait for them. Nothing is cached outside SQLite,
//! which lets another process back up or restore a store that is in use.

mod backup;
mod database;
mod entries;
mod queue;
mod records;
mod statements;
mod sweep;
mod tenants;
#[cfg(test)]
mod tests;
mod threads;
mod writer;

use std::future::ready;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use futures_channel::oneshot;

pub use self::backup::{back_up, mark_as_moved, open_for_export, restore};
use self::database::Database;
use self::queue::{Query, QueryQueue};
use self::statements::Statements;
use super::{
    FileListing, KvCaller, KvEntry, KvRead, KvRecord, KvWrite, RecordChange, Revision, SMALL_READ_BYTES,
    Store, StoreError, StoreFuture, StoreResult, StoredFile, StoredRecord, TenantUsage, UsageBatch,
};
use crate::sched::{Wait, blocking};

pub struct SqliteStore {
    database: Arc<Database>,
    writes: Arc<QueryQueue>,
    small_reads: Arc<QueryQueue>,
    large_reads: Arc<QueryQueue>,
    /// One receiver for each thread that has started, which is cancelled when the thread ends. `None` once the store
    /// has been closed.
    threads: Mutex<Option<Vec<oneshot::Receiver<()>>>>,
}

impl SqliteStore {
    /// The store in `folder`. No file is touched and no thread is started until the first query. If there is no
    /// store then, an empty one is made, and `on_creation` is called.
    pub fn new(folder: &Path, on_creation: impl Fn() + Send + Sync + 'static) -> Self {
        let mut database = Database::in_folder(folder);
        database.on_creation = Box::new(on_creation);
        Self::of(database)
    }

    /// An empty store that lasts as long as the process.
    pub fn in_memory() -> Self {
        Self::of(Database::in_memory())
    }

    fn of(database: Database) -> Self {
        Self {
            database: database.into(),
            writes: Arc::default(),
            small_reads: Arc::default(),
            large_reads: Arc::default(),
            threads: Mutex::new(Some(Vec::new())),
        }
    }

    /// Starts the threads that have not started. There are two for small reads, so that one read which has to wait for
    /// the disk does not hold up the rest.
    fn start_threads(&self) -> StoreResult<()> {
        let all: [(_, _, threads::Serve); 4] = [
            ("store writer", &self.writes, writer::write),
            ("store reader", &self.small_reads, threads::read),
            ("store reader", &self.small_reads, threads::read),
            ("store reader", &self.large_reads, threads::read),
        ];
        let mut started = self.threads.lock().unwrap();
        let Some(started) = &mut *started else { return Ok(()) };
        for (name, queue, serve) in all.into_iter().skip(started.len()) {
            started.push(threads::start(name, self.database.clone(), queue.clone(), serve)?);
        }
        Ok(())
    }

    /// Queues what [`Query::new`] has made.
    fn submit<T: Send + 'static>(
        &self,
        queue: &QueryQueue,
        (query, outcome): (Query, StoreFuture<T>),
    ) -> StoreFuture<T> {
        if let Err(error) = self.start_threads() {
            return Box::pin(ready(Err(error)));
        }
        queue.push(query);
        outcome
    }

    /// Queues a query of the server's own, which adds no data and is charged to nobody.
    fn submit_own<T: Send + 'static>(
        &self,
        queue: &QueryQueue,
        tenant: &str,
        body: impl Fn(&mut Statements, &str) -> StoreResult<T> + Send + 'static,
    ) -> StoreFuture<T> {
        let tenant = Arc::<str>::from(tenant);
        let query =
            Query::new(tenant.clone(), None, 0, move |statements| body(statements, &tenant).map(Poll::Ready));
        self.submit(queue, query)
    }

    /// Queues a read of the server's own. Where there is no store, none is made, and the answer is the default.
    fn read_if_exists<T: Default + Send + 'static>(
        &self,
        queue: &QueryQueue,
        body: impl Fn(&mut Statements) -> StoreResult<T> + Send + 'static,
    ) -> StoreFuture<T> {
        if !self.exists() {
            return Box::pin(ready(Ok(T::default())));
        }
        self.submit_own(queue, "", move |statements, _| body(statements))
    }

    pub fn exists(&self) -> bool {
        let is_in_use = self.threads.lock().unwrap().as_ref().is_some_and(|threads| !threads.is_empty());
        is_in_use || blocking(Wait::File, || self.database.exists())
    }
}

impl Store for SqliteStore {
    fn kv_read(
        &self,
        caller: KvCaller,
        namespace: String,
        read: KvRead,
        max_bytes: usize,
    ) -> StoreFuture<Vec<KvEntry>> {
        let queue = if max_bytes > SMALL_READ_BYTES { &self.large_reads } else { &self.small_reads };
        let query = Query::new(caller.tenant.clone(), caller.cpu.clone(), 0, move |statements| {
            entries::read(statements, &caller, &namespace, &read, max_bytes).map(Poll::Ready)
        });
        self.submit(queue, query)
    }

    fn kv_write(&self, caller: KvCaller, namespace: String, write: KvWrite) -> StoreFuture<()> {
        let size = write.entry().map_or(0, KvEntry::size);
        let query =
            Query::new(caller.tenant.clone(), caller.cpu.clone(), size, move |statements| match &write {
                KvWrite::Put(entry) => entries::put(statements, &caller, &namespace, entry),
                KvWrite::Delete(key) => {
                    entries::delete(statements, &caller, &namespace, key).map(Poll::Ready)
                }
            });
        self.submit(&self.writes, query)
    }

    fn kv_records(&self) -> StoreFuture<Vec<KvRecord>> {
        self.read_if_exists(&self.small_reads, tenants::all)
    }

    fn kv_namespaces(&self, tenant: &str) -> StoreFuture<Vec<(String, u64)>> {
        self.submit_own(&self.large_reads, tenant, entries::namespaces)
    }

    fn kv_hold(&self, tenant: &str) -> StoreFuture<()> {
        self.submit_own(&self.writes, tenant, tenants::hold)
    }

    fn kv_adopt(&self, tenant: &str, owner: Option<String>) -> StoreFuture<()> {
        self.submit_own(&self.writes, tenant, move |statements, tenant| {
            tenants::adopt(statements, tenant, owner.as_deref())
        })
    }

    fn kv_delete_all(&self, tenant: &str) -> StoreFuture<()> {
        self.submit_own(&self.writes, tenant, tenants::forget)
    }

    fn revision(&self) -> StoreFuture<Revision> {
        self.read_if_exists(&self.small_reads, records::revision)
    }

    fn revisions(&self) -> StoreFuture<Vec<(String, Revision)>> {
        self.read_if_exists(&self.small_reads, records::revisions)
    }

    fn read_records(&self, tenants: Vec<String>) -> StoreFuture<Vec<StoredRecord>> {
        self.read_if_exists(&self.small_reads, move |statements| records::read(statements, &tenants))
    }

    fn change_record(&self, change: RecordChange) -> StoreFuture<bool> {
        let tenant = change.tenant.clone();
        self.submit_own(&self.writes, &tenant, move |statements, _| records::change(statements, &change))
    }

    fn list_files(&self, tenant: &str) -> StoreFuture<Vec<FileListing>> {
        self.submit_own(&self.large_reads, tenant, records::list_files)
    }

    fn read_files(&self, tenant: &str, ids: Vec<String>) -> StoreFuture<Vec<StoredFile>> {
        self.submit_own(&self.large_reads, tenant, move |statements, tenant| {
            records::read_files(statements, tenant, &ids)
        })
    }

    fn write_files(&self, tenant: &str, files: Vec<StoredFile>) -> StoreFuture<()> {
        let tenant = Arc::<str>::from(tenant);
        let size = files.iter().map(|file| file.content.len()).sum();
        let query = Query::new(tenant.clone(), None, size, move |statements| {
            records::write_files(statements, &tenant, &files).map(Poll::Ready)
        });
        self.submit(&self.writes, query)
    }

    fn add_usage(&self, batch: UsageBatch) -> StoreFuture<()> {
        self.submit_own(&self.writes, "", move |statements, _| records::add_usage(statements, &batch))
    }

    fn read_usage(
        &self,
        tenant: Option<String>,
        hours: Range<i64>,
    ) -> StoreFuture<Vec<(String, TenantUsage)>> {
        self.read_if_exists(&self.large_reads, move |statements| {
            records::read_usage(statements, tenant.as_deref(), &hours)
        })
    }

    fn close(&self) -> StoreFuture<()> {
        let writes = self.writes.clone();
        let mut threads = self.threads.lock().unwrap().take().into_iter().flatten();
        self.small_reads.close();
        self.large_reads.close();
        // The writer's connection closes last, and so moves the log into the database and removes it.
        Box::pin(async move {
            let writer = threads.next();
            for reader in threads {
                let _cancelled = reader.await;
            }
            writes.close();
            if let Some(writer) = writer {
                let _cancelled = writer.await;
            }
            Ok(())
        })
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        // SQLite's own text for the kind of error. The full message may hold a path, and tenants see this one.
        Self::Failed(error.sqlite_error().map_or_else(
            || error.to_string(),
            |error| rusqlite::ffi::code_to_str(error.extended_code.get()).into(),
        ))
    }
}

impl From<std::io::Error> for StoreError {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}
