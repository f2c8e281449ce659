//! Starting a G, and waiting for one.

use std::borrow::Cow;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use async_task::{ScheduleInfo, Task, WithInfo};

use super::fair::group::Group;
use super::fair::meter::Meter;
use super::fair::policy::Hints;
use super::g::{G, GState, GStatus, Interrupt, Runnable, Wait};
use super::m::Machine;
use super::run::allgs::Listed;
use super::run::gfree::TaskMetadata;
use super::run::park::park;
use super::run::queues::Reason;
use super::run::ready::ready;
use super::scheduler::{Sched, Scheduler};

/// Starts a G in the calling G's group. Dumps show its name.
pub fn spawn<T: Send + 'static>(
    name: &'static str,
    future: impl Future<Output = T> + Send + 'static,
) -> JoinHandle<T> {
    Spawn::with(None, name.into()).spawn(future)
}

/// The calling G's group.
///
/// # Panics
/// Outside a G.
pub fn current_group() -> Arc<Group> {
    Machine::in_turn().expect("this must be called from a G").1.group.clone()
}

/// A G with more settings than [`spawn`] takes.
#[must_use]
pub struct Spawn {
    /// `None` stands for the calling M's scheduler, which saves cloning an `Arc`.
    scheduler: Option<Scheduler>,
    name: Cow<'static, str>,
    group: Option<Arc<Group>>,
    meter: Option<Arc<Meter>>,
    interrupt: Option<Interrupt>,
    essential: bool,
    hints: Hints,
}

impl Spawn {
    /// A G on the calling G's scheduler.
    #[inline]
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        Self::on(Scheduler::current(), name)
    }

    /// A G on the given scheduler. This works from any thread.
    #[inline]
    pub fn on(scheduler: Scheduler, name: impl Into<Cow<'static, str>>) -> Self {
        Self::with(Some(scheduler), name.into())
    }

    #[inline]
    fn with(scheduler: Option<Scheduler>, name: Cow<'static, str>) -> Self {
        Self {
            scheduler,
            name,
            group: None,
            meter: None,
            interrupt: None,
            essential: false,
            hints: Hints::default(),
        }
    }

    /// Charges the G to this group instead of its spawner's. The G then does not inherit its spawner's meter either.
    pub fn group(self, group: Arc<Group>) -> Self {
        Self { group: Some(group), ..self }
    }

    /// Counts the G's time on this meter instead of its spawner's.
    pub fn meter(self, meter: Arc<Meter>) -> Self {
        Self { meter: Some(meter), ..self }
    }

    /// Tells a [`Policy`](super::Policy) about the G.
    pub fn hints(self, hints: Hints) -> Self {
        Self { hints, ..self }
    }

    /// Gives the scheduler a way to make the G's code call [`checkpoint`](super::checkpoint) soon.
    /// It is called from other threads, also when the turn it was meant for is over, and must not block.
    pub fn interrupt(self, interrupt: impl Fn() + Send + Sync + 'static) -> Self {
        Self { interrupt: Some(Box::new(interrupt)), ..self }
    }

    /// Lets the G run at the ceiling of Ms, where other interruptible Gs wait. Few Gs may be essential.
    pub fn essential(self) -> Self {
        Self { essential: true, ..self }
    }

    /// Queues the G.
    pub fn spawn<T: Send + 'static>(self, future: impl Future<Output = T> + Send + 'static) -> JoinHandle<T> {
        let (runnable, handle) = self.prepare(future);
        runnable.schedule();
        handle
    }

    #[inline]
    pub(super) fn prepare<T: Send + 'static>(
        self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> (Runnable, JoinHandle<T>) {
        let machine = Machine::current();
        let g = TaskMetadata::from(self.into_g(machine.as_deref()));
        let m = machine.as_ref().map_or(0, |machine| machine.m.id);
        let schedule = WithInfo(|runnable, info: ScheduleInfo| {
            ready(runnable, if info.woken_while_running { Reason::Yielded } else { Reason::Woken });
        });
        let builder = async_task::Builder::new().metadata(g).propagate_panic(true);
        // SAFETY: `Listed::new` needs a task's metadata, and its result must live in that task's future. The builder
        // passes the metadata to this closure, and makes the returned `TaskBody` the future.
        let body = |g: &TaskMetadata| TaskBody { future, listed: unsafe { Listed::new(g, m) } };
        let (runnable, task) = builder.spawn(body, schedule);
        (runnable, JoinHandle(Some(task)))
    }

    #[inline]
    fn into_g(self, machine: Option<&Machine>) -> Arc<G> {
        let named = self.scheduler.as_ref().map(|scheduler| &scheduler.0);
        let sched = named.or(machine.map(|machine| &machine.sched)).expect("this must be called from a G");
        let curg = machine.filter(|_| self.group.is_none()).map(|machine| machine.curg.borrow());
        let spawner = curg.as_deref().and_then(Option::as_ref);
        let group = self.group.as_ref().or(spawner.map(|g| &g.group)).unwrap_or(&sched.root);
        let own = machine.filter(|machine| Arc::ptr_eq(&machine.sched, sched));
        let fill = |g: &mut G| {
            g.id = new_id(sched, own);
            g.name = self.name;
            g.hints = self.hints;
            g.interrupt = self.interrupt;
            g.essential = self.essential;
            g.meter = self.meter.or_else(|| spawner?.meter.clone());
        };
        if let Some(mut spare) = own.and_then(Machine::gfget)
            && let Some(g) = Arc::get_mut(&mut spare)
        {
            g.forget_turns();
            if !Arc::ptr_eq(&g.group, group) {
                g.group = group.clone();
            }
            fill(g);
            return spare;
        }
        let mut g = G::blank(sched.clone(), group.clone());
        fill(&mut g);
        Arc::new(g)
    }
}

/// An id for a new G. As in Go, an M reserves a batch of ids at a time, so that Ms do not contend for the counter.
#[inline]
fn new_id(sched: &Sched, machine: Option<&Machine>) -> u64 {
    const BATCH: u64 = 16;
    let Some(machine) = machine else {
        return sched.last_g.fetch_add(1, Relaxed) + 1;
    };
    let (last, end) = Some(machine.ids.get()).filter(|(last, end)| last < end).unwrap_or_else(|| {
        let last = sched.last_g.fetch_add(BATCH, Relaxed);
        (last, last + BATCH)
    });
    machine.ids.set((last + 1, end));
    last + 1
}

/// Wraps a G's future to keep its status. An `async` block would take twice the room, since it holds the future twice.
struct TaskBody<F> {
    future: F,
    listed: Listed,
}

impl<F: Future> Future for TaskBody<F> {
    type Output = F::Output;

    /// The status is set inside the poll, since the G may be running elsewhere once the poll returns.
    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context) -> Poll<F::Output> {
        // SAFETY: a pinned field must never move. Nothing moves `future` out of the body, the body has no `Drop`,
        // and the body is `Unpin` only if `future` is.
        let (future, g) = unsafe {
            let Self { future, listed } = self.get_unchecked_mut();
            (Pin::new_unchecked(future), listed.g())
        };
        g.set_state(GState::Running);
        let poll = future.poll(cx);
        g.status.store(GStatus(GState::Waiting, g.status.load().1));
        poll
    }
}

/// Resolves to a G's result, or resumes its panic. Dropping the handle lets the G run on.
pub struct JoinHandle<T>(Option<Task<T, TaskMetadata>>);

impl<T> JoinHandle<T> {
    /// The G that this waits for.
    pub fn g(&self) -> &Arc<G> {
        self.0.as_ref().expect("the task leaves only with the handle").metadata()
    }

    /// Drops the G's future instead of giving it another turn, and [kills](G::kill) a turn in progress.
    pub fn cancel(mut self) {
        let g = self.g().clone();
        self.0 = None;
        if g.state() != GState::Waiting {
            g.kill();
        }
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = T;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<T> {
        match Pin::new(self.0.as_mut().expect("the task leaves only with the handle")).poll(cx) {
            Poll::Pending => park(Wait::Join),
            ready => ready,
        }
    }
}

impl<T> Drop for JoinHandle<T> {
    fn drop(&mut self) {
        if let Some(task) = self.0.take() {
            task.detach();
        }
    }
}
