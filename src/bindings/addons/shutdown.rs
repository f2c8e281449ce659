//! Shutting an isolate's addons down, in the order that Node does.
//!
//! 1. Queued work completes.
//! 2. Cleanup hooks run and thread-safe functions close, the newest first. Asynchronous hooks are then waited for.
//! 3. The finalizers that are left run, the newest first, and last those of instance data.
//!
//! Each step may add to an earlier one, which then comes first again.

use std::task::{Context, Poll};

use super::lifetimes::Finalizer;
use super::state::Addons;
use crate::engine::native::Js;
use crate::engine::realm::{Ending, Realm, RealmState};
use crate::program::IsolateInfo;

impl RealmState for Addons {
    fn poll_shut_down(&self, js: &mut Js, ending: Ending, cx: &mut Context) -> Poll<()> {
        let isolate = IsolateInfo::of(js);
        // As in Node, `process.exit` waits for no addon. Their threads may be using the isolate's buffers, so the isolate
        // lasts until they are shut down or the process has ended.
        if ending == Ending::Stopped && isolate.is_main() {
            flush_c_streams();
            Realm::of(js).report_exit_early();
            let startup = &isolate.program.startup;
            if startup.command_line.ends_process && startup.nested.is_none() {
                return Poll::Pending;
            }
        }
        self.jobs.wake_for_next(cx.waker());
        while self.take_step(js) {}
        if self.is_waiting() {
            return Poll::Pending;
        }
        flush_c_streams();
        Poll::Ready(())
    }
}

impl Addons {
    /// Returns whether there was anything to do.
    fn take_step(&self, js: &mut Js) -> bool {
        v8::scope!(let js, js);
        let has_run_jobs = self.jobs.run_waiting(js, self);
        if self.is_waiting() {
            return has_run_jobs;
        }
        self.run_cleanup_hooks(js) || self.next_finalizer().map(|next| next.run(js)).is_some() || has_run_jobs
    }

    /// Returns whether there was any hook or thread-safe function. What the hooks add waits for the next call.
    fn run_cleanup_hooks(&self, js: &mut Js) -> bool {
        let mut receivers: Vec<_> = self.receivers.borrow().values().cloned().collect();
        let mut has_any = !receivers.is_empty();
        let first_new_id = self.new_id();
        loop {
            // One hook may remove another, so they are taken from the list one at a time.
            let mut hooks = self.cleanup_hooks.borrow_mut();
            let hook = hooks.iter().rposition(|hook| hook.id < first_new_id).map(|index| hooks.remove(index));
            drop(hooks);
            let hook_id = hook.as_ref().map_or(0, |hook| hook.id);
            while let Some(receiver) = receivers.pop_if(|receiver| receiver.id() > hook_id) {
                receiver.begin_closing();
            }
            let Some(hook) = hook else { return has_any };
            hook.run(js, self);
            has_any = true;
        }
    }

    fn next_finalizer(&self) -> Option<Finalizer> {
        self.lifetimes.take_newest().or_else(|| {
            let envs = self.envs.borrow();
            let data = envs
                .iter()
                .rev()
                .find_map(|env| env.instance_data.get().filter(|it| it.callback.is_some()))?;
            data.env().instance_data.set(Some(data.without_callback()));
            Some(data)
        })
    }
}

/// The process exits without flushing what an addon has written through the C library.
fn flush_c_streams() {
    // SAFETY: null stands for all streams.
    unsafe { libc::fflush(std::ptr::null_mut()) };
}
