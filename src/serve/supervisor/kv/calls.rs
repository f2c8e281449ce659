//! Answering one worker process's calls, in bounded memory.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use futures_channel::oneshot;
use futures_lite::future::or;

use super::{DEV_TENANT, KvService};
use crate::sched;
use crate::serve::store_channel::{ABANDON_READ, KvCall, Lane, StoreChannel, answer_into_parts};
use crate::serve::supervisor::permits::{FairPermit, FairPermits};
use crate::store::{
    KvCaller, KvEntry, KvOperation, KvRead, MAX_VALUE_BYTES, SMALL_READ_BYTES, StoreError, StoreResult,
    TenantUsage,
};

/// How many answers may be being read for one worker process, or on their way to it.
const SMALL_ANSWERS_AT_ONCE: usize = 64;
const LARGE_ANSWERS_AT_ONCE: usize = 2;

/// An isolate holds back its own calls, but the writes of an isolate that has ended go on. So a tenant's calls are
/// refused while the unanswered ones hold this many bytes. Each counts for `CALL_BYTES` beside its keys and value.
const MOST_UNANSWERED_BYTES: usize = 512 << 20;
const CALL_BYTES: usize = 4 << 10;

/// The outcome of a call, and the permit under which it may be held until it has been sent.
type Answer = (StoreResult<Vec<KvEntry>>, Option<FairPermit>);

/// The calls of one worker process.
struct ProcessCalls {
    service: Arc<KvService>,
    channel: StoreChannel,
    small_answers: Arc<FairPermits>,
    large_answers: Arc<FairPermits>,
    /// The unanswered reads, by id. Dropping a sender abandons its read.
    reads: Mutex<HashMap<u64, oneshot::Sender<()>>>,
}

impl KvService {
    /// Answers a worker process's calls for as long as it lives. A quarantine may call only for `quarantined_tenant`.
    pub async fn answer_calls(self: Arc<Self>, channel: StoreChannel, quarantined_tenant: Option<String>) {
        let process = Arc::new(ProcessCalls {
            service: self,
            channel,
            small_answers: FairPermits::new(SMALL_ANSWERS_AT_ONCE),
            large_answers: FairPermits::new(LARGE_ANSWERS_AT_ONCE),
            reads: Mutex::default(),
        });
        let on_message = |id, parts| {
            if parts == ABANDON_READ {
                let _dropped_unlocked = process.reads.lock().unwrap().remove(&id);
                return;
            }
            let started = KvCall::from_parts(parts).and_then(|call| {
                if quarantined_tenant.as_ref().is_some_and(|tenant| **tenant != *call.caller.tenant) {
                    return Err(StoreError::Failed("this process does not run that tenant".into()));
                }
                process.start(id, call)
            });
            if let Err(refusal) = started {
                process.channel.send(Lane::default(), id, answer_into_parts(Err(refusal), 0), ());
            }
        };
        process.channel.run(on_message).await;
        let _dropped_unlocked = std::mem::take(&mut *process.reads.lock().unwrap());
    }
}

impl ProcessCalls {
    /// Gives a write to the store before it returns, which keeps a tenant's writes in order.
    fn start(self: &Arc<Self>, id: u64, call: KvCall) -> StoreResult<()> {
        let lane = call.lane();
        let KvCall { mut caller, namespace, operation } = call;
        if caller.owner.is_none() && self.service.unwritten_holds.lock().unwrap().contains(&*caller.tenant) {
            return Err(StoreError::Held(caller.tenant.to_string()));
        }
        let calls = self.service.calls_of(&caller.tenant);
        let bytes = CALL_BYTES + operation.size();
        calls.counts.lock().unwrap().begin(&operation, bytes, MOST_UNANSWERED_BYTES)?;
        let is_write = i64::from(matches!(operation, KvOperation::Write(_)));
        let usage = TenantUsage { kv_reads: 1 - is_write, kv_writes: is_write, ..TenantUsage::default() };
        self.service.usage.add(&caller.tenant, usage);
        caller.cpu = Some(calls.uncharged_cpu.clone());
        if self.service.is_dev {
            caller.tenant = DEV_TENANT.into();
            caller.owner = None;
        }
        let process = self.clone();
        let finish = move |(answer, permit): Answer| {
            calls.counts.lock().unwrap().end(bytes, answer.as_ref().err());
            process.service.storage.log_failure(&answer);
            process.channel.send(
                lane,
                id,
                answer_into_parts(answer, calls.uncharged_cpu.swap(0, Relaxed)),
                permit,
            );
            process.service.free_memory_soon();
        };
        match operation {
            KvOperation::Write(write) => {
                let written = self.service.store.kv_write(caller, namespace, write);
                sched::spawn("kv write", async { finish((written.await.map(|()| Vec::new()), None)) });
            }
            KvOperation::Read(read) => {
                let (awaited, abandoned) = oneshot::channel();
                let _dropped_unlocked = self.reads.lock().unwrap().insert(id, awaited);
                let process = self.clone();
                sched::spawn("kv read", async move {
                    let give_up = async {
                        let _cancelled = abandoned.await;
                        (Ok(Vec::new()), None)
                    };
                    let answer = or(give_up, process.read(caller, namespace, read)).await;
                    process.reads.lock().unwrap().remove(&id);
                    finish(answer);
                });
            }
        }
        Ok(())
    }

    /// The size of an answer is not known before it is read. So a read is first tried as a small one, and only if it
    /// turns out large does it wait for one of the few permits for those.
    async fn read(&self, caller: KvCaller, namespace: String, read: KvRead) -> Answer {
        let store = &self.service.store;
        let permit = self.small_answers.acquire(&caller.tenant).await;
        let answer = store.kv_read(caller.clone(), namespace.clone(), read.clone(), SMALL_READ_BYTES).await;
        if answer != Err(StoreError::AnswerTooLarge) {
            return (answer, Some(permit));
        }
        drop(permit);
        let permit = self.large_answers.acquire(&caller.tenant).await;
        (store.kv_read(caller, namespace, read, MAX_VALUE_BYTES).await, Some(permit))
    }
}
