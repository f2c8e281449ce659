//! `timeout` and `breakOnSigint`: ending one call of JavaScript, and not its isolate.
//!
//! A watched call starts a G that sleeps on a timer, and then asks V8 to terminate. On one P that G runs when the call
//! is preempted. The call cancels the termination once it has unwound.
//!
//! V8 has one flag for all terminations, so cancelling could lose someone else's. Everyone else records the reason
//! before asking: [`IsolateHandle::stop`] sets the exit, and an outer call's G sets its state. So whoever cancels reads
//! those afterwards, and asks again on their behalf.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use crate::bindings::signals::InterruptWatch;
use crate::engine::IsolateHandle;
use crate::engine::native::{Js, Result, Throw, get};
use crate::engine::realm::{Realm, RealmState, state};
use crate::sched::{self, Nanos, UnstoppableMutex};

/// How often a watchdog looks for a `SIGINT`, and repeats a termination: V8 drops one that unwinds into some callbacks.
const POLL: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq)]
enum WatchState {
    Running,
    TimedOut,
    Interrupted,
    /// The call has returned, so its G may no longer terminate anything.
    Finished,
}

/// The watched calls that are in progress, outermost first.
#[derive(Default)]
struct WatchedCalls(RefCell<Vec<Arc<UnstoppableMutex<WatchState>>>>);

impl RealmState for WatchedCalls {}

/// Runs `call` within `limits`, a `VmLimits` of `js/types/bindings/vm.d.ts`.
pub fn watched<'s, T>(
    js: &mut Js<'s, '_>,
    limits: v8::Local<v8::Object>,
    call: impl FnOnce(&mut Js<'s, '_>) -> Result<T>,
) -> Result<T> {
    let timeout: Option<u32> = get(js, limits, "timeout")?;
    let breaks_on_sigint: bool = get(js, limits, "breakOnSigint")?;
    if timeout.is_none() && !breaks_on_sigint {
        return call(js);
    }
    let sigint = breaks_on_sigint.then(|| InterruptWatch::begin(js)).transpose()?;
    let deadline = timeout.map_or(Nanos::MAX, |timeout| sched::nanotime() + Nanos::from(timeout) * 1_000_000);
    let realm = Realm::of(js);
    let calls = state::<WatchedCalls>(js);
    let shared = Arc::new(UnstoppableMutex::new(WatchState::Running));
    let watchdog = Watchdog {
        state: shared.clone(),
        handle: realm.handle.clone(),
        v8: js.thread_safe_handle(),
        deadline,
        sigints_before: sigint.as_ref().map(|_| InterruptWatch::count()),
    };
    let watchdog = sched::spawn("vm watchdog", watchdog.run());

    calls.0.borrow_mut().push(shared.clone());
    let result = call(js);
    calls.0.borrow_mut().pop();
    let outcome = shared.with(|state| std::mem::replace(state, WatchState::Finished));
    watchdog.cancel();
    drop(sigint);
    if outcome == WatchState::Running {
        return result;
    }

    js.cancel_terminate_execution();
    // The termination may have skipped the `finally` that ends an `Atomics.wait`.
    sched::exitsyscall();
    if calls.0.borrow().iter().any(|outer| outer.with(|state| *state != WatchState::Running)) {
        sched::unstoppable(|| js.terminate_execution());
    }
    realm.resume_stopping(js);
    Err(match timeout.filter(|_| outcome == WatchState::TimedOut) {
        Some(timeout) => Throw::error(
            "ERR_SCRIPT_EXECUTION_TIMEOUT",
            format!("Script execution timed out after {timeout}ms"),
        ),
        None => {
            Throw::error("ERR_SCRIPT_EXECUTION_INTERRUPTED", "Script execution was interrupted by `SIGINT`")
        }
    })
}

struct Watchdog {
    state: Arc<UnstoppableMutex<WatchState>>,
    handle: Arc<IsolateHandle>,
    v8: v8::IsolateHandle,
    deadline: Nanos,
    /// The process's count of `SIGINT`s when the call began, if one is to end the call.
    sigints_before: Option<u32>,
}

impl Watchdog {
    async fn run(self) {
        // A call whose thread has been stopped for good never cancels this G, but its isolate has an exit.
        while self.handle.exit().is_none() {
            let now = sched::nanotime();
            let next_poll = now + sched::nanos(POLL);
            let wake_at = if now >= self.deadline {
                self.end_call(WatchState::TimedOut);
                next_poll
            } else if let Some(before) = self.sigints_before {
                if InterruptWatch::count() != before {
                    self.end_call(WatchState::Interrupted);
                }
                next_poll.min(self.deadline)
            } else {
                self.deadline
            };
            sched::sleep_until(wake_at).await;
        }
    }

    /// Terminates under the lock, so that no termination can arrive after the call has seen its final state.
    fn end_call(&self, reason: WatchState) {
        self.state.with(|state| {
            if *state == WatchState::Running {
                *state = reason;
            }
            if *state != WatchState::Finished {
                self.v8.terminate_execution();
            }
        });
    }
}
