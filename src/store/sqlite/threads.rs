//! The loops of the threads that read and write.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_channel::oneshot;

use super::database::{BUSY_TIMEOUT, Database};
use super::queue::{Query, QueryQueue};
use super::statements::Statements;
use super::sweep;
use crate::store::{MAX_VALUE_BYTES, StoreError, StoreResult};

/// A commit takes no more writes once it has this many, or this many bytes. That bounds the wait of the next tenant.
const BATCH_WRITES: usize = 512;
const BATCH_BYTES: usize = 2 << 20;

/// SQLite's default, which the store is made with.
const PAGE_BYTES: u64 = 4096;

/// The time between sweeps that find nothing to do.
const SWEEP_PERIOD: Duration = Duration::from_secs(5);

/// SQLite can start its log afresh only at a moment when no read is using it. Overlapping reads may leave no such
/// moment, so past this size the writer waits for them. It waits only briefly, since a backup reads for a long time.
const LONG_LOG_BYTES: u64 = 64 << 20;
const WAIT_FOR_READERS: Duration = Duration::from_millis(200);

/// Runs a queue's queries until the queue is closed.
pub type Serve = fn(&Database, &QueryQueue, &mut Statements);

/// Starts a thread. The receiver is cancelled once the thread has closed its connection.
pub fn start(
    name: &str,
    database: Arc<Database>,
    queue: Arc<QueryQueue>,
    serve: Serve,
) -> StoreResult<oneshot::Receiver<()>> {
    let (running, ended) = oneshot::channel();
    std::thread::Builder::new().name(name.into()).spawn(move || {
        let _until_the_end = running;
        // After a failure to connect, each query is a new try, so the store recovers when its disk does.
        loop {
            match database.connect() {
                Ok(connection) => return serve(&database, &queue, &mut Statements::new(&connection)),
                Err(error) => queue.pop().into_iter().for_each(|query| query.answer(Err(error.clone()))),
            }
            if !queue.wait(Duration::MAX) {
                return;
            }
        }
    })?;
    Ok(ended)
}

pub fn read(_: &Database, queue: &QueryQueue, statements: &mut Statements) {
    while queue.wait(Duration::MAX) {
        while let Some(query) = queue.pop() {
            let outcome = statements.transaction("BEGIN", |statements| query.run(statements));
            query.answer(outcome);
        }
    }
}

pub fn write(database: &Database, queue: &QueryQueue, statements: &mut Statements) {
    let mut sweep_at = Instant::now();
    let mut shorten_log_at = Instant::now();
    while queue.wait(sweep_at.saturating_duration_since(Instant::now())) {
        commit(database, statements, take_batch(queue));
        if Instant::now() >= sweep_at {
            // A step that fails, as on a full disk, is tried again at the next sweep.
            let is_space_short = !database.has_room_for(2 * MAX_VALUE_BYTES as u64);
            if is_space_short {
                empty_log(statements);
            }
            let step = |statements: &mut Statements| sweep::step(statements, is_space_short);
            let has_more = statements.transaction("BEGIN IMMEDIATE", step) == Ok(true);
            sweep_at = Instant::now() + if has_more { Duration::ZERO } else { SWEEP_PERIOD };
        }
        if database.log_size() > LONG_LOG_BYTES && Instant::now() >= shorten_log_at && !empty_log(statements)
        {
            shorten_log_at = Instant::now() + SWEEP_PERIOD;
        }
    }
}

fn take_batch(queue: &QueryQueue) -> Vec<Query> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    while batch.len() < BATCH_WRITES
        && bytes < BATCH_BYTES
        && let Some(query) = queue.pop()
    {
        bytes += query.size;
        batch.push(query);
    }
    batch
}

/// Runs the queries in one transaction, and answers them once that is on the disk.
fn commit(database: &Database, statements: &mut Statements, mut batch: Vec<Query>) {
    if batch.is_empty() {
        return;
    }
    // An entry changes a page of the table and one of the index, however small it is.
    let adding = batch.iter().filter(|query| query.size > 0);
    let bytes: u64 = adding.map(|query| query.size as u64 + 2 * PAGE_BYTES).sum();
    // Each byte is written twice: to the log, and later to the database.
    let is_space_short = bytes > 0 && !database.has_room_for(2 * bytes);
    if is_space_short {
        empty_log(statements);
    }
    let mut has_begun = false;
    let outcomes = statements.transaction("BEGIN IMMEDIATE", |statements| {
        database.check_in_place()?;
        has_begun = true;
        if is_space_short && !database.has_room_for(2 * bytes - bytes.min(free_bytes(statements)?)) {
            return Err(StoreError::Failed("the disk is full".into()));
        }
        batch.iter().map(|query| query.run(statements)).collect::<StoreResult<Vec<_>>>()
    });
    match outcomes {
        Ok(outcomes) => {
            batch.into_iter().zip(outcomes).for_each(|(query, outcome)| query.answer(Ok(outcome)))
        }
        // The fault may be one write's, such as a value for which the disk has no room. Halving finds that write.
        Err(_) if has_begun && batch.len() > 1 => {
            let second_half = batch.split_off(batch.len() / 2);
            commit(database, statements, batch);
            commit(database, statements, second_half);
        }
        Err(error) => {
            if has_begun && !is_space_short {
                // If the log could not grow, this lets the next write start it afresh.
                empty_log(statements);
            }
            batch.into_iter().for_each(|query| query.answer(Err(error.clone())));
        }
    }
}

/// The space inside the database that new entries can reuse.
fn free_bytes(statements: &Statements) -> StoreResult<u64> {
    let pages =
        statements.connection.pragma_query_value(None, "freelist_count", |row| row.get::<_, u32>(0))?;
    Ok(u64::from(pages) * PAGE_BYTES)
}

/// Moves the log's pages into the database, and cuts the log to nothing. Returns whether that succeeded.
fn empty_log(statements: &mut Statements) -> bool {
    // Setting a timeout cannot fail on an open connection.
    let _ = statements.connection.busy_timeout(WAIT_FOR_READERS);
    let was_blocked = statements.first_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    let _ = statements.connection.busy_timeout(BUSY_TIMEOUT);
    was_blocked == Ok(Some(false))
}
