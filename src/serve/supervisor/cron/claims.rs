//! Giving each occurrence to one instance of a fleet.
//!
//! Every instance offers every occurrence to its own worker process, which asks for the claim once it has room for the
//! run, and before it loads the tenant. So the instances that have room take the work. A claim is never given up: if
//! its instance dies, the occurrence is lost, and not repeated.

use std::sync::Arc;

use crate::sched;
use crate::serve::cron::{OfferAnswer, RunOffer, RunOrigin, RunOutcome};
use crate::serve::supervisor::Supervisor;
use crate::store::{PostgresStore, RUN_LEASE, RunClaim};

impl Supervisor {
    /// Answers a worker process that wants to load a tenant for a run. `None` lets it go on.
    pub async fn claim_run(self: Arc<Self>, run: RunOffer) -> Option<OfferAnswer> {
        let fleet = self.storage.fleet.as_ref()?;
        {
            let mut state = self.cron.lock();
            if !state.offers.contains_key(&run.id) {
                return Some(OfferAnswer::Moved);
            }
            // The claim may be made even if its answer is lost, so the lease is ended in any case.
            state.leases.insert(run.id);
        }
        let time = (run.origin != RunOrigin::ByHand).then_some(run.occurrence.time);
        let cannot_start =
            |outcome, reason| Some(OfferAnswer::CannotStart(RunOutcome::failed(outcome, reason)));
        match fleet.claim_run(&run.tenant, &run.occurrence.cron, time, run.id).await {
            Ok(RunClaim::Granted) => None,
            Ok(RunClaim::Taken) => {
                self.cron.lock().leases.remove(&run.id);
                Some(OfferAnswer::NotScheduled)
            }
            Ok(RunClaim::Busy) => {
                cannot_start("skipped", "an earlier run was still not over on another instance".into())
            }
            Err(error) => cannot_start("store", format!("it could not be claimed: {error}")),
        }
    }

    /// Lets other instances start the tenant's next run. If the database cannot be told, the lease runs out.
    pub(super) async fn end_lease(&self, run: &RunOffer) {
        let had_lease = self.cron.lock().leases.remove(&run.id);
        if let Some(fleet) = self.storage.fleet.as_ref().filter(|_| had_lease) {
            self.storage.log_failure(&fleet.finish_run(&run.tenant, run.id).await);
        }
    }

    /// This goes on while the server stops, since runs do.
    pub(super) async fn renew_leases(self: Arc<Self>, fleet: Arc<PostgresStore>) {
        loop {
            sched::sleep(RUN_LEASE / 6).await;
            let runs: Vec<_> = self.cron.lock().leases.iter().copied().collect();
            if !runs.is_empty() {
                self.storage.log_failure(&fleet.renew_runs(&runs).await);
            }
        }
    }
}
