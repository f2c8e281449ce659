//! `crossbeam-deque`'s interface, in terms that loom can see.
//!
//! The length is read without the lock and with no ordering, as weakly as the real queues read theirs.
//! A locked read would synchronise, and so would hide a missing fence.

use std::collections::VecDeque;
use std::sync::Arc;

use crossbeam_deque::Steal;
use loom::sync::Mutex;
use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub type Injector<T> = ModelQueue<T>;
pub type Worker<T> = ModelQueue<T>;
pub type Stealer<T> = ModelQueue<T>;

pub struct ModelQueue<T>(Arc<(Mutex<VecDeque<T>>, AtomicUsize)>);

impl<T> ModelQueue<T> {
    pub fn new() -> Self {
        Self(Arc::new((Mutex::new(VecDeque::new()), AtomicUsize::new(0))))
    }

    pub fn new_fifo() -> Self {
        Self::new()
    }

    pub fn new_lifo() -> Self {
        unimplemented!("no model uses a stack")
    }

    pub fn stealer(&self) -> Self {
        Self(self.0.clone())
    }

    pub fn len(&self) -> usize {
        self.0.1.load(Relaxed)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn push(&self, item: T) {
        self.change(|items| items.push_back(item));
    }

    pub fn pop(&self) -> Option<T> {
        if self.is_empty() { None } else { self.change(VecDeque::pop_front) }
    }

    pub fn steal(&self) -> Steal<T> {
        self.pop().map_or(Steal::Empty, Steal::Success)
    }

    /// Takes everything, which makes the moment when items are in neither queue as wide as it can be.
    pub fn steal_batch_with_limit_and_pop(&self, own: &Self, _limit: usize) -> Steal<T> {
        let mut batch = self.change(std::mem::take).into_iter();
        let first = batch.next();
        batch.for_each(|item| own.push(item));
        first.map_or(Steal::Empty, Steal::Success)
    }

    fn change<R>(&self, change: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        let mut items = self.0.0.lock().unwrap();
        let result = change(&mut items);
        self.0.1.store(items.len(), Relaxed);
        result
    }
}
