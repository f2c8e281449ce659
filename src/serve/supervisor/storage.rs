//! The server's store: choosing it, opening it, and telling the operator of its failures.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::ServeError;
use super::state::StateFolder;
use crate::sched::{Nanos, nanotime};
use crate::serve::log::{Level, Log, LogSubject};
use crate::store::{DatabaseEvent, PostgresStore, PostgresUrl, SqliteStore, Store, StoreError, StoreResult};

/// How long the log keeps quiet after a failure of the store.
const QUIET: Nanos = 10_000_000_000;

pub struct Storage {
    pub store: Arc<dyn Store>,
    /// The same store, if it is one that the instances of a fleet share.
    pub fleet: Option<Arc<PostgresStore>>,
    /// Tells this run of the server from all others.
    pub server_id: i64,
    /// Where the store is, for messages.
    place: String,
    log: Log,
    quiet_until: AtomicU64,
}

impl Storage {
    /// The database at `url`, or else the SQLite store in the state folder.
    pub fn open(state: &StateFolder, url: Option<PostgresUrl>, log: Log) -> Arc<Self> {
        let folder = state.store_path();
        let store_log = log.clone();
        let note = move |level, message: &str| store_log.write(level, LogSubject::default(), message);
        let Some(url) = url else {
            let place = folder.display().to_string();
            let message = format!(
                "there was no store in {place}, so an empty one has been made. If tenants had data, check --state"
            );
            let store = SqliteStore::new(&folder, move || note(Level::Warn, &message));
            return Self::of(Arc::new(store), None, place, log);
        };
        if SqliteStore::new(&folder, || {}).exists() {
            let message = format!(
                "the data in {} is not used, since `store` is set. --move-store moves it to PostgreSQL",
                folder.display()
            );
            note(Level::Warn, &message);
        }
        let store = Arc::new(PostgresStore::new(url, move |event| match event {
            DatabaseEvent::Created => {
                note(Level::Warn, "there was no store in the database, so an empty one has been made")
            }
            DatabaseEvent::Unreachable(reason) => {
                note(Level::Error, &format!("cannot connect to the database, and will keep trying: {reason}"))
            }
            DatabaseEvent::Reachable => note(Level::Info, "the database can be reached again"),
        }));
        Self::of(store.clone(), Some(store), "PostgreSQL".into(), log)
    }

    /// An empty store for a check, since a tenant's top level may write, and the real store may be in use.
    pub fn in_memory(log: Log) -> Arc<Self> {
        Self::of(Arc::new(SqliteStore::in_memory()), None, "memory".into(), log)
    }

    fn of(store: Arc<dyn Store>, fleet: Option<Arc<PostgresStore>>, place: String, log: Log) -> Arc<Self> {
        Arc::new(Self { store, fleet, server_id: fastrand::i64(..), place, log, quiet_until: 0.into() })
    }

    /// Opens the store if there is one, and fails if it has a newer format. Any other failure may pass, and leaves
    /// the tenants that do not need the store unharmed, so it is only logged.
    pub async fn check_format(&self) -> Result<(), ServeError> {
        match self.store.revision().await {
            Err(error @ StoreError::NewerFormat { .. }) => Err(ServeError(format!(
                "cannot use {}: {error}. It is left as it is: run a newer release, or move it away and restore an \
                 older backup",
                self.place
            ))),
            outcome => {
                self.log_failure(&outcome);
                Ok(())
            }
        }
    }

    /// Finishes the writes that wait. That leaves a SQLite store as one file.
    pub async fn close(&self) {
        self.log_failure(&self.store.close().await);
    }

    /// Tells the operator if the store itself has failed, as opposed to refusing one call.
    pub fn log_failure<T>(&self, outcome: &StoreResult<T>) {
        if let Err(error @ (StoreError::Failed(_) | StoreError::NewerFormat { .. })) = outcome
            && nanotime() >= self.quiet_until.load(Relaxed)
        {
            self.quiet_until.store(nanotime() + QUIET, Relaxed);
            let message = format!("the store in {} has failed: {error}", self.place);
            self.log.write(Level::Error, LogSubject::default(), &message);
        }
    }
}
