//! Having tenants save their compiled code, once they have loaded and again as requests warm it up.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Server;
use crate::dispatch::Dispatcher;
use crate::sched::{self, within};

const PERIOD: Duration = Duration::from_secs(1);

/// How long to wait for isolates to save, since one may be in a long callback.
const PATIENCE: Duration = Duration::from_secs(1);

/// Each save is followed by a pause this many times as long, so that saving takes little of a busy server.
const REST: u32 = 4;

pub async fn save_in_background(server: &'static Server) {
    loop {
        sched::sleep(PERIOD).await;
        // The list must not keep an ended isolate's program alive while the others are saved.
        let due: Vec<_> = due(server).map(|dispatcher| Arc::downgrade(&dispatcher)).collect();
        for dispatcher in due {
            let began = Instant::now();
            save(dispatcher.upgrade()).await;
            sched::sleep(PERIOD.min(began.elapsed() * REST)).await;
        }
    }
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
