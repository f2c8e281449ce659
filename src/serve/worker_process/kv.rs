//! Sends tenants' KV calls to the supervisor, which has the store.

use std::collections::HashMap;
use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_lock::{Semaphore, SemaphoreGuard};
use futures_channel::oneshot;

use crate::program::KvAccess;
use crate::sched::{self, Group, UnstoppableMutex, Wait};
use crate::serve::protocol::Spec;
use crate::serve::store_channel::{
    ABANDON_READ, KvCall, Lane, MessageParts, StoreChannel, answer_from_parts, take_cpu_time,
};
use crate::store::{KvCaller, KvEntry, KvOperation, StoreError, StoreFuture};

/// The supervisor holds a copy of each value until it is written, so only a few large ones are sent at a time. An
/// isolate makes no other write while it has one of this size, which keeps its writes in order: see
/// `js/internal/kv/calls.js`.
const LARGE_VALUE_BYTES: usize = 1 << 20;
const LARGE_VALUES_AT_ONCE: usize = 2;

pub struct KvClient {
    channel: StoreChannel,
    /// The calls that await an answer, by id. `None` once the supervisor has gone.
    waiting: UnstoppableMutex<Option<HashMap<u64, WaitingCall>>>,
    last_id: AtomicU64,
    large_values: Semaphore,
}

struct WaitingCall {
    answer: oneshot::Sender<MessageParts>,
    /// Is charged the store's CPU time.
    group: Arc<Group>,
    /// It is kept here until the answer comes, even if the caller's isolate ends.
    _permit: Option<SemaphoreGuard<'static>>,
}

struct TenantKv {
    client: &'static KvClient,
    caller: KvCaller,
    group: Arc<Group>,
    discards_writes: bool,
}

/// Tells the supervisor if it is dropped before the read has been answered, as when the caller's isolate ends.
struct AwaitedRead {
    client: &'static KvClient,
    lane: Lane,
    id: u64,
}

impl KvClient {
    /// The client lives as long as the process.
    pub fn start(socket: OwnedFd) -> io::Result<&'static Self> {
        let client: &'static Self = Box::leak(Box::new(Self {
            channel: StoreChannel::new(socket)?,
            waiting: UnstoppableMutex::new(Some(HashMap::new())),
            last_id: 0.into(),
            large_values: Semaphore::new(LARGE_VALUES_AT_ONCE),
        }));
        sched::spawn("store channel", client.receive_answers());
        Ok(client)
    }

    /// What one of a tenant's isolates may reach.
    pub fn access_for(
        &'static self,
        spec: &Spec,
        group: Arc<Group>,
        discards_writes: bool,
    ) -> Arc<dyn KvAccess> {
        let owner = spec.kv.owner.as_deref().map(Arc::from);
        let caller = KvCaller { tenant: spec.name.as_str().into(), owner, quotas: spec.kv.quotas, cpu: None };
        Arc::new(TenantKv { client: self, caller, group, discards_writes })
    }

    async fn receive_answers(&self) {
        let deliver = |id, mut parts| {
            if let Some(call) = self.waiting.with(|waiting| waiting.as_mut()?.remove(&id)) {
                call.group.charge(take_cpu_time(&mut parts));
                // Sending fails only if the caller's isolate has ended.
                let _ = call.answer.send(parts);
            }
        };
        self.channel.run(deliver).await;
        let _dropped_unlocked = self.waiting.with(Option::take);
    }

    /// Sends the call at once, before the future is polled.
    fn send(
        &'static self,
        call: KvCall,
        group: Arc<Group>,
        permit: Option<SemaphoreGuard<'static>>,
    ) -> StoreFuture<Vec<KvEntry>> {
        let id = self.last_id.fetch_add(1, Relaxed);
        let (answer, answered) = oneshot::channel();
        if let Some(waiting) = &mut *self.waiting.lock() {
            waiting.insert(id, WaitingCall { answer, group, _permit: permit });
        }
        let lane = call.lane();
        let read = (!lane.is_for_writes).then(|| AwaitedRead { client: self, lane: lane.clone(), id });
        self.channel.send(lane, id, call.into_parts(), ());
        Box::pin(async {
            let _until_answered = read;
            let has_gone = |_| StoreError::Failed("the server's supervisor has gone".into());
            answer_from_parts(sched::waiting(Wait::Message, answered).await.map_err(has_gone)?)
        })
    }
}

impl Drop for AwaitedRead {
    fn drop(&mut self) {
        if self
            .client
            .waiting
            .with(|waiting| waiting.as_ref().is_some_and(|calls| calls.contains_key(&self.id)))
        {
            self.client.channel.send(self.lane.clone(), self.id, ABANDON_READ.into(), ());
        }
    }
}

impl KvAccess for TenantKv {
    fn call(&self, namespace: String, operation: KvOperation) -> StoreFuture<Vec<KvEntry>> {
        if self.discards_writes && matches!(operation, KvOperation::Write(_)) {
            return Box::pin(async { Ok(Vec::new()) });
        }
        let client = self.client;
        let group = self.group.clone();
        let is_large = operation.value_size() > LARGE_VALUE_BYTES;
        let call = KvCall { caller: self.caller.clone(), namespace, operation };
        if !is_large {
            return client.send(call, group, None);
        }
        Box::pin(async move {
            let permit = client.large_values.acquire().await;
            client.send(call, group, Some(permit)).await
        })
    }
}
