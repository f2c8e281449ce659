//! Runs that the operator or a developer asks for.

use std::sync::Arc;
use std::time::Duration;

use hyper::StatusCode;
use serde_json::{Value, json};

use crate::dispatch::Occurrence;
use crate::sched::{self, within};
use crate::serve::cron::{ManualRun, ManualRunAnswer, RunOffer, RunOrigin};
use crate::serve::supervisor::Supervisor;

/// How long the admin listener waits for a run's outcome. Proxies often give up after a minute.
const ADMIN_WAIT: Duration = Duration::from_secs(55);

/// Answers `POST /tenants/NAME/scheduled`.
pub async fn admin_reply(supervisor: &Arc<Supervisor>, tenant: &str, query: &str) -> (StatusCode, Value) {
    let request = match ManualRun::from_query(tenant, query) {
        Ok(request) => request,
        Err(error) => return (StatusCode::BAD_REQUEST, json!({ "error": error })),
    };
    let run = supervisor.prepare_manual_run(request).await;
    let Occurrence { cron, time } = &run.occurrence;
    let mut body =
        json!({ "tenant": tenant, "id": format!("{:016x}", run.id), "cron": cron, "scheduledTime": time });
    match within(ADMIN_WAIT, supervisor.run_now(run)).await {
        None => {
            body["outcome"] = "running".into();
            (StatusCode::ACCEPTED, body)
        }
        Some(ManualRunAnswer::Over(outcome)) => {
            let status = if outcome.is_ok() { StatusCode::OK } else { StatusCode::INTERNAL_SERVER_ERROR };
            body["outcome"] = outcome.outcome.into();
            body["noRetry"] = outcome.no_retry.into();
            body["error"] = outcome.error.into();
            (status, body)
        }
        Some(ManualRunAnswer::Busy) => (StatusCode::CONFLICT, json!({ "error": ManualRunAnswer::BUSY })),
        Some(ManualRunAnswer::NoTenant) => {
            (StatusCode::NOT_FOUND, json!({ "error": "there is no such tenant" }))
        }
    }
}

impl Supervisor {
    /// Carries out a run for the worker process of `isoproc dev`.
    pub async fn run_for_developer(self: Arc<Self>, request: ManualRun) -> ManualRunAnswer {
        if !self.is_dev {
            return ManualRunAnswer::NoTenant;
        }
        self.run_now(self.prepare_manual_run(request).await).await
    }

    async fn prepare_manual_run(self: &Arc<Self>, ManualRun { tenant, cron, time }: ManualRun) -> RunOffer {
        let cron = match cron {
            Some(cron) => cron,
            None => self.first_cron(&tenant).await.unwrap_or_default(),
        };
        RunOffer {
            id: fastrand::u64(..),
            tenant,
            occurrence: Occurrence { cron, time },
            origin: RunOrigin::ByHand,
        }
    }

    /// The run goes on if the caller stops waiting.
    async fn run_now(self: &Arc<Self>, run: RunOffer) -> ManualRunAnswer {
        if !self.cron.lock().tenants.entry(run.tenant.clone()).or_default().take_over() {
            return ManualRunAnswer::Busy;
        }
        let supervisor = self.clone();
        let outcome = sched::spawn("run by hand", async move {
            let outcome = supervisor.carry_out(&run).await;
            supervisor.start_next_run(&run.tenant);
            outcome
        });
        outcome.await.map_or(ManualRunAnswer::NoTenant, ManualRunAnswer::Over)
    }
}
