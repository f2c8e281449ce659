//! A map from a type to its one value, which the isolates of a program share. Values are added and never removed,
//! so a lookup takes no lock.

use std::any::Any;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, fence};

use super::Program;

/// A value that a higher layer keeps in a [`TypeMap`]. It is the shared counterpart of a realm's state.
pub trait SharedState: Any + Send + Sync {
    /// Lets go of resources, because the first isolate of the program or resource group has stopped.
    /// It may be called more than once.
    fn release(&self) {}

    /// Called for the values in `Program::state` when every isolate of `program` is idle and waits only for the others.
    fn on_quiet(&self, _program: &Program) {}
}

#[derive(Default)]
pub struct TypeMap {
    first: OnceLock<Box<TypeMapNode>>,
    is_released: AtomicBool,
}

struct TypeMapNode {
    value: Box<dyn SharedState>,
    next: OnceLock<Box<TypeMapNode>>,
}

impl TypeMap {
    pub fn find<T: SharedState>(&self) -> Option<&T> {
        self.values().find_map(|value| (value as &dyn Any).downcast_ref())
    }

    pub fn get_or_default<T: SharedState + Default>(&self) -> &T {
        self.get_or_init(T::default)
    }

    /// Returns the value of type `T`, made by `create` if there is none. `create` must not add to this map.
    pub fn get_or_init<T: SharedState>(&self, create: impl FnOnce() -> T) -> &T {
        let mut create = Some(create);
        let mut link = &self.first;
        loop {
            let node = link.get_or_init(|| {
                let create = create.take().expect("the search ends at the node that it adds");
                Box::new(TypeMapNode { value: Box::new(create()), next: OnceLock::new() })
            });
            if let Some(value) = (&*node.value as &dyn Any).downcast_ref::<T>() {
                let is_new = create.is_none();
                if is_new {
                    // Pairs with the fence in `release`: either `release` sees the value, or this sees the flag.
                    fence(SeqCst);
                    if self.is_released.load(SeqCst) {
                        value.release();
                    }
                }
                return value;
            }
            link = &node.next;
        }
    }

    /// Releases every value, including those that are added later.
    pub(super) fn release(&self) {
        self.is_released.store(true, SeqCst);
        fence(SeqCst);
        self.values().for_each(SharedState::release);
    }

    pub(super) fn on_quiet(&self, program: &Program) {
        self.values().for_each(|value| value.on_quiet(program));
    }

    fn values(&self) -> impl Iterator<Item = &dyn SharedState> {
        std::iter::successors(self.first.get(), |node| node.next.get()).map(|node| &*node.value)
    }
}
