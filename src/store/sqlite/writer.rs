//! The loop of the thread that writes.

use std::collections::HashSet;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::database::{BUSY_TIMEOUT, Database};
use super::queue::{Query, QueryQueue, thread_cpu_time};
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

/// Once that wait has been in vain, the writer does not wait again for this long.
const BETWEEN_WAITS: Duration = Duration::from_secs(5);

struct Writer<'a, 'connection> {
    database: &'a Database,
    statements: &'a mut Statements<'connection>,
    may_wait_for_readers_at: Instant,
}

pub fn write(database: &Database, queue: &QueryQueue, statements: &mut Statements) {
    let mut writer = Writer { database, statements, may_wait_for_readers_at: Instant::now() };
    let mut sweep_at = Instant::now();
    while queue.wait(sweep_at.saturating_duration_since(Instant::now())) {
        queue.put_back(writer.write_batch(take_batch(queue)));
        if Instant::now() >= sweep_at {
            let has_more = writer.sweep();
            sweep_at = Instant::now() + if has_more { Duration::ZERO } else { SWEEP_PERIOD };
        }
        if database.log_size() > LONG_LOG_BYTES && Instant::now() >= writer.may_wait_for_readers_at {
            writer.empty_log();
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

impl Writer<'_, '_> {
    /// Returns the queries that need another turn, in their order.
    fn write_batch(&mut self, mut batch: Vec<Query>) -> Vec<Query> {
        let bytes: u64 = batch.iter().map(bytes_added).sum();
        // Each byte is written twice: to the log, and later to the database.
        let is_space_short = bytes > 0 && !self.database.has_room_for(2 * bytes);
        if is_space_short {
            self.empty_log();
            self.refuse_what_does_not_fit(&mut batch);
        }
        let mut unfinished = Vec::new();
        if !self.commit(batch, &mut unfinished) && !is_space_short {
            // If the log could not grow, this lets the next write start it afresh.
            self.empty_log();
        }
        unfinished
    }

    fn refuse_what_does_not_fit(&self, batch: &mut Vec<Query>) {
        let free_pages =
            self.statements.connection.pragma_query_value(None, "freelist_count", |row| row.get(0));
        let reusable = free_pages.map_or(0, |pages: u32| u64::from(pages) * PAGE_BYTES);
        let mut accepted = 0;
        let is_refused = |query: &mut Query| {
            let bytes = accepted + bytes_added(query);
            let fits = query.size == 0 || self.database.has_room_for(2 * bytes - bytes.min(reusable));
            if fits {
                accepted = bytes;
            }
            !fits
        };
        for query in batch.extract_if(.., is_refused) {
            query.answer(Err(StoreError::Failed("the disk is full".into())));
        }
    }

    /// Runs the queries in one transaction, and answers them once that is on the disk. A query that is pending goes to
    /// `unfinished`, and so do its tenant's later ones, without being run. Returns false if the transaction failed.
    fn commit(&mut self, mut batch: Vec<Query>, unfinished: &mut Vec<Query>) -> bool {
        if batch.is_empty() {
            return true;
        }
        let mut waiting: HashSet<_> = unfinished.iter().map(|query| query.tenant.clone()).collect();
        let mut has_begun = false;
        let mut commit_began = 0;
        let outcomes = self.statements.transaction("BEGIN IMMEDIATE", |statements| {
            self.database.check_in_place()?;
            has_begun = true;
            let run = |query: &Query| {
                let outcome =
                    if waiting.contains(&query.tenant) { Poll::Pending } else { query.run(statements)? };
                if outcome.is_pending() {
                    waiting.insert(query.tenant.clone());
                }
                Ok(outcome)
            };
            let outcomes = batch.iter().map(run).collect::<StoreResult<Vec<_>>>();
            commit_began = thread_cpu_time();
            outcomes
        });
        match outcomes {
            Ok(outcomes) => {
                // The queries share the commit's time by how much each writes.
                let time = thread_cpu_time() - commit_began;
                let weight = |query: &Query| query.size as u64 + PAGE_BYTES;
                let total: u64 = batch.iter().map(weight).sum();
                for (query, outcome) in batch.into_iter().zip(outcomes) {
                    query.charge(time.saturating_mul(weight(&query)) / total);
                    match outcome {
                        Poll::Ready(outcome) => query.answer(Ok(outcome)),
                        Poll::Pending => unfinished.push(query),
                    }
                }
                return true;
            }
            // The fault may be one write's, such as a value for which the disk has no room. Halving finds that write.
            Err(_) if has_begun && batch.len() > 1 => {
                let second_half = batch.split_off(batch.len() / 2);
                self.commit(batch, unfinished);
                self.commit(second_half, unfinished);
            }
            Err(error) => batch.into_iter().for_each(|query| query.answer(Err(error.clone()))),
        }
        false
    }

    /// Returns whether there may be more to do. A step that fails, as on a full disk, is left for the next sweep.
    fn sweep(&mut self) -> bool {
        let is_space_short = !self.database.has_room_for(2 * MAX_VALUE_BYTES as u64);
        if is_space_short {
            self.empty_log();
        }
        self.statements.transaction("BEGIN IMMEDIATE", |statements| sweep::step(statements, is_space_short))
            == Ok(true)
    }

    /// Moves the log's pages into the database, and cuts the log to nothing, unless a read is using it.
    fn empty_log(&mut self) {
        let may_wait = Instant::now() >= self.may_wait_for_readers_at;
        // Setting a timeout cannot fail on an open connection.
        let _ =
            self.statements.connection.busy_timeout(if may_wait { WAIT_FOR_READERS } else { Duration::ZERO });
        let was_blocked = self.statements.first_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
        let _ = self.statements.connection.busy_timeout(BUSY_TIMEOUT);
        if may_wait && was_blocked != Ok(Some(false)) {
            self.may_wait_for_readers_at = Instant::now() + BETWEEN_WAITS;
        }
    }
}

/// An entry changes a page of the table and one of the index, however small it is.
fn bytes_added(query: &Query) -> u64 {
    if query.size == 0 { 0 } else { query.size as u64 + 2 * PAGE_BYTES }
}
