//! An instance's connections, and what it does while the database cannot be reached.
//!
//! Each kind of query has connections of its own, so that a large answer or a commit delays no small read. Once a
//! connection cannot be opened there is an *outage*: a query that has no open connection fails at once, while one G
//! tries to connect.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio_postgres::Row;

use super::connection::{Parameters, PostgresConnection, QueryFailure};
use super::url::PostgresUrl;
use crate::sched;
use crate::store::{StoreError, StoreResult};

const RECONNECT_PERIOD: Duration = Duration::from_millis(250);

/// Tenants see the texts of errors, so those name no host or user.
const UNREACHABLE: &str = "the database cannot be reached";
const LOST: &str = "the connection to the database was lost, so a change may or may not have been made";

#[derive(Clone, Copy)]
pub enum QueryKind {
    /// KV's small answers, and tenants' records.
    SmallRead,
    /// KV's writes, changes of records, and cron's claims.
    Write,
    /// Large values, uploaded files, tailed events and reports.
    Bulk,
    /// What no tenant may delay: watching for changes, and renewing leases.
    Control,
}

/// How many connections each kind of query may have, in the order of [`QueryKind`].
const CONNECTIONS: [usize; 4] = [2, 4, 2, 1];

/// What the operator should be told.
pub enum DatabaseEvent {
    /// There was no store in the database, so an empty one has been made.
    Created,
    Unreachable(String),
    Reachable,
}

pub struct DatabasePool {
    url: PostgresUrl,
    slots: [Vec<DatabaseSlot>; 4],
    /// Why no connection could be opened, during an outage.
    outage: Mutex<Option<StoreError>>,
    on_event: Box<dyn Fn(DatabaseEvent) + Send + Sync>,
}

#[derive(Default)]
struct DatabaseSlot {
    /// It is locked while a connection is opened.
    connection: async_lock::Mutex<Option<Arc<PostgresConnection>>>,
    queries: AtomicUsize,
}

/// Counts a query among those of a slot.
struct QueryInSlot<'a>(&'a DatabaseSlot);

impl DatabasePool {
    pub fn new(url: PostgresUrl, on_event: Box<dyn Fn(DatabaseEvent) + Send + Sync>) -> Arc<Self> {
        let slots =
            CONNECTIONS.map(|count| std::iter::repeat_with(DatabaseSlot::default).take(count).collect());
        Arc::new(Self { url, slots, outage: Mutex::default(), on_event })
    }

    /// Runs one statement, on the connection of its kind that has the fewest.
    pub async fn query(
        self: &Arc<Self>,
        kind: QueryKind,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> StoreResult<Vec<Row>> {
        // A server that has too many clients refuses new connections, while those that are open still work.
        let is_outage = self.outage.lock().unwrap().is_some();
        let rank = |slot: &&DatabaseSlot| (is_outage && !slot.is_open(), slot.queries.load(Relaxed));
        let slot = self.slots[kind as usize].iter().min_by_key(rank).expect("each kind has slots");
        slot.queries.fetch_add(1, Relaxed);
        let _counted = QueryInSlot(slot);
        let connection = self.connection_in(slot).await?;
        let patience = Duration::from_secs(if let QueryKind::Bulk = kind { 60 } else { 10 });
        match connection.query(sql, parameters, patience).await {
            Ok(rows) => Ok(rows),
            Err(QueryFailure::Refused(reason)) => {
                Err(StoreError::Failed(format!("the database has refused the query: {reason}")))
            }
            Err(QueryFailure::Lost) => Err(StoreError::Failed(LOST.into())),
        }
    }

    async fn connection_in(self: &Arc<Self>, slot: &DatabaseSlot) -> StoreResult<Arc<PostgresConnection>> {
        let mut held = slot.connection.lock().await;
        if let Some(connection) = held.as_ref().filter(|connection| !connection.client.is_closed()) {
            return Ok(connection.clone());
        }
        self.check_for_outage()?;
        match self.connect().await {
            Ok(connection) => Ok(held.insert(connection.into()).clone()),
            Err(cause) => {
                let error = for_tenants(&cause);
                if self.note_outage(cause) {
                    sched::spawn("postgres reconnect", self.clone().reconnect());
                }
                Err(error)
            }
        }
    }

    /// A connection outside the pool. The error's text is for the operator alone.
    pub async fn connect(&self) -> StoreResult<PostgresConnection> {
        let connection = PostgresConnection::open(&self.url).await?;
        let upgraded = sched::within(Duration::from_secs(60), connection.upgrade()).await;
        if upgraded.ok_or_else(|| StoreError::Failed("it does not answer".into()))?? {
            (self.on_event)(DatabaseEvent::Created);
        }
        Ok(connection)
    }

    fn check_for_outage(&self) -> StoreResult<()> {
        self.outage.lock().unwrap().as_ref().map_or(Ok(()), |cause| Err(for_tenants(cause)))
    }

    /// Returns whether the outage is new.
    fn note_outage(&self, cause: StoreError) -> bool {
        let earlier = self.outage.lock().unwrap().replace(cause.clone());
        if earlier.as_ref() != Some(&cause) {
            (self.on_event)(DatabaseEvent::Unreachable(cause.to_string()));
        }
        earlier.is_none()
    }

    async fn reconnect(self: Arc<Self>) {
        loop {
            sched::sleep(RECONNECT_PERIOD).await;
            match self.connect().await {
                Ok(_) => break,
                Err(cause) => self.note_outage(cause),
            };
        }
        *self.outage.lock().unwrap() = None;
        (self.on_event)(DatabaseEvent::Reachable);
    }
}

impl DatabaseSlot {
    fn is_open(&self) -> bool {
        self.connection.try_lock().is_some_and(|held| held.as_ref().is_some_and(|it| !it.client.is_closed()))
    }
}

fn for_tenants(cause: &StoreError) -> StoreError {
    match cause {
        StoreError::NewerFormat { .. } => cause.clone(),
        _ => StoreError::Failed(UNREACHABLE.into()),
    }
}

impl Drop for QueryInSlot<'_> {
    fn drop(&mut self) {
        self.0.queries.fetch_sub(1, Relaxed);
    }
}
