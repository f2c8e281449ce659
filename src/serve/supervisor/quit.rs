//! `SIGQUIT` has each worker process print its tasks, and ends the server at once.

use std::sync::Arc;
use std::time::Duration;

use super::Supervisor;
use crate::engine::DUMPED;
use crate::runtime::Signals;
use crate::sched::within;
use crate::serve::log::Level;

/// How long a worker process may take to print its tasks and exit, and the store to save the usage.
const STEP_TIMEOUT: Duration = Duration::from_secs(5);

impl Supervisor {
    pub(super) async fn quit_on(self: Arc<Self>, sigquit: Signals) {
        sigquit.next().await;
        self.pool.lock().unwrap().is_stopping = true;
        self.note(Level::Warn, "SIGQUIT: printing the tasks of each worker process, and ending");
        // One at a time, so that their lines do not mix.
        for process in self.processes() {
            process.send_sigquit();
            within(STEP_TIMEOUT, process.exit_status()).await;
            process.kill();
        }
        if let Some(saved) = within(STEP_TIMEOUT, self.usage.save(&self.storage)).await {
            self.storage.log_failure(&saved);
        }
        within(STEP_TIMEOUT, self.log.flush()).await;
        std::process::exit(DUMPED);
    }
}
