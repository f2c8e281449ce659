//! A spare isolate, for programs that start one after another.
//!
//! Most of starting an isolate is V8 reading the snapshot, which depends only on the [`IsolateParams`]. So when two
//! isolates start close together, another P makes a third ahead of need. An isolate with a budget is never a spare,
//! since its allocator belongs to that budget from the start.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures_channel::oneshot;

use super::boot::IsolateParams;
use super::handle::IsolateHandle;
use super::v8_internals::isolate::MovableIsolate;
use crate::sched::{self, Group, Nanos, Scheduler, Spawn, UnstoppableMutex, nanos, nanotime};

/// How close together two starts must be, and how long a spare waits for the next.
const DEMAND_WINDOW: Duration = Duration::from_secs(1);

static SLOT: UnstoppableMutex<SpareSlot> =
    UnstoppableMutex::new(SpareSlot { last_start: 0, has_refiller: false, spare: None });

struct SpareSlot {
    last_start: Nanos,
    /// A [`Refiller`] exists.
    has_refiller: bool,
    /// The spare, what it was made from, and a sender whose drop tells the refiller that the spare has been taken.
    spare: Option<(IsolateParams, MovableIsolate, oneshot::Sender<()>)>,
}

/// Takes the spare, if it was made from these parameters. Either way, this may start a G that makes the next spare.
pub fn take(params: IsolateParams, handle: &Arc<IsolateHandle>) -> Option<MovableIsolate> {
    let (spare, needs_refiller) = SLOT.with(|slot| {
        let now = nanotime();
        let spare = slot.spare.take_if(|(made_from, ..)| *made_from == params);
        let is_in_demand = now < slot.last_start + nanos(DEMAND_WINDOW);
        slot.last_start = now;
        let needs_refiller = is_in_demand && !slot.has_refiller && Scheduler::current().procs() > 1;
        slot.has_refiller |= needs_refiller;
        (spare, needs_refiller)
    });
    if needs_refiller {
        // The refiller serves every program, and so is charged to none.
        Spawn::new("spare isolate").group(Group::new(NonZeroU32::MIN)).spawn(Refiller.refill(params));
    }
    let (_, mut isolate, _taken) = spare?;
    isolate.route.redirect(handle);
    Some(isolate)
}

/// The right to fill the slot. Dropping the refiller empties the slot, which also happens when its scheduler stops.
struct Refiller;

impl Refiller {
    /// Makes one spare after another, until a spare is not taken in time.
    async fn refill(self, params: IsolateParams) {
        while let Ok(room) = sched::reserve(params.limits.cost()) {
            let detached = Arc::new(IsolateHandle::detached());
            let spare = params.create(&detached);
            let (taken, is_taken) = oneshot::channel();
            drop(room);
            SLOT.with(|slot| slot.spare = Some((params, spare, taken)));
            if sched::within(DEMAND_WINDOW, is_taken).await.is_none() {
                break;
            }
        }
    }
}

impl Drop for Refiller {
    fn drop(&mut self) {
        let _dropped_unlocked = SLOT.with(|slot| {
            slot.has_refiller = false;
            slot.spare.take()
        });
    }
}
