//! What only a worker process that has been broken into would try.

use std::os::unix::net::UnixStream;

use futures_lite::StreamExt;

use super::KvService;
use crate::sched;
use crate::serve::LogFormat;
use crate::serve::log::Log;
use crate::serve::store_channel::{KvCall, StoreChannel, answer_from_parts};
use crate::serve::supervisor::state::StateFolder;
use crate::store::{KvCaller, KvOperation, KvQuotas, KvRead, StoreError};

#[test]
fn a_quarantine_is_answered_only_for_its_own_tenant() {
    let tenants = tempfile::TempDir::new().unwrap();
    let state = StateFolder::for_tenants(None, tenants.path()).unwrap();
    let answers = sched::Config::default().block_on(async move {
        let service = KvService::new(&state, false, false, Log::start(LogFormat::Text, false).unwrap());
        let ends = <[_; 2]>::from(UnixStream::pair().unwrap());
        let [ours, theirs] = ends.map(|end| StoreChannel::new(end.into()).unwrap());
        sched::spawn("supervisor", service.answer_calls(theirs, Some("own".into())));
        for (id, tenant) in (0..).zip(["other", "own"]) {
            let caller = KvCaller { tenant: tenant.into(), owner: None, quotas: KvQuotas::default() };
            let operation = KvOperation::Read(KvRead::Get(vec!["key".into()]));
            ours.send(
                tenant.into(),
                id,
                KvCall { caller, namespace: "space".into(), operation }.into_parts(),
                (),
            );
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
