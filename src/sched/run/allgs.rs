//! Every G that has not finished, for dumps and for shutdown. The list is sharded, so that spawning Ms do not contend.

use std::ptr::NonNull;
use std::sync::Arc;

use crossbeam_utils::CachePadded;
use slab::Slab;

use crate::sched::g::G;
use crate::sched::sys::sync::Lock;

const SHARDS: usize = if cfg!(loom) { 2 } else { 64 };

pub struct AllGs([CachePadded<Lock<Slab<Metadata>>>; SHARDS]);

/// A pointer to the G in a task's metadata. The task drops its future, and with it the [`Listed`], before its metadata.
#[derive(Clone, Copy)]
struct Metadata(NonNull<Arc<G>>);

// SAFETY: the pointer is used only as a shared reference to an `Arc<G>`, which is `Sync`.
unsafe impl Send for Metadata {}
// SAFETY: sharing the pointer only allows shared references to an `Arc<G>`, which is `Sync`.
unsafe impl Sync for Metadata {}

/// A G's entry in [`AllGs`]. Dropping it takes the G off the list, and lets go of the M that it is locked to.
pub struct Listed {
    g: Metadata,
    shard: u32,
    key: u32,
}

impl AllGs {
    pub fn new() -> Box<Self> {
        Box::new(Self(std::array::from_fn(|_| CachePadded::default())))
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|shard| shard.lock().len()).sum()
    }

    pub fn to_vec(&self) -> Vec<Arc<G>> {
        let mut all = Vec::new();
        for shard in &self.0 {
            // SAFETY: the pointer must be valid. It is listed only while its task lives, and unlisting needs this lock.
            all.extend(shard.lock().iter().map(|(_, g)| unsafe { g.0.as_ref() }.clone()));
        }
        all
    }
}

impl Listed {
    /// `m` is the number of the spawning M.
    ///
    /// # Safety
    /// `g` must be a task's metadata, and the result must go into that task's future.
    #[inline]
    pub unsafe fn new(g: &Arc<G>, m: u64) -> Self {
        let shard = m as usize % SHARDS;
        let metadata = Metadata(g.into());
        let key = g.sched.allgs.0[shard].lock().insert(metadata);
        Self { g: metadata, shard: shard as u32, key: key as u32 }
    }

    #[inline]
    pub fn g(&self) -> &G {
        // SAFETY: the pointer must be valid. `self` lives in the task's future, which the task's metadata outlives.
        unsafe { self.g.0.as_ref() }
    }
}

impl Drop for Listed {
    #[inline]
    fn drop(&mut self) {
        self.g().lockedm.release();
        self.g().sched.allgs.0[self.shard as usize].lock().remove(self.key as usize);
    }
}
