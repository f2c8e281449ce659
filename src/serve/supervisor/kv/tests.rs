//! What a worker process does only if it is stalled, or has been broken into.

use std::os::unix::net::UnixStream;

use futures_lite::StreamExt;

use super::KvService;
use crate::sched;
use crate::serve::LogFormat;
use crate::serve::log::Log;
use crate::serve::store_channel::{ABANDON_READ, KvCall, StoreChannel, answer_from_parts};
use crate::serve::supervisor::state::StateFolder;
use crate::serve::supervisor::storage::Storage;
use crate::serve::supervisor::usage::UsageLedger;
use crate::store::{KvCaller, KvEntry, KvOperation, KvQuotas, KvRead, KvWrite, StoreError};

fn service_in(state: &StateFolder) -> std::sync::Arc<KvService> {
    let log = Log::start(LogFormat::Text, false).unwrap();
    KvService::new(Storage::open(state, None, log.clone()), UsageLedger::new(false), false, log)
}

#[test]
fn a_quarantine_is_answered_only_for_its_own_tenant() {
    let tenants = tempfile::TempDir::new().unwrap();
    let state = StateFolder::for_tenants(None, tenants.path()).unwrap();
    let answers = sched::Config::default().block_on(async move {
        let service = service_in(&state);
        let ends = <[_; 2]>::from(UnixStream::pair().unwrap());
        let [ours, theirs] = ends.map(|end| StoreChannel::new(end.into()).unwrap());
        sched::spawn("supervisor", service.answer_calls(theirs, Some("own".into())));
        for (id, tenant) in (0..).zip(["other", "own"]) {
            let caller =
                KvCaller { tenant: tenant.into(), owner: None, quotas: KvQuotas::default(), cpu: None };
            let operation = KvOperation::Read(KvRead::Get(vec!["key".into()]));
            let call = KvCall { caller, namespace: "space".into(), operation };
            ours.send(call.lane(), id, call.into_parts(), ());
        }
        let (arrivals, arrived) = futures_channel::mpsc::unbounded();
        sched::spawn("quarantine", async move {
            ours.run(|id, parts| arrivals.unbounded_send((id, answer_from_parts(parts))).unwrap()).await;
        });
        arrived.take(2).collect::<Vec<_>>().await
    });
    let refusal = StoreError::Failed("this process does not run that tenant".into());
    assert_eq!(answers.unwrap(), [(0, Err(refusal)), (1, Ok(Vec::new()))]);
}

#[test]
fn reads_wait_while_their_answers_are_not_taken_and_end_when_they_are_abandoned() {
    const READS: u64 = 500;
    let tenants = tempfile::TempDir::new().unwrap();
    let state = StateFolder::for_tenants(None, tenants.path()).unwrap();
    let values_read = sched::Config::default().block_on(async move {
        let service = service_in(&state);
        let caller = KvCaller { tenant: "a".into(), owner: None, quotas: KvQuotas::default(), cpu: None };
        let entry = KvEntry { key: "key".into(), value: vec![7; 100_000], ..KvEntry::default() };
        service.store.kv_write(caller.clone(), "space".into(), KvWrite::Put(entry)).await.unwrap();

        // The channels are joined by hand, so that calls can pass while answers do not.
        let (ours, mut calls) = UnixStream::pair().unwrap();
        let (theirs, mut answers) = UnixStream::pair().unwrap();
        let [ours, theirs] = [ours, theirs].map(|end| StoreChannel::new(end.into()).unwrap());
        let ours = std::sync::Arc::new(ours);
        let (mut from, mut to) = (calls.try_clone().unwrap(), answers.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        sched::spawn("supervisor", service.clone().answer_calls(theirs, None));
        let (arrivals, arrived) = futures_channel::mpsc::unbounded();
        let worker = ours.clone();
        sched::spawn("worker", async move {
            worker.run(|_, parts| arrivals.unbounded_send(answer_from_parts(parts)).unwrap()).await;
        });
        let get = || {
            let operation = KvOperation::Read(KvRead::Get(vec!["key".into()]));
            KvCall { caller: caller.clone(), namespace: "space".into(), operation }
        };
        (0..READS).for_each(|id| ours.send(get().lane(), id, get().into_parts(), ()));
        sched::sleep(std::time::Duration::from_millis(300)).await;
        (0..READS).for_each(|id| ours.send(get().lane(), id, ABANDON_READ.into(), ()));
        while service.calls_of(&caller.tenant).counts.lock().unwrap().unanswered_bytes > 0 {
            sched::sleep(std::time::Duration::from_millis(5)).await;
        }
        std::thread::spawn(move || std::io::copy(&mut answers, &mut calls));
        arrived.take(READS as usize).filter(|answer| !answer.as_ref().unwrap().is_empty()).count().await
    });
    // The socket's buffer holds a few, beside the 64 that have permits.
    assert!(values_read.unwrap() < 100);
}
