//! What other threads can see of a runner, which is an isolate of the pool. `runner_loop.rs` has the runner's own
//! side.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use slab::Slab;

use super::runner_loop::{RunnerHook, call_hook, drain};
use super::scope::Cancellation;
use super::task::CodeId;
use super::task::{OutcomeSender, QueuedTask, TaskOutcome};
use super::timeout::TaskTimeout;
use crate::engine::native::Throw;
use crate::engine::{Exit, IsolateHandle};
use crate::sched::{UnstoppableMutex, Wait};

#[derive(Default)]
pub struct Runner {
    pub handle: OnceLock<Arc<IsolateHandle>>,
    pub started: UnstoppableMutex<Slab<StartedTask>>,
    /// The length of `started`, but at least one while sends or children of finished tasks are pending, so that no
    /// task which can be cancelled comes to share the isolate with them.
    live: AtomicUsize,
    /// Whether finished tasks have left timers, or something else that keeps an event loop alive.
    pub has_timers: AtomicBool,
    /// One more than the `CodeId` of the task that the runner started last, or zero if it has started none.
    code: AtomicU32,
    /// Whether the task that the runner started last was given a `SharedArrayBuffer`.
    pub shares_memory: AtomicBool,
    /// Whether the runner is loading a task's code. It takes no other task meanwhile.
    pub paused: AtomicBool,
    /// Whether the runner's mode is `Stalled`. This copy can be read without the pool's lock.
    pub stalled: AtomicBool,
    /// How often the runner has asked for a task.
    pub progress: AtomicU64,
    /// Set when the runner is stopped because its scope was cancelled.
    pub cancellation: UnstoppableMutex<Option<Arc<Cancellation>>>,
}

pub struct StartedTask {
    pub reply: OutcomeSender,
    pub timeout: Option<Box<TaskTimeout>>,
}

impl Runner {
    pub fn live(&self) -> usize {
        self.live.load(Relaxed)
    }

    pub fn code(&self) -> Option<CodeId> {
        self.code.load(Relaxed).checked_sub(1)
    }

    pub fn note_start(&self, task: &QueuedTask) {
        self.code.store(task.code + 1, Relaxed);
        self.shares_memory.store(task.arguments.has_shared_memory(), Relaxed);
    }

    pub fn has_started_tasks(&self) -> bool {
        !self.started.lock().is_empty()
    }

    /// Whether the runner has a use for a P. Waiting for output counts, since another runner would wait for it too.
    pub fn is_runnable(&self) -> bool {
        self.handle
            .get()
            .is_none_or(|handle| !handle.is_waiting() || handle.blocked_on() == Some(Wait::Output))
    }

    pub fn is_blocked(&self) -> bool {
        self.handle.get().is_some_and(|handle| handle.blocked_on().is_some())
    }

    pub fn wake(&self) {
        if let Some(handle) = self.handle.get() {
            handle.post(drain);
        }
    }

    /// Lets the runner's loop end, once what its tasks left behind is done.
    pub fn retire(&self) {
        self.post_hook(RunnerHook::Retire);
    }

    /// Has the runner bring `has_timers` up to date.
    pub fn recheck_leftovers(&self) {
        self.post_hook(RunnerHook::ReportLeftovers);
    }

    fn post_hook(&self, hook: RunnerHook) {
        if let Some(handle) = self.handle.get() {
            handle.post(move |js| call_hook(js, hook));
        }
    }

    /// Sends an outcome for each task that the runner had started when it ended with `exit`.
    pub fn fail_started_tasks(&self, exit: &Exit) {
        let cancellation = self.cancellation.lock().take();
        let started = std::mem::take(&mut *self.started.lock());
        for (_, StartedTask { reply, timeout }) in started {
            match &cancellation {
                Some(cancellation) if timeout.is_some_and(|timeout| timeout.has_passed()) => {
                    cancellation.add(reply, TaskOutcome::TimedOut);
                }
                Some(cancellation) => cancellation.add(reply, TaskOutcome::Cancelled),
                None => reply.send(TaskOutcome::Lost(loss(exit))),
            }
        }
    }

    /// Changes `started`, and updates `live` to match. `has_waits` says that the isolate waits for a channel or a
    /// task.
    pub fn change_started<T>(&self, has_waits: bool, change: impl FnOnce(&mut Slab<StartedTask>) -> T) -> T {
        let mut started = self.started.lock();
        let result = change(&mut started);
        self.live.store(started.len().max(has_waits.into()), Relaxed);
        result
    }
}

fn loss(exit: &Exit) -> Throw {
    match exit {
        Exit::OutOfMemory(cause) | Exit::Crashed(cause) => Throw::error(
            "ERR_WORKER_OUT_OF_MEMORY",
            format!("The task's isolate reached its memory limit: {cause}"),
        ),
        Exit::Code(code) => {
            Throw::error("ERR_TASK_LOST", format!("The task's isolate exited with code {code}"))
        }
        Exit::Terminated | Exit::OutOfTime(..) => {
            Throw::error("ERR_TASK_LOST", "The task's isolate was terminated")
        }
    }
}
