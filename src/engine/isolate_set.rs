//! Isolates that can be stopped together, from any thread.

use std::sync::{Arc, Weak};

use super::handle::{Exit, IsolateHandle};
use crate::sched::UnstoppableMutex;

#[derive(Default)]
pub struct IsolateSet(UnstoppableMutex<SetMembers>);

#[derive(Default)]
struct SetMembers {
    /// In the order in which the isolates started.
    handles: Vec<Weak<IsolateHandle>>,
    exit: Option<Exit>,
}

impl IsolateSet {
    /// Adds an isolate. If the set has been [stopped](Self::stop), the isolate is stopped at once.
    pub fn register(&self, handle: &Arc<IsolateHandle>) {
        let exit = self.0.with(|members| {
            if members.handles.len() == members.handles.capacity() {
                members.handles.retain(|handle| handle.strong_count() > 0);
            }
            members.handles.push(Arc::downgrade(handle));
            members.exit.clone()
        });
        if let Some(exit) = exit {
            handle.stop(exit);
        }
    }

    /// Stops every isolate. The first to have started stops first, so that it does not see the others end.
    pub fn stop(&self, exit: Exit) {
        let exit = self.0.with(|members| members.exit.get_or_insert(exit).clone());
        for handle in self.handles() {
            handle.stop(exit.clone());
        }
    }

    pub fn handles(&self) -> Vec<Arc<IsolateHandle>> {
        self.0.with(|members| members.handles.iter().filter_map(Weak::upgrade).collect())
    }
}
