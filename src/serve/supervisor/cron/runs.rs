//! Taking runs to worker processes, so that each starts at most once.
//!
//! A run is offered to the process that has its tenant. That process loads the tenant, and asks for leave to start just
//! before it gives the run to an isolate. It answers the offer when the run is over, or when it is sure that no isolate
//! will start on it. If the process dies first, the run is offered again only if leave was never given.
//!
//! The tenant's next run is offered only after that answer or that death. So runs do not overlap, even if the earlier
//! one is in an old version or in a process that drains.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::TenantRuns;
use crate::sched;
use crate::serve::cron::{OfferAnswer, RunOffer, RunOrigin, RunOutcome, epoch_millis, format_time};
use crate::serve::log::{Level, LogSubject};
use crate::serve::protocol::{Placement, SupervisorMessage};
use crate::serve::supervisor::Supervisor;

/// The pause before a run is offered again doubles from the first of these to the second.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// The least pause after a run could not start, since each try may load the tenant again.
const FAILED_START_PAUSE: Duration = Duration::from_secs(2);

/// How long an occurrence that cannot start is offered again.
const PATIENCE: Duration = Duration::from_secs(15 * 60);

/// How long a run by hand follows a tenant that moves.
const PATIENCE_BY_HAND: Duration = Duration::from_secs(5);

impl Supervisor {
    /// Runs an occurrence as soon as the tenant's earlier runs are over.
    pub(super) fn enqueue_run(self: &Arc<Self>, run: RunOffer) {
        let tenant = run.tenant.clone();
        let mut state = self.cron.lock();
        let runs = state.tenants.entry(tenant.clone()).or_default();
        let replaced = runs.push(run);
        let must_start = runs.take_over();
        drop(state);
        if let Some(replaced) = replaced {
            self.record_outcome(
                &replaced,
                &skipped("an earlier run was still not over when it came round again"),
            );
        }
        if must_start {
            self.start_next_run(&tenant);
        }
    }

    /// Carries out the tenant's waiting runs in turn, in a new G. The caller must have taken the tenant's runs over.
    pub(super) fn start_next_run(self: &Arc<Self>, tenant: &str) {
        let Some(run) = self.cron.lock().tenants.get_mut(tenant).and_then(TenantRuns::next) else { return };
        let supervisor = self.clone();
        sched::spawn("cron run", async move {
            supervisor.carry_out(&run).await;
            supervisor.start_next_run(&run.tenant);
        });
    }

    /// Offers a run until it has started or is given up, and records its outcome. `None` if it is no longer scheduled,
    /// or another instance has it.
    pub(super) async fn carry_out(self: &Arc<Self>, run: &RunOffer) -> Option<RunOutcome> {
        let outcome = self.offer_until_over(run).await;
        self.end_lease(run).await;
        outcome
    }

    async fn offer_until_over(self: &Arc<Self>, run: &RunOffer) -> Option<RunOutcome> {
        let mut first_refused = None;
        let is_by_hand = run.origin == RunOrigin::ByHand;
        let patience = if is_by_hand { PATIENCE_BY_HAND } else { PATIENCE };
        let mut pause = FIRST_PAUSE;
        let outcome = loop {
            if !is_by_hand && !self.cron.lock().timetable.crons(&run.tenant).contains(&run.occurrence.cron) {
                self.record_outcome(run, &skipped("the tenant or the expression has been removed"));
                return None;
            }
            if self.pool.lock().unwrap().is_stopping {
                break skipped("the server is stopping");
            }
            let has_successor = || {
                self.cron
                    .lock()
                    .tenants
                    .get(&run.tenant)
                    .is_some_and(|it| it.has_waiting(&run.occurrence.cron))
            };
            let answer = self.offer(run).await;
            let has_given_up = first_refused.get_or_insert_with(Instant::now).elapsed() > patience;
            match answer {
                OfferAnswer::Over(outcome) => break outcome,
                OfferAnswer::NotScheduled => return None,
                OfferAnswer::CannotStart(outcome) if is_by_hand || has_successor() || has_given_up => {
                    break outcome;
                }
                OfferAnswer::Moved if has_given_up => {
                    break skipped("no worker process took it");
                }
                OfferAnswer::CannotStart(_) => pause = pause.max(FAILED_START_PAUSE),
                OfferAnswer::Moved => {}
            }
            sched::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        };
        self.record_outcome(run, &outcome);
        Some(outcome)
    }

    async fn offer(self: &Arc<Self>, run: &RunOffer) -> OfferAnswer {
        let guard = self.cron.assigning.lock().await;
        let assigned = self.with_catalog(|catalog| self.assign(catalog, &run.tenant, None)).await;
        drop(guard);
        let cannot_start = |outcome, reason| OfferAnswer::CannotStart(RunOutcome::failed(outcome, reason));
        let process = match assigned {
            Ok((process, _)) => process,
            Err(Placement::Broken(reason)) => return cannot_start("startup", reason),
            Err(Placement::NoRoom(reason)) => return cannot_start("overload", reason),
            Err(Placement::BackedOff(_)) => {
                return cannot_start("crash", "it keeps crashing, and is backed off".into());
            }
            Err(Placement::Suspended) => return OfferAnswer::NotScheduled,
            Err(_) => return run.answer_if_missing(),
        };
        self.cron.lock().offers.insert(run.id, None);
        let answer = process.link.ask(SupervisorMessage::RunScheduled(run.clone().into())).await;
        let mut state = self.cron.lock();
        let started = state.offers.remove(&run.id).flatten();
        let answer = answer.unwrap_or_else(|| match started {
            Some(_) => {
                OfferAnswer::Over(RunOutcome::failed("crash", "its worker process ended before the run did"))
            }
            None => OfferAnswer::Moved,
        });
        if let (OfferAnswer::Over(_), Some(started), Some(runs)) =
            (&answer, started, state.tenants.get_mut(&run.tenant))
        {
            let delay = (run.origin != RunOrigin::ByHand).then(|| started - run.occurrence.time);
            runs.count_times(delay, epoch_millis() - started);
        }
        answer
    }

    /// Answers a worker process that asks for leave to start the run with this id.
    pub fn allow_run_to_start(&self, id: u64) -> bool {
        self.cron.lock().offers.get_mut(&id).map(|started| *started = Some(epoch_millis())).is_some()
    }

    fn record_outcome(&self, run: &RunOffer, outcome: &RunOutcome) {
        if let Some(runs) = self.cron.lock().tenants.get_mut(&run.tenant) {
            runs.count(outcome, epoch_millis());
        }
        let Some(error) = &outcome.error else { return };
        let (level, verdict) = match &*outcome.outcome {
            SKIPPED => (Level::Warn, "is skipped"),
            _ => (Level::Error, "has failed"),
        };
        // The worker process has logged the whole error, under the tenant's own limit on logging.
        let error = error.lines().next().unwrap_or_default();
        let error = &error[..error.floor_char_boundary(300)];
        let time = format_time(run.occurrence.time);
        let message = format!("the run of {:?} for {time} {verdict}: {error}", run.occurrence.cron);
        self.log.write(
            level,
            LogSubject { request: Some(run.id), ..LogSubject::tenant(&run.tenant) },
            &message,
        );
    }
}

const SKIPPED: &str = "skipped";

fn skipped(reason: &str) -> RunOutcome {
    RunOutcome::failed(SKIPPED, reason)
}
