//! Calling tenants' `scheduled` handlers on time.
//!
//! The supervisor keeps the schedules, since it outlives versions and worker processes and knows of quarantines. At the
//! start of each minute `discovery.rs` brings the [`Timetable`] up to date, and that says which occurrences are due.
//! Each joins its tenant's [`TenantRuns`], from which one G at a time takes them to a worker process: `runs.rs`.

mod by_hand;
mod claims;
mod discovery;
mod metrics;
mod runs;
mod tenant_runs;
mod timetable;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub use self::by_hand::admin_reply;
use self::discovery::KnownFolders;
pub use self::metrics::encode_metrics;
pub use self::tenant_runs::CronStats;
use self::tenant_runs::TenantRuns;
use self::timetable::{MINUTE, Timetable};
use super::Supervisor;
use crate::sched;
use crate::serve::cron::{RunOrigin, epoch_millis};
use crate::serve::log::Level;

/// The longest sleep. The system clock may be set meanwhile, which does not move a timer.
const CLOCK_PERIOD: Duration = Duration::from_secs(1);

/// Within a minute, schedules are looked for again after this many times as long as the last look took, and at most
/// every `CLOCK_PERIOD`. Those looks only keep the log and the statistics fresh.
const DISCOVERY_REST: u32 = 200;

/// How long the start of a minute waits for schedules that are being read. Tenants decide how long that takes. The first
/// look has longer, since no schedule is known without it.
const DISCOVERY_WAIT: Duration = Duration::from_secs(1);
const FIRST_DISCOVERY_WAIT: Duration = Duration::from_secs(30);

/// A tenant keeps its schedule for this long after it has gone, since a deploy may remove its folder for a moment.
const MISSING_GRACE: Duration = Duration::from_secs(5);

pub struct CronScheduler {
    state: Mutex<CronState>,
    /// Held while a run's worker process is chosen, so that a request which needs the catalog waits behind one run and
    /// not behind thousands.
    assigning: async_lock::Mutex<()>,
}

struct CronState {
    timetable: Timetable,
    /// The tenants that have a schedule, or have had a run.
    tenants: BTreeMap<String, TenantRuns>,
    /// Since when each tenant that has a schedule has been missing.
    missing: HashMap<String, Instant>,
    /// The offers that worker processes have not answered, by id, with the time at which each was allowed to start.
    offers: HashMap<u64, Option<i64>>,
    /// The runs that may have a lease in a fleet's database.
    leases: HashSet<u64>,
}

impl Default for CronScheduler {
    fn default() -> Self {
        let timetable = Timetable::new(epoch_millis());
        let state = CronState {
            timetable,
            tenants: BTreeMap::new(),
            missing: HashMap::new(),
            offers: HashMap::new(),
            leases: HashSet::new(),
        };
        Self { state: Mutex::new(state), assigning: ().into() }
    }
}

impl CronScheduler {
    pub fn stats(&self) -> BTreeMap<String, CronStats> {
        let state = self.lock();
        let stats =
            |(name, runs): (&String, &TenantRuns)| (name.clone(), runs.stats(state.timetable.crons(name)));
        // A run by hand makes an entry for any name, even that of no tenant.
        let stats = state.tenants.iter().map(stats);
        stats.filter(|(_, stats)| !stats.crons.is_empty() || !stats.runs.is_empty()).collect()
    }

    fn lock(&self) -> MutexGuard<'_, CronState> {
        self.state.lock().unwrap()
    }
}

impl CronState {
    /// Replaces a tenant's schedule. A tenant that has one is listed in the statistics before its first run.
    fn set_schedule(&mut self, tenant: &str, origin: RunOrigin, crons: &[String]) {
        self.missing.remove(tenant);
        self.timetable.set(tenant, origin, crons);
        if !crons.is_empty() {
            self.tenants.entry(tenant.into()).or_default();
        }
    }

    /// Notes that a tenant is not there. Returns true once its schedule has been removed.
    fn note_missing(&mut self, tenant: &str) -> bool {
        let is_gone = self.timetable.crons(tenant).is_empty()
            || self.missing.entry(tenant.into()).or_insert_with(Instant::now).elapsed() >= MISSING_GRACE;
        if is_gone {
            self.set_schedule(tenant, RunOrigin::Settings, &[]);
        }
        is_gone
    }
}

impl Supervisor {
    /// Starts the runs that are due, until the server stops.
    pub(super) async fn run_schedules(self: Arc<Self>) {
        if let Some(fleet) = &self.storage.fleet {
            sched::spawn("cron leases", self.clone().renew_leases(fleet.clone()));
        }
        let folders = Arc::new(async_lock::Mutex::new(KnownFolders::default()));
        let mut discover_at = Instant::now();
        let mut discovery_wait = FIRST_DISCOVERY_WAIT;
        while !self.pool.lock().unwrap().is_stopping {
            let now = epoch_millis();
            let minutes_passed = self.cron.lock().timetable.minutes_passed(now);
            // The lock is held by an earlier look that has not finished.
            if (minutes_passed != 0 || Instant::now() >= discover_at)
                && let Some(mut folders) = folders.try_lock_arc()
            {
                let began = Instant::now();
                let supervisor = self.clone();
                let look = sched::spawn("find schedules", async move {
                    supervisor.discover_schedules(&mut folders).await
                });
                sched::within(std::mem::replace(&mut discovery_wait, DISCOVERY_WAIT), look).await;
                discover_at = Instant::now() + began.elapsed() * DISCOVERY_REST;
            }
            if minutes_passed > 1 {
                let message = format!(
                    "the clock has moved on by {minutes_passed} minutes: each cron expression runs at most once for them"
                );
                self.note(Level::Warn, &message);
            }
            if minutes_passed < 0 {
                let message =
                    "the clock has gone back: cron is silent in the minutes that it has been through already";
                self.note(Level::Warn, message);
            }
            let due = self.cron.lock().timetable.claim_due(now);
            due.into_iter().for_each(|run| self.enqueue_run(run));
            let to_next_minute = Duration::from_millis((MINUTE - epoch_millis() % MINUTE) as u64);
            sched::sleep(to_next_minute.min(CLOCK_PERIOD)).await;
        }
    }
}
