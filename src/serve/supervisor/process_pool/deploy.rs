//! Having a tenant loaded on request, for a check, the trial of an upload or the operator's reload.

use std::sync::Arc;

use super::Supervisor;
use crate::serve::protocol::{Deployed, Placement, Spec, SupervisorMessage};
use crate::serve::settings::{CandidateCode, Catalog};

/// How many times a deploy follows a tenant to another worker process.
const ATTEMPTS: usize = 4;

impl Supervisor {
    /// Has the tenant's worker process load the tenant. `None` if there is no such tenant.
    pub async fn deploy(
        self: &Arc<Self>,
        name: &str,
        candidate: Option<&CandidateCode>,
        order: impl Fn(Spec) -> SupervisorMessage,
    ) -> Option<Deployed> {
        let assign = |catalog: &mut Catalog| (self.assign(catalog, name, candidate), catalog.mistake(name));
        for _ in 0..ATTEMPTS {
            let (process, spec) = match self.with_catalog(assign).await {
                (Err(Placement::Broken(reason) | Placement::NoRoom(reason)), _) | (Ok(_), Some(reason)) => {
                    return Some(Err(reason));
                }
                (Err(Placement::BackedOff(wait)), _) => {
                    return Some(Err(format!("it keeps crashing, and is backed off for {wait:.1?} more")));
                }
                (Err(Placement::Suspended), _) => return Some(Err("it is suspended".into())),
                (Err(_), _) => return None,
                (Ok(assigned), None) => assigned,
            };
            match process.link.ask(order(spec)).await {
                Some(Some(outcome)) => return Some(outcome),
                None if self.pool.lock().unwrap().is_active(&process) => break,
                // The worker process was replaced meanwhile, or the tenant removed.
                _ => {}
            }
        }
        Some(Err("the worker process ended while it loaded".into()))
    }
}
