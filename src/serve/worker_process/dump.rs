//! The list of this process's tasks, for `/debug/tasks` and for `SIGQUIT`.

use std::io::{self, Write};
use std::time::Duration;

use super::Server;
use crate::engine;
use crate::runtime::{Signals, exit};
use crate::sched::within;

/// The tasks of one tenant, or all tasks. The text is empty for a tenant that is not in memory.
pub async fn tasks(server: &Server, tenant: Option<String>) -> String {
    let Some(name) = tenant else { return engine::dump(None).await };
    let Some(tenant) = server.tenants.get(&name) else { return String::new() };
    engine::dump(Some(&tenant.group)).await
}

/// Waits for `SIGQUIT`, prints every task, and ends the process.
pub async fn on_sigquit(server: &Server, sigquit: Signals) {
    sigquit.next().await;
    let text =
        format!("SIGQUIT: quit, worker process {}\n{}\n", std::process::id(), tasks(server, None).await);
    within(Duration::from_secs(1), server.log.flush()).await;
    let _ = io::stderr().write_all(text.as_bytes());
    exit(engine::DUMPED)
}
