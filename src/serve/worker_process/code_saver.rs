//! Having tenants save their compiled code, once they have loaded and again as requests warm it up.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};

use super::Server;
use crate::dispatch::Dispatcher;
use crate::sched::{self, Scheduler, within};

const PERIOD: Duration = Duration::from_secs(1);

/// How long to wait for isolates to save, since one may be in a long callback.
const PATIENCE: Duration = Duration::from_secs(1);

/// Each save is followed by a pause this many times as long.
const REST: u32 = 4;

/// While the server is busy the pause is repeated, up to this many times, so that saving takes about 1% of one P.
const MOST_PAUSES: u32 = 25;

pub async fn save_in_background(server: &'static Server) {
    loop {
        sched::sleep(PERIOD).await;
        // The list must not keep an ended isolate's program alive while the others are saved.
        let due: Vec<_> = due(server).map(|dispatcher| Arc::downgrade(&dispatcher)).collect();
        for dispatcher in due {
            let began = Instant::now();
            save(dispatcher.upgrade()).await;
            rest(PERIOD.min(began.elapsed() * REST)).await;
        }
    }
}

/// Pauses until the process has left over half of its Ps' time unused for one whole pause.
async fn rest(pause: Duration) {
    for _ in 0..MOST_PAUSES {
        let began = Instant::now();
        let used_before = process_cpu_time();
        sched::sleep(pause).await;
        if process_cpu_time() - used_before < began.elapsed() * Scheduler::current().procs() as u32 / 2 {
            return;
        }
    }
}

fn process_cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap_or_default()
}

/// Saves all the code that is due, for a process that is about to end.
pub async fn save_all(server: &Server) {
    save(due(server)).await;
}

pub async fn save(dispatchers: impl IntoIterator<Item = Arc<Dispatcher>>) {
    let saves: Vec<_> = dispatchers.into_iter().map(|dispatcher| dispatcher.save_code()).collect();
    let all_saved = async {
        for save in saves {
            let _ = save.await;
        }
    };
    within(PATIENCE, all_saved).await;
}

fn due(server: &Server) -> impl Iterator<Item = Arc<Dispatcher>> + use<> {
    let dispatchers = server.tenants.all().into_iter().flat_map(|tenant| tenant.dispatchers());
    dispatchers.filter(|dispatcher| dispatcher.is_code_due())
}
