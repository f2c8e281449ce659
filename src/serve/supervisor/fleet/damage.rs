//! What follows when a tenant costs a worker a thread: a strike if it keeps doing so, and a new process if the
//! old one cannot go on. One stopped thread alone calls for neither.

use std::sync::Arc;
use std::time::Instant;

use super::{Strikes, Supervisor, Worker, dismiss};
use crate::sched;
use crate::serve::log::{Level, Subject};
use crate::serve::protocol::Order;
use crate::serve::supervisor::process::within_beats;
use crate::serve::supervisor::strikes::STOPS_FOR_A_STRIKE;

/// More than the worker's own waits add up to. The inspection may itself be caught by a stuck lock.
const BEATS_FOR_INSPECTION: u32 = 30;

impl Supervisor {
    /// Returns whether the tenant must leave the worker.
    pub(super) fn note_stopped_thread(self: &Arc<Self>, worker: Arc<Worker>, name: String) -> bool {
        // A quarantine has no other tenant whose state a replacement would lose.
        if worker.only.is_some() {
            self.strike(&worker, &name);
            return true;
        }
        let mut fleet = self.fleet.lock().unwrap();
        let stops = Strikes::after(fleet.stopped_threads.get(&name).copied(), Instant::now());
        fleet.stopped_threads.insert(name.clone(), stops);
        drop(fleet);
        let message = format!("one of its threads in worker process {} was stopped for good", worker.pid);
        self.log.write(Level::Warn, Subject::tenant(&name), &message);
        let is_repeated = stops.count >= STOPS_FOR_A_STRIKE;
        if is_repeated {
            self.strike(&worker, &name);
        }
        sched::spawn("inspect", self.clone().inspect(worker, name));
        is_repeated
    }

    /// Replaces the worker if it is unfit, and gives the strike to the tenant whose thread was stopped last.
    async fn inspect(self: Arc<Self>, worker: Arc<Worker>, name: String) {
        let is_in_service = || self.fleet.lock().unwrap().is_in_service(&worker);
        // One inspection at a time, so that many stops at once do not start as many probes.
        let _alone = worker.inspecting.lock().await;
        if !is_in_service() {
            return;
        }
        let verdict = worker.link.ask::<Option<String>, _>(Order::Inspect);
        let reason = match within_beats(BEATS_FOR_INSPECTION, verdict).await {
            Some(verdict) => verdict.flatten(),
            None => Some("its inspection has hung".into()),
        };
        if let Some(reason) = reason.filter(|_| is_in_service()) {
            self.note(Level::Error, &format!("worker process {} is being replaced: {reason}", worker.pid));
            self.strike(&worker, &name);
            self.replace(&worker).await;
        }
    }

    /// Several crashes in one process are one strike.
    pub(super) fn strike(&self, worker: &Arc<Worker>, name: &str) {
        let mut fleet = self.fleet.lock().unwrap();
        let earlier = fleet.strikes.get(name).copied();
        if earlier.is_some() && fleet.remove_quarantine(worker).is_none() {
            return;
        }
        let strikes = Strikes::after(earlier, Instant::now());
        fleet.strikes.insert(name.into(), strikes);
        drop(fleet);
        let message = format!(
            "it has damaged worker process {} (strike {}), and runs in a process of its own",
            worker.pid, strikes.count
        );
        self.log.write(Level::Error, Subject::tenant(name), &message);
        if worker.only.is_some() {
            dismiss(worker.clone());
        }
    }
}
