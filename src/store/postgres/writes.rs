//! KV's writes. A tenant has one statement at the database at a time, which keeps its writes in order and lets tenants
//! take turns. The writes that it makes meanwhile go together in its next statement, and share a commit.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use futures_channel::oneshot;

use super::pool::{DatabasePool, QueryKind};
use crate::sched::{self, Wait};
use crate::store::{KvCaller, KvWrite, StoreError, StoreFuture, StoreResult};

/// A statement takes no more writes once it has this many, or this many bytes.
const BATCH_WRITES: usize = 256;
const BATCH_BYTES: usize = 1 << 20;

pub struct WriteQueues {
    pool: Arc<DatabasePool>,
    /// A tenant has an entry for as long as a G is sending its writes.
    waiting: Mutex<HashMap<Arc<str>, VecDeque<WaitingWrite>>>,
}

struct WaitingWrite {
    caller: KvCaller,
    namespace: String,
    write: KvWrite,
    reply: oneshot::Sender<StoreResult<()>>,
}

impl WriteQueues {
    pub fn new(pool: Arc<DatabasePool>) -> Arc<Self> {
        Arc::new(Self { pool, waiting: Mutex::default() })
    }

    pub fn push(self: &Arc<Self>, caller: KvCaller, namespace: String, write: KvWrite) -> StoreFuture<()> {
        if let Some(Err(refusal)) = write.entry().map(|entry| caller.quotas.check_value(entry)) {
            return Box::pin(async { Err(refusal) });
        }
        let (reply, answer) = oneshot::channel();
        let tenant = caller.tenant.clone();
        let waiting = WaitingWrite { caller, namespace, write, reply };
        match self.waiting.lock().unwrap().entry(tenant.clone()) {
            Entry::Occupied(mut queue) => queue.get_mut().push_back(waiting),
            Entry::Vacant(place) => {
                place.insert([waiting].into());
                sched::spawn("postgres writes", self.clone().send_all(tenant));
            }
        }
        Box::pin(async { sched::waiting(Wait::Io, answer).await.expect("every write is answered") })
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.lock().unwrap().is_empty()
    }

    async fn send_all(self: Arc<Self>, tenant: Arc<str>) {
        while let Some(batch) = self.take_batch(&tenant) {
            let outcomes = match self.send(&batch).await {
                Ok(outcomes) => outcomes,
                Err(error) => vec![Err(error); batch.len()],
            };
            for (write, outcome) in batch.into_iter().zip(outcomes) {
                // Sending fails only if the caller has stopped waiting.
                let _ = write.reply.send(outcome);
            }
        }
    }

    /// Takes writes that have the same owner and quotas. `None`, and the end of the tenant's entry, if none waits.
    fn take_batch(&self, tenant: &Arc<str>) -> Option<Vec<WaitingWrite>> {
        let mut waiting = self.waiting.lock().unwrap();
        let queue = waiting.get_mut(tenant)?;
        let Some(KvCaller { owner, quotas, .. }) = queue.front().map(|first| first.caller.clone()) else {
            waiting.remove(tenant);
            return None;
        };
        let mut bytes = 0;
        let count = queue.iter().take(BATCH_WRITES).take_while(|next| {
            let fits = bytes < BATCH_BYTES && next.caller.owner == owner && next.caller.quotas == quotas;
            bytes += next.write.entry().map_or(0, |entry| entry.size());
            fits
        });
        let count = count.count();
        Some(queue.drain(..count).collect())
    }

    async fn send(&self, batch: &[WaitingWrite]) -> StoreResult<Vec<StoreResult<()>>> {
        let KvCaller { tenant, owner, quotas, .. } = &batch[0].caller;
        let entries = || batch.iter().map(|waiting| waiting.write.entry());
        let namespaces: Vec<_> = batch.iter().map(|waiting| waiting.namespace.as_bytes()).collect();
        let keys: Vec<_> = batch.iter().map(|waiting| waiting.write.key().as_bytes()).collect();
        let values: Vec<_> = entries().map(|entry| Some(&entry?.value[..])).collect();
        let metadata: Vec<_> = entries().map(|entry| Some(entry?.metadata.as_ref()?.as_bytes())).collect();
        let expirations: Vec<_> = entries().map(|entry| entry?.expiration).collect();
        let rows = self
            .pool
            .query(
                QueryKind::Write,
                "SELECT kv_write($1, $2, $3, $4, $5, $6, $7, $8, $9)",
                &[
                    &&**tenant,
                    &owner.as_deref(),
                    &(quotas.keys as i64),
                    &(quotas.size as i64),
                    &namespaces,
                    &keys,
                    &values,
                    &metadata,
                    &expirations,
                ],
            )
            .await?;
        let refusals: Option<Vec<Option<&str>>> = rows[0].get(0);
        let outcome = |refusal| match refusal {
            None => Ok(()),
            Some("kv_keys") => Err(quotas.too_many_keys()),
            Some(_) => Err(quotas.too_many_bytes()),
        };
        Ok(refusals.ok_or_else(|| StoreError::Held(tenant.to_string()))?.into_iter().map(outcome).collect())
    }
}
