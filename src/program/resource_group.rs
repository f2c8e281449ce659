//! A resource group is the isolates that share a budget and a task pool: a whole program, or a worker that has limits
//! of its own, with all that the worker starts.

use std::sync::{Arc, OnceLock};

use super::{Env, TypeMap};
use crate::engine::{Budget, IsolateHandle};

pub struct ResourceGroup {
    pub budget: Option<Arc<Budget>>,
    /// What higher layers keep for the group, such as its task pool. It is released when the leader stops.
    pub state: TypeMap,
    /// The group's first isolate. The others end with the leader, and their tasks' uncaught errors are raised in it.
    pub leader: OnceLock<Arc<IsolateHandle>>,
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
