//! The part of an isolate that other threads may touch.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Waker;
use std::time::Duration;

use super::activity::Activity;
use super::budget::Account;
use super::native::{Js, Result};
use super::ops::OpId;
use crate::sched::{self, G, JoinHandle, Wait};

/// Work for an isolate's event loop. It fails only if the isolate is stopping.
pub type Event = Box<dyn FnOnce(&mut Js) -> Result<()> + Send>;

pub(super) type OnExit = Box<dyn FnOnce(Exit) + Send>;

/// How an isolate ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Exit {
    /// It ran out of work, called `process.exit`, or did not catch an exception.
    Code(i32),
    /// Someone else ended it.
    Terminated,
    /// It ran out of memory. The text says how.
    OutOfMemory(&'static str),
    /// V8 gave up on it. The text says why.
    Crashed(&'static str),
    /// It reached its `cpu` or its `wall` limit, which was this long.
    OutOfTime(&'static str, Duration),
}

pub struct Handle {
    pub(super) account: Option<Account>,
    /// The Gs of its ops. They are here so that they end even if the isolate's thread is stuck.
    ops: Mutex<BTreeMap<OpId, JoinHandle<()>>>,
    inbox: Mutex<Inbox>,
    activity: Arc<Activity>,
    /// The first reason to stop.
    exit: OnceLock<Exit>,
    on_exit: Mutex<Option<OnExit>>,
    /// V8 has an interrupt of ours in its queue.
    interrupt_queued: AtomicBool,
    v8: OnceLock<v8::IsolateHandle>,
    isolate_address: OnceLock<usize>,
    g: OnceLock<Arc<G>>,
}

#[derive(Default)]
struct Inbox {
    events: VecDeque<Event>,
    /// Taken by whoever wakes the loop, so that a burst of events wakes it once.
    waker: Option<Waker>,
    /// It is not counted as busy in its [`Activity`].
    passive: bool,
    closed: bool,
}

impl Handle {
    pub(super) fn new(activity: Arc<Activity>, account: Option<Account>, on_exit: OnExit) -> Self {
        activity.begin();
        Self {
            account,
            ops: Mutex::default(),
            inbox: Mutex::default(),
            activity,
            exit: OnceLock::new(),
            on_exit: Mutex::new(Some(on_exit)),
            interrupt_queued: AtomicBool::new(false),
            v8: OnceLock::new(),
            isolate_address: OnceLock::new(),
            g: OnceLock::new(),
        }
    }

    /// For an isolate that belongs to no program.
    pub(super) fn detached() -> Self {
        Self::new(Arc::new(Activity::new(|| {})), None, Box::new(drop))
    }

    /// Queues work for the loop's I/O phase. It is dropped if the isolate ends first.
    pub fn post(&self, event: impl FnOnce(&mut Js) -> Result<()> + Send + 'static) {
        let event = Box::new(event);
        // The caller may be a stray, which must not be stopped while it has this isolate's lock or waker.
        sched::unstoppable(|| {
            let mut inbox = self.inbox.lock().unwrap();
            if inbox.closed {
                return;
            }
            inbox.events.push_back(event);
            let waker = self.rouse(&mut inbox);
            drop(inbox);
            if let Some(waker) = waker {
                waker.wake();
            }
        });
    }

    /// Ends the isolate, wherever it is: idle, running, preempted or not yet created.
    pub fn stop(&self, exit: Exit) {
        sched::unstoppable(|| {
            if self.exit.set(exit).is_ok() {
                self.kill();
            }
        });
    }

    fn kill(&self) {
        // The lock orders this against `attach` and `set_g`: either they have stored theirs, or they see `exit`.
        let waker = self.rouse(&mut self.inbox.lock().unwrap());
        if let Some(v8) = self.v8.get() {
            v8.terminate_execution();
        }
        // V8 cannot wake a thread that the scheduler has parked.
        if let Some(g) = self.g.get() {
            g.kill();
        }
        if let Some(waker) = waker {
            waker.wake();
        }
        self.cancel_ops();
    }

    pub(super) fn add_op(&self, id: OpId, task: JoinHandle<()>) {
        self.ops.lock().unwrap().insert(id, task);
        if self.exit().is_some() {
            self.cancel_ops();
        }
    }

    pub(super) fn remove_op(&self, id: OpId) -> Option<JoinHandle<()>> {
        self.ops.lock().unwrap().remove(&id)
    }

    fn cancel_ops(&self) {
        let ops = std::mem::take(&mut *self.ops.lock().unwrap());
        ops.into_values().for_each(JoinHandle::cancel);
    }

    fn rouse(&self, inbox: &mut Inbox) -> Option<Waker> {
        if std::mem::take(&mut inbox.passive) {
            self.activity.begin();
        }
        inbox.waker.take()
    }

    /// The time that the scheduler has charged to the isolate.
    pub fn cpu_time(&self) -> Duration {
        self.g.get().map(|g| g.cpu_time()).unwrap_or_default()
    }

    /// Whether it would be running if it had a P.
    pub fn is_queued(&self) -> bool {
        self.g.get().is_some_and(|g| g.is_queued())
    }

    /// Whether it would not be running even with a P.
    pub fn is_waiting(&self) -> bool {
        self.g.get().is_some_and(|g| g.is_waiting())
    }

    /// How long a long turn of its would now wait for other groups' turns.
    pub fn expected_wait(&self) -> Duration {
        self.g.get().map_or(Duration::ZERO, |g| g.expected_wait())
    }

    /// What it waits for, if it is in a blocking call.
    pub fn blocked_on(&self) -> Option<Wait> {
        self.g.get()?.blocked_on()
    }

    /// Records the reason, for an isolate whose thread will never return to it.
    pub(super) fn stop_without_v8(&self, exit: Exit) {
        self.exit.get_or_init(|| exit);
        self.cancel_ops();
    }

    /// Why the isolate is stopping, if it is.
    #[inline]
    pub fn exit(&self) -> Option<&Exit> {
        self.exit.get()
    }

    pub(super) fn set_g(&self, g: Arc<G>) {
        let inbox = self.inbox.lock().unwrap();
        let g = self.g.get_or_init(|| g);
        drop(inbox);
        if self.exit().is_some() {
            g.kill();
        }
    }

    pub(super) fn attach(&self, isolate: &v8::Isolate) {
        let _inbox = self.inbox.lock().unwrap();
        self.v8.get_or_init(|| isolate.thread_safe_handle());
    }

    pub(super) fn set_isolate_address(&self, address: usize) {
        self.isolate_address.get_or_init(|| address);
    }

    /// The address of the C++ isolate, for comparing. `None` until it is made, and for one that began as a spare.
    pub(super) fn isolate_address(&self) -> Option<usize> {
        self.isolate_address.get().copied()
    }

    /// Moves the queued events into `batch`, which is empty.
    pub(super) fn take_events(&self, batch: &mut VecDeque<Event>) {
        std::mem::swap(&mut self.inbox.lock().unwrap().events, batch);
    }

    pub(super) fn queued_events(&self) -> usize {
        self.inbox.lock().unwrap().events.len()
    }

    /// Asks to be woken by the next event. False if there is one already, or the isolate must stop.
    /// A `passive` isolate has nothing of its own, such as a timer, that could wake it.
    pub(super) fn wait(&self, waker: &Waker, passive: bool) -> bool {
        let mut inbox = self.inbox.lock().unwrap();
        let idle = inbox.events.is_empty() && self.exit().is_none();
        if idle && inbox.waker.is_none() {
            inbox.waker = Some(waker.clone());
        }
        match (std::mem::replace(&mut inbox.passive, idle && passive), idle && passive) {
            (true, false) => self.activity.begin(),
            (false, true) => {
                drop(inbox);
                self.activity.end();
            }
            _ => {}
        }
        idle
    }

    /// Makes running JavaScript call the scheduler's checkpoint.
    pub(super) fn interrupt(&self) {
        unsafe extern "C" fn answer(_: v8::UnsafeRawIsolatePtr, handle: *mut c_void) {
            // SAFETY: the isolate that runs this callback keeps its handle alive.
            let handle = unsafe { &*handle.cast::<Handle>() };
            handle.interrupt_queued.store(false, SeqCst);
            sched::checkpoint();
            // V8 drops a termination that unwinds into some of its callbacks.
            if let (Some(_), Some(v8)) = (handle.exit(), handle.v8.get()) {
                v8.terminate_execution();
            }
        }
        if self.v8.get().is_some() && !self.interrupt_queued.swap(true, SeqCst) {
            self.request_interrupt(answer, std::ptr::from_ref(self).cast_mut().cast());
        }
    }

    /// False if the isolate has not been created yet, or has been disposed of.
    pub(super) fn request_interrupt(
        &self,
        callback: unsafe extern "C" fn(v8::UnsafeRawIsolatePtr, *mut c_void),
        data: *mut c_void,
    ) -> bool {
        self.v8.get().is_some_and(|v8| v8.request_interrupt(callback, data))
    }

    /// Tells whoever started the isolate that it has ended. Only the first call does anything.
    pub(super) fn report_exit(&self) {
        let on_exit = self.on_exit.lock().unwrap().take();
        if let Some(on_exit) = on_exit {
            on_exit(self.exit.get_or_init(|| Exit::Terminated).clone());
        }
    }

    /// Drops what is queued and whatever is posted later.
    pub(super) fn close(&self) {
        let old =
            std::mem::replace(&mut *self.inbox.lock().unwrap(), Inbox { closed: true, ..Inbox::default() });
        let was_busy = !old.closed && !old.passive;
        drop(old);
        if was_busy {
            self.activity.end();
        }
    }
}
