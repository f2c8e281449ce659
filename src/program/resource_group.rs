//! The isolates that share a budget and a pool of task hosts: a program, or a worker that has limits of
//! its own, with all that it starts.

use std::sync::{Arc, OnceLock};

use super::{Env, TypeMap};
use crate::engine::{Budget, Handle};

pub struct ResourceGroup {
    pub budget: Option<Arc<Budget>>,
    /// What higher layers keep for the group, such as its task pool. It is released when the leader stops.
    pub state: TypeMap,
    /// Its first isolate, with which the others end, and where their tasks' uncaught errors are raised.
    pub leader: OnceLock<Arc<Handle>>,
    /// The leader's `process.env`.
    pub env: OnceLock<Env>,
}

impl ResourceGroup {
    pub fn new(budget: Option<Arc<Budget>>) -> Arc<Self> {
        Arc::new(Self { budget, state: TypeMap::default(), leader: OnceLock::new(), env: OnceLock::new() })
    }

    pub fn is_ending(&self) -> bool {
        self.leader.get().is_some_and(|leader| leader.exit().is_some())
    }
}
