//! The loop that every M runs.

use std::sync::Arc;
use std::task::Waker;

use super::fair::ordered::OrderedEntry;
use super::g::Runnable;
use super::m::Machine;
use super::observe::observer::Stop;
use super::p::{Processor, increment};
use super::sys::os::{Nanos, nanotime};

impl Machine {
    /// Runs one G after another. Returns when this M retires or the scheduler stops.
    pub fn schedule(&self, mut held: Option<Processor>) {
        let sched = &self.sched;
        // The end of one turn is the start of the next, so a busy M reads the clock once a turn.
        let mut ended = None;
        while !sched.idle.is_stopping() {
            let Some(processor) = held.take() else {
                ended = None;
                if self.is_locked() {
                    let Some((processor, runnable)) = self.stoplockedm() else { return };
                    held = self.execute(processor, runnable, &mut nanotime());
                } else {
                    let Some(processor) = self.await_processor() else { return };
                    held = Some(processor);
                }
                continue;
            };
            let mut now = ended.take().unwrap_or_else(nanotime);
            let (processor, found) = self.findrunnable(processor, &mut now);
            match found {
                None => sched.pidleput(processor),
                Some(OrderedEntry::Parked(g)) => {
                    self.stop_spinning();
                    held = g.resume(processor).err();
                }
                Some(OrderedEntry::Ready(runnable)) if !self.may_run(runnable.metadata()) => {
                    self.stop_spinning();
                    self.pass_on(processor, runnable);
                }
                Some(OrderedEntry::Ready(runnable)) => {
                    self.stop_spinning();
                    held = self.execute(processor, runnable, &mut now);
                    ended = Some(now);
                }
            }
        }
    }

    /// Runs one turn, and returns the P that this M has at its end, if any.
    fn execute(&self, processor: Processor, runnable: Runnable, now: &mut Nanos) -> Option<Processor> {
        let Some(runnable) = self.sched.admit(runnable) else { return Some(processor) };
        runnable.metadata().note_m(self.m.id);
        self.curg.replace(Some(Arc::clone(runnable.metadata())));
        self.lend(processor, *now);
        runnable.run();

        *now = nanotime();
        let g = self.curg.take().expect("set before the turn");
        let processor = self.reclaim(&g, *now, Stop::Ended);
        g.note_turn_ended(*now);
        if !self.is_locked() {
            self.sched.untie(&self.m);
        }
        self.gfput(g);
        processor
    }

    /// Finds the next thing for this P to do. Updates `now` if the search was long.
    fn findrunnable(&self, mut processor: Processor, now: &mut Nanos) -> (Processor, Option<OrderedEntry>) {
        let sched = &self.sched;
        while !sched.is_surplus(&processor.p) && !sched.idle.is_stopping() {
            let wakers = sched.due_timers_of(&processor.p, *now);
            processor = self.wake_on(processor, wakers);

            // A P that always has work of its own must not starve the shared queues or the network.
            if sched.is_time_to_look_around(&processor.p) {
                processor = self.wake_on(processor, sched.netpoll.poll_now(*now));
                if let Some(entry) = sched.take_overdue(&processor, *now) {
                    return found(processor, entry);
                }
            }
            if let Some(entry) = self.take_light(&mut processor, *now) {
                let Some(entry) = self.unless_sorted(&processor, entry, *now) else { continue };
                return found(processor, entry);
            }
            if let Some(entry) = sched.ordered.pop_urgent(processor.p.id, *now, &sched.knobs) {
                return found(processor, entry);
            }

            let mut wakers = sched.due_timers(*now);
            wakers.append(&mut sched.netpoll.poll_now(*now));
            if !wakers.is_empty() {
                processor = self.wake_on(processor, wakers);
                continue;
            }

            // A G that waits on another P comes before the hogs in the ordered queue. While there are hogs to run,
            // one pass over the other Ps is enough.
            let stolen =
                if sched.ordered.is_empty() { self.spin(&processor) } else { self.steal_once(&processor) };
            *now = nanotime();
            if let Some(runnable) = stolen {
                self.share_surplus(&processor);
                let Some(entry) = self.unless_sorted(&processor, OrderedEntry::Ready(runnable), *now) else {
                    continue;
                };
                return found(processor, entry);
            }
            if let Some(entry) = sched.take_heavy(&processor, *now) {
                self.share_surplus(&processor);
                return found(processor, entry);
            }
            if !self.nap() {
                break;
            }
            *now = nanotime();
        }
        (processor, None)
    }

    /// Takes a G from the P's own queue, or else from the global one.
    #[inline]
    fn take_light(&self, processor: &mut Processor, now: Nanos) -> Option<OrderedEntry> {
        if let Some(runnable) = processor.pop(now, self.sched.knobs.slice) {
            return Some(OrderedEntry::Ready(runnable));
        }
        let entry = self.sched.take_global(processor, now)?;
        self.share_surplus(processor);
        Some(entry)
    }

    /// Gives back a G that was taken from a run queue, or moves it to the ordered queue and wakes another P for it.
    #[inline]
    fn unless_sorted(&self, processor: &Processor, entry: OrderedEntry, now: Nanos) -> Option<OrderedEntry> {
        let unsorted = self.sched.unless_sorted(&processor.p, entry, now);
        if unsorted.is_none() {
            self.sched.wakep();
        }
        unsorted
    }

    /// Runs wakers so that the Gs they wake queue on this P.
    #[inline]
    pub fn wake_on(&self, processor: Processor, wakers: Vec<Waker>) -> Processor {
        if wakers.is_empty() {
            return processor;
        }
        self.waking_on.replace(Some(processor));
        wakers.into_iter().for_each(Waker::wake);
        let processor = self.waking_on.take().expect("only this function takes it");
        // This M will run one of the woken Gs itself, so another P is needed only for a second.
        if processor.p.queued() > 1 {
            self.sched.wakep();
        }
        processor
    }

    /// Wakes another P after a batch of Gs has moved to this P's queue. They were in no queue for a moment, in which
    /// another M may have found nothing and gone to sleep.
    fn share_surplus(&self, processor: &Processor) {
        if !processor.queue.is_empty() {
            self.sched.wakep();
        }
    }
}

fn found(processor: Processor, entry: OrderedEntry) -> (Processor, Option<OrderedEntry>) {
    increment(&processor.p.ticks);
    (processor, Some(entry))
}
