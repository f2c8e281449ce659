//! Where a call comes from, and the limits that end a cycle of calls.
//!
//! A limit on depth alone would let a cycle that calls twice at each step make billions of calls. So a first call and
//! all that it leads to form a *tree*, which has a limit on its size, and which ends when any of its calls meets a
//! limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::ServiceBinding;

#[derive(Serialize, Deserialize)]
pub struct ServiceCall {
    pub binding: Arc<ServiceBinding>,
    /// The method or getter that is called. `None` for `fetch`.
    pub member: Option<String>,
    /// The programs whose calls have led to this one. The last is the caller.
    callers: Vec<Arc<str>>,
    pub tree: Arc<CallTree>,
}

#[derive(Serialize, Deserialize)]
pub struct CallTree {
    /// Names the tree in every process that it reaches.
    pub id: u64,
    calls_left: AtomicU32,
}

/// Why a call is refused.
pub enum CallLimit {
    Depth,
    /// The call's tree is too large, or has ended.
    Tree,
    /// The caller is in a cycle, and has this many calls in flight.
    InFlight(usize),
}

impl ServiceCall {
    pub const MAX_DEPTH: usize = 32;
    pub const MAX_NESTED_CALLS: u32 = 10_000;

    /// Describes a call that `caller` makes while it answers `parent`.
    pub fn new(
        caller: &Arc<str>,
        binding: Arc<ServiceBinding>,
        member: Option<String>,
        parent: Option<&Self>,
    ) -> Result<Self, CallLimit> {
        let Some(parent) = parent else {
            return Ok(Self { binding, member, callers: vec![caller.clone()], tree: CallTree::new() });
        };
        let tree = parent.tree.clone();
        if parent.depth() >= Self::MAX_DEPTH {
            return Err(tree.end(CallLimit::Depth));
        }
        let taken = tree.calls_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        taken.map_err(|_| CallLimit::Tree)?;
        let callers = parent.callers.iter().chain([caller]).cloned().collect();
        Ok(Self { binding, member, callers, tree })
    }

    pub fn caller(&self) -> &str {
        self.callers.last().map_or("", |name| name)
    }

    /// One for a call that no other call has led to.
    pub fn depth(&self) -> usize {
        self.callers.len()
    }

    /// Whether only the callee's code can answer, and not its static files.
    pub fn needs_code(&self) -> bool {
        self.member.is_some() || self.binding.entrypoint.is_some()
    }

    /// Whether the callee has itself led to this call, and so may be waiting for it.
    pub fn is_reentrant(&self) -> bool {
        self.visits_of(&self.binding.service) > 0
    }

    /// How many of the calls that have led here, this one included, `program` has made.
    pub(super) fn visits_of(&self, program: &str) -> usize {
        self.callers.iter().filter(|caller| ***caller == *program).count()
    }
}

impl CallTree {
    fn new() -> Arc<Self> {
        Arc::new(Self { id: fastrand::u64(..), calls_left: ServiceCall::MAX_NESTED_CALLS.into() })
    }

    /// Refuses all further calls of the tree, and passes `cause` on.
    pub fn end<T>(&self, cause: T) -> T {
        self.calls_left.store(0, Relaxed);
        cause
    }

    /// Lets the tree grow by its full size again, unless it has ended.
    pub fn renew(&self) {
        let _ = self
            .calls_left
            .fetch_update(Relaxed, Relaxed, |left| (left > 0).then_some(ServiceCall::MAX_NESTED_CALLS));
    }

    /// Takes account of the calls that `copy`, the same tree in another process, has seen.
    pub fn merge(&self, copy: &Self) {
        self.calls_left.fetch_min(copy.calls_left.load(Relaxed), Relaxed);
    }
}
