//! The supervisor's side of KV: it has the store, and answers the calls that worker processes send.

pub mod admin;
mod ownership;
pub mod stats;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use async_lock::{Semaphore, SemaphoreGuardArc};

use self::stats::KvCounts;
use super::ServeError;
use super::state::StateFolder;
use crate::sched::{self, Nanos, nanotime};
use crate::serve::log::{Level, Log, LogSubject};
use crate::serve::store_channel::{KvCall, StoreChannel, answer_into_parts};
use crate::store::{
    KvEntry, KvOperation, MAX_VALUE_BYTES, SMALL_READ_BYTES, SqliteStore, Store, StoreError, StoreFuture,
    StoreResult,
};

/// The name under which `isoproc dev` keeps its project's data, so that renaming the project's folder loses nothing. No
/// tenant of a server can have it.
const DEV_TENANT: &str = ".dev";

/// How many large answers may be on their way to one worker process.
const LARGE_ANSWERS_AT_ONCE: usize = 2;

/// An isolate holds back its own calls, but those of an isolate that has ended go on. So a tenant's calls are refused
/// while the unanswered ones hold this many bytes. Each counts for `CALL_BYTES` beside its value.
const MOST_UNANSWERED_BYTES: usize = 512 << 20;
const CALL_BYTES: usize = 4 << 10;

/// How long the log keeps quiet after a failure of the store.
const QUIET: Nanos = 10_000_000_000;

pub struct KvService {
    store: Box<dyn Store>,
    /// The store's folder, for messages.
    folder: PathBuf,
    is_dev: bool,
    log: Log,
    quiet_until: AtomicU64,
    /// Every tenant that has made a call.
    tenants: Mutex<HashMap<Arc<str>, Arc<TenantCalls>>>,
}

struct TenantCalls {
    counts: Mutex<KvCounts>,
    /// It has one permit, so that tenants take turns with large answers.
    large_answer: Arc<Semaphore>,
}

/// The right to hold a large answer, from the tenant's semaphore and from the channel's.
type LargeAnswerPermits = [SemaphoreGuardArc; 2];

impl KvService {
    /// A check gets an empty store of its own, since a tenant's top level may write, and the real store may be in use.
    pub fn new(state: &StateFolder, is_check: bool, is_dev: bool, log: Log) -> Arc<Self> {
        let folder = state.store_path();
        let store = Box::new(if is_check { SqliteStore::in_memory() } else { SqliteStore::new(&folder) });
        Arc::new(Self { store, folder, is_dev, log, quiet_until: 0.into(), tenants: Mutex::default() })
    }

    /// Opens the store if there is one, and fails if it has a newer format. Any other failure may pass, and leaves
    /// the tenants that do not use KV unharmed, so it is only logged.
    pub async fn check_format(&self) -> Result<(), ServeError> {
        match self.store.kv_records().await {
            Err(error @ StoreError::NewerFormat { .. }) => Err(ServeError(format!(
                "cannot use {}: {error}. It is left as it is: run a newer release, or move it away and restore an \
                 older backup",
                self.folder.display()
            ))),
            outcome => {
                self.log_failure(&outcome);
                Ok(())
            }
        }
    }

    /// Leaves the store as one file, with every write in it.
    pub async fn close(&self) {
        self.log_failure(&self.store.close().await);
    }

    /// Answers a worker process's calls for as long as it lives. A quarantine may call only for `quarantined_tenant`.
    pub async fn answer_calls(self: Arc<Self>, channel: StoreChannel, quarantined_tenant: Option<String>) {
        let channel = Arc::new(channel);
        let large_answers = Arc::new(Semaphore::new(LARGE_ANSWERS_AT_ONCE));
        let on_call = |id, parts| {
            let started = KvCall::from_parts(parts).and_then(|call| {
                if quarantined_tenant.as_ref().is_some_and(|tenant| **tenant != *call.caller.tenant) {
                    return Err(StoreError::Failed("this process does not run that tenant".into()));
                }
                Ok((call.caller.tenant.clone(), self.clone().start(call, large_answers.clone())?))
            });
            let channel = channel.clone();
            match started {
                Ok((tenant, finished)) => drop(sched::spawn("kv call", async move {
                    let (answer, permits) = finished.await;
                    channel.send(tenant, id, answer_into_parts(answer), permits);
                })),
                Err(refusal) => channel.send(Arc::default(), id, answer_into_parts(Err(refusal)), ()),
            }
        };
        channel.run(on_call).await;
    }

    /// Gives a call to the store before it returns, which keeps a tenant's writes in order.
    ///
    /// The size of an answer is not known before it is read. So a read is first tried as a small one, and only if it
    /// turns out large does it wait for the permits that bound the memory of large answers.
    fn start(
        self: Arc<Self>,
        KvCall { mut caller, namespace, operation }: KvCall,
        large_answers: Arc<Semaphore>,
    ) -> StoreResult<impl Future<Output = (StoreResult<Vec<KvEntry>>, Option<LargeAnswerPermits>)> + use<>>
    {
        let calls = self.calls_of(&caller.tenant);
        let bytes = CALL_BYTES + operation.value_size();
        calls.counts.lock().unwrap().begin(&operation, bytes, MOST_UNANSWERED_BYTES)?;
        if self.is_dev {
            caller.tenant = DEV_TENANT.into();
            caller.owner = None;
        }
        let (first_try, second_try): (StoreFuture<_>, _) = match operation {
            KvOperation::Write(write) => {
                let written = self.store.kv_write(caller, namespace, write);
                (Box::pin(async { written.await.map(|()| Vec::new()) }), None)
            }
            KvOperation::Read(read) => (
                self.store.kv_read(caller.clone(), namespace.clone(), read.clone(), SMALL_READ_BYTES),
                Some((caller, namespace, read)),
            ),
        };
        Ok(async move {
            let mut answer = first_try.await;
            let mut permits = None;
            if let (Err(StoreError::AnswerTooLarge), Some((caller, namespace, read))) = (&answer, second_try)
            {
                permits = Some([calls.large_answer.acquire_arc().await, large_answers.acquire_arc().await]);
                answer = self.store.kv_read(caller, namespace, read, MAX_VALUE_BYTES).await;
            }
            calls.counts.lock().unwrap().end(bytes, answer.as_ref().err());
            self.log_failure(&answer);
            (answer, permits)
        })
    }

    fn calls_of(&self, tenant: &Arc<str>) -> Arc<TenantCalls> {
        let new = || TenantCalls { counts: Mutex::default(), large_answer: Semaphore::new(1).into() }.into();
        self.tenants.lock().unwrap().entry(tenant.clone()).or_insert_with(new).clone()
    }

    /// Tells the operator if the store itself has failed, as opposed to refusing one call.
    fn log_failure<T>(&self, outcome: &StoreResult<T>) {
        if let Err(error @ (StoreError::Failed(_) | StoreError::NewerFormat { .. })) = outcome
            && nanotime() >= self.quiet_until.load(Relaxed)
        {
            self.quiet_until.store(nanotime() + QUIET, Relaxed);
            let message = format!("KV's store in {} has failed: {error}", self.folder.display());
            self.log.write(Level::Error, LogSubject::default(), &message);
        }
    }
}
