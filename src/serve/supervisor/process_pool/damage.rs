//! Handling a thread that was stopped for good. A tenant that keeps causing this gets a strike, and a worker process
//! that cannot go on is replaced. One stopped thread alone calls for neither.

use std::sync::Arc;
use std::time::Instant;

use super::{Strikes, Supervisor, WorkerProcess, retire};
use crate::sched;
use crate::serve::log::{Level, LogSubject};
use crate::serve::protocol::SupervisorMessage;
use crate::serve::supervisor::process::within_beats;
use crate::serve::supervisor::strikes::STOPS_FOR_A_STRIKE;

/// Longer than all the waits of an inspection together. The inspection may itself hang on a stuck lock.
const BEATS_FOR_INSPECTION: u32 = 30;

impl Supervisor {
    /// Returns whether the tenant must leave the worker process.
    pub(super) fn note_stopped_thread(self: &Arc<Self>, process: Arc<WorkerProcess>, name: String) -> bool {
        // A quarantine has no other tenant whose state a replacement would lose.
        if process.quarantined_tenant.is_some() {
            self.strike(&process, &name);
            return true;
        }
        let mut pool = self.pool.lock().unwrap();
        let stops = Strikes::after(pool.stopped_threads.get(&name).copied(), Instant::now());
        pool.stopped_threads.insert(name.clone(), stops);
        drop(pool);
        let message = format!("one of its threads in worker process {} was stopped for good", process.pid);
        self.log.write(Level::Warn, LogSubject::tenant(&name), &message);
        let is_repeated = stops.count >= STOPS_FOR_A_STRIKE;
        if is_repeated {
            self.strike(&process, &name);
        }
        sched::spawn("inspect", self.clone().inspect(process, name));
        is_repeated
    }

    /// Replaces the worker process if it is unfit, and gives the strike to the tenant whose thread was stopped last.
    async fn inspect(self: Arc<Self>, process: Arc<WorkerProcess>, name: String) {
        let is_in_service = || self.pool.lock().unwrap().is_in_service(&process);
        // One inspection at a time, so that many stops at once do not start as many probes.
        let _guard = process.inspecting.lock().await;
        if !is_in_service() {
            return;
        }
        let verdict = process.link.ask::<Option<String>, _>(SupervisorMessage::Inspect);
        let reason = match within_beats(BEATS_FOR_INSPECTION, verdict).await {
            Some(verdict) => verdict.flatten(),
            None => Some("its inspection has hung".into()),
        };
        if let Some(reason) = reason.filter(|_| is_in_service()) {
            self.note(Level::Error, &format!("worker process {} is being replaced: {reason}", process.pid));
            self.strike(&process, &name);
            self.replace(&process).await;
        }
    }

    /// Gives a tenant a strike. Several crashes in one process count as one strike.
    pub(super) fn strike(&self, process: &Arc<WorkerProcess>, name: &str) {
        let mut pool = self.pool.lock().unwrap();
        let earlier = pool.strikes.get(name).copied();
        if earlier.is_some() && pool.remove_quarantine(process).is_none() {
            return;
        }
        let strikes = Strikes::after(earlier, Instant::now());
        pool.strikes.insert(name.into(), strikes);
        drop(pool);
        let message = format!(
            "it has damaged worker process {} (strike {}), and runs in a process of its own",
            process.pid, strikes.count
        );
        self.log.write(Level::Error, LogSubject::tenant(name), &message);
        if process.quarantined_tenant.is_some() {
            retire(process.clone());
        }
    }
}
