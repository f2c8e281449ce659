//! Timers. Each P has its own, so setting one contends with nobody.
//!
//! A busy P fires its timers between turns, an M that runs out of work fires anyone's, sysmon fires
//! those that a long turn holds up, and an idle process sleeps in the netpoller until the first is due.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use crate::sched::g::Wait;
use crate::sched::m::Machine;
use crate::sched::p::P;
use crate::sched::run::park::park;
use crate::sched::scheduler::Sched;
use crate::sched::sys::os::{NEVER, Nanos, nanos, nanotime};
use crate::sched::sys::sync::Lock;

/// Waits for at least `duration`.
pub fn sleep(duration: Duration) -> Sleep {
    sleep_until(nanotime().saturating_add(nanos(duration)))
}

/// Waits until [`nanotime`] reaches `deadline`.
pub fn sleep_until(deadline: Nanos) -> Sleep {
    Sleep { deadline, set: None }
}

/// Awaits `future`, or gives `None` if that takes longer than `limit`.
pub async fn within<T>(limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    let expiry = async {
        sleep(limit).await;
        None
    };
    futures_lite::future::or(async { Some(future.await) }, expiry).await
}

/// A timer. Only a G may poll it. Dropping the timer cancels it.
#[must_use]
pub struct Sleep {
    deadline: Nanos,
    set: Option<(Arc<P>, TimerKey)>,
}

impl Sleep {
    /// The reading of [`nanotime`] at which the timer is due.
    pub fn deadline(&self) -> Nanos {
        self.deadline
    }

    fn cancel(&mut self) {
        if let Some((p, key)) = self.set.take() {
            p.timers.remove(key);
        }
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<()> {
        if nanotime() >= self.deadline {
            self.cancel();
            return Poll::Ready(());
        }
        if !self.set.as_ref().is_some_and(|(p, key)| p.timers.will_wake(*key, cx.waker())) {
            self.cancel();
            let lent = Machine::current().and_then(|machine| machine.lent.borrow().clone());
            let p = lent.expect("a timer must be polled by a G");
            let key = p.timers.insert(self.deadline, cx.waker().clone());
            self.set = Some((p, key));
        }
        park(Wait::Timer)
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        self.cancel();
    }
}

impl Sched {
    /// Takes the due timers of this P, and of the retired Ps that it looks after.
    #[inline]
    pub fn due_timers_of(&self, own: &P, now: Nanos) -> Vec<Waker> {
        let mut wakers = Vec::new();
        for id in (own.id..self.allp.len()).step_by(self.idle.nprocs()) {
            self.allp.get(id).timers.take_due(now, &mut wakers);
        }
        wakers
    }

    /// Takes the due timers of every P.
    pub fn due_timers(&self, now: Nanos) -> Vec<Waker> {
        let mut wakers = Vec::new();
        self.allp.iter().for_each(|p| p.timers.take_due(now, &mut wakers));
        wakers
    }

    pub fn next_timer(&self) -> Nanos {
        self.allp.iter().map(|p| p.timers.next()).min().unwrap_or(NEVER)
    }
}

/// A deadline, and a serial number that keeps equal ones in order.
type TimerKey = (Nanos, u64);

pub struct ProcessorTimers {
    queue: Lock<TimerQueue>,
    /// The earliest deadline. Written under the lock.
    next: std::sync::atomic::AtomicU64,
}

#[derive(Default)]
struct TimerQueue {
    wakers: BTreeMap<TimerKey, Waker>,
    serial: u64,
}

impl Default for ProcessorTimers {
    fn default() -> Self {
        Self { queue: Lock::default(), next: NEVER.into() }
    }
}

impl ProcessorTimers {
    #[inline]
    fn next(&self) -> Nanos {
        self.next.load(std::sync::atomic::Ordering::Acquire)
    }

    #[inline]
    fn take_due(&self, now: Nanos, due: &mut Vec<Waker>) {
        if self.next() <= now {
            self.update(|queue| {
                due.extend(queue.wakers.extract_if(..=(now, u64::MAX), |_, _| true).map(|(_, waker)| waker))
            });
        }
    }

    pub fn insert(&self, deadline: Nanos, waker: Waker) -> TimerKey {
        self.update(|queue| {
            queue.serial += 1;
            queue.wakers.insert((deadline, queue.serial), waker);
            (deadline, queue.serial)
        })
    }

    fn remove(&self, key: TimerKey) -> Option<Waker> {
        self.update(|queue| queue.wakers.remove(&key))
    }

    fn will_wake(&self, key: TimerKey, waker: &Waker) -> bool {
        self.queue.lock().wakers.get(&key).is_some_and(|set| set.will_wake(waker))
    }

    fn update<T>(&self, change: impl FnOnce(&mut TimerQueue) -> T) -> T {
        let mut queue = self.queue.lock();
        let result = change(&mut queue);
        let next = queue.wakers.first_key_value().map_or(NEVER, |((deadline, _), _)| *deadline);
        self.next.store(next, std::sync::atomic::Ordering::Release);
        result
    }
}
