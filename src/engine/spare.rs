//! A spare isolate, for programs that start one after another.
//!
//! Most of starting an isolate is V8 reading the snapshot, which depends only on the [`Mould`]. So when two
//! start close together, another P makes a third ahead of need. An isolate with a budget is never a spare,
//! since its allocator belongs to that budget from the start.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_channel::oneshot;

use super::boot::Mould;
use super::handle::Handle;
use super::isolate::Isolate;
use crate::sched::{self, Group, Nanos, Scheduler, Spawn, nanos, nanotime};

/// How close together two starts must be, and how long a spare waits for the next.
const PATIENCE: Duration = Duration::from_secs(1);

static SHELF: Mutex<Shelf> = Mutex::new(Shelf { last_start: 0, is_kept: false, spare: None });

struct Shelf {
    last_start: Nanos,
    /// A [`Keeper`] exists.
    is_kept: bool,
    /// With the means to tell the keeper that it has gone.
    spare: Option<(Mould, Isolate, oneshot::Sender<()>)>,
}

/// The spare, if there is one from this mould. Either way, this may order the next.
pub fn take(mould: Mould, handle: &Arc<Handle>) -> Option<Isolate> {
    let (mut shelf, now) = (SHELF.lock().unwrap(), nanotime());
    let spare = shelf.spare.take_if(|(made_from, ..)| *made_from == mould);
    let is_in_demand = now < std::mem::replace(&mut shelf.last_start, now) + nanos(PATIENCE);
    let needs_keeper = is_in_demand && !shelf.is_kept && Scheduler::current().procs() > 1;
    shelf.is_kept |= needs_keeper;
    drop(shelf);
    if needs_keeper {
        // It serves every program, and so is charged to none.
        Spawn::new("spare isolate").group(Group::new(NonZeroU32::MIN)).spawn(Keeper.restock(mould));
    }
    let (_, mut isolate, _taken) = spare?;
    isolate.route.redirect(handle);
    Some(isolate)
}

/// The right to fill the shelf. It leaves that empty, also when its scheduler stops.
struct Keeper;

impl Keeper {
    /// Makes one spare after another, until nobody comes for one.
    async fn restock(self, mould: Mould) {
        while let Ok(room) = sched::reserve(mould.limits.cost()) {
            let nobody = Arc::new(Handle::detached());
            let (spare, (taken, is_taken)) = (mould.cast(&nobody), oneshot::channel());
            drop(room);
            SHELF.lock().unwrap().spare = Some((mould, spare, taken));
            if sched::within(PATIENCE, is_taken).await.is_none() {
                break;
            }
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let mut shelf = SHELF.lock().unwrap();
        shelf.is_kept = false;
        let _dropped_unlocked = shelf.spare.take();
        drop(shelf);
    }
}
