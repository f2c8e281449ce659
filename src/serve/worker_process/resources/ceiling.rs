//! This process's part of the memory ceiling, which covers all worker processes together.

use std::sync::atomic::Ordering::Relaxed;

use super::ResourceManager;
use crate::engine::budget::{set_overrun_ceiling, usage};
use crate::serve::protocol::OTHER_PROCESSES_PART;
use crate::serve::worker_process::Server;

/// The percentage of the ceiling up to which calls may overrun their budget. It is below where eviction begins, so that
/// letting a call finish evicts no other tenant.
const OVERRUN_UP_TO: u64 = 80;

impl ResourceManager {
    /// The ceiling on all worker processes together.
    pub fn server_ceiling(&self, server: &Server) -> u64 {
        server.shared.read().unwrap().server.memory.unwrap_or(self.default_ceiling)
    }

    /// The ceiling on this process. If the others hold more than their part, the supervisor deals with them.
    pub(super) fn ceiling(&self, server: &Server) -> u64 {
        let whole = self.server_ceiling(server);
        whole - self.memory_elsewhere.load(Relaxed).min(whole / OTHER_PROCESSES_PART)
    }

    pub fn set_memory_elsewhere(&self, server: &Server, bytes: u64) {
        self.memory_elsewhere.store(bytes, Relaxed);
        self.limit_overruns(server);
        // The next pass of `reclaim.rs` sets the thresholds anew.
        usage::alert();
    }

    /// Tells the engine how much room there is for calls that are over their budget. Call it when the ceiling changes.
    pub fn limit_overruns(&self, server: &Server) {
        let for_all = self.server_ceiling(server) / 100 * OVERRUN_UP_TO;
        set_overrun_ceiling(for_all.saturating_sub(self.memory_elsewhere.load(Relaxed)) as usize);
    }
}
