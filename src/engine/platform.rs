//! V8's process-wide state, and the platform that brings its tasks to the right event loop.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::ffi::c_void;
use std::sync::{Arc, LazyLock, OnceLock, RwLock};
use std::time::Duration;

use super::bootstrap::init_v8;
use super::handle::IsolateHandle;
use super::native::{Binding, Js, Result};
use super::v8_tasks;
use crate::sched;

/// Starts V8, unless it has been started.
///
/// V8's compilers and collectors get `background_threads` threads, which the scheduler does not see.
///
/// `snapshot` is one setting for the process, because all isolates share the read-only part of their heaps.
pub fn init(bindings: &'static [Binding], background_threads: usize, snapshot: bool) {
    SETTINGS.get_or_init(|| {
        // V8's own source opens /dev/urandom and reads a page for each seed.
        // SAFETY: `getrandom` needs a writable range, and the pointer and the length are those of `seed`.
        v8::V8::set_entropy_source(|seed: &mut [u8]| unsafe {
            libc::getrandom(seed.as_mut_ptr().cast(), seed.len(), 0) == seed.len() as isize
        });
        super::budget::count_icu();
        // The platform uses no protection keys, under which an M that is started by a thread older than V8 would fault.
        init_v8(v8::new_custom_platform(background_threads.clamp(1, 4) as u32, false, true, Platform));
        super::fatal::install_handlers();
        super::budget::count_pages();
        EngineSettings { bindings, snapshot }
    });
}

struct EngineSettings {
    bindings: &'static [Binding],
    snapshot: bool,
}

static SETTINGS: OnceLock<EngineSettings> = OnceLock::new();

fn settings() -> &'static EngineSettings {
    SETTINGS.get().expect("the engine is initialised before an isolate starts")
}

pub(super) fn bindings() -> &'static [Binding] {
    settings().bindings
}

pub(super) fn uses_snapshot() -> bool {
    settings().snapshot
}

/// Live isolates by address.
static ISOLATES: LazyLock<RwLock<HashMap<usize, Arc<IsolateHandle>>>> = LazyLock::new(RwLock::default);

thread_local! {
    /// The isolate that this thread is creating, whose address is not known yet.
    static CREATING: RefCell<Option<Arc<IsolateHandle>>> = const { RefCell::new(None) };
}

/// Routes the tasks that V8 posts for an isolate to that isolate's handle. The route must outlive the isolate, which
/// posts tasks as it is disposed of.
pub(super) struct TaskRoute {
    address: usize,
    handle: Arc<IsolateHandle>,
}

impl TaskRoute {
    pub fn create_isolate(params: v8::CreateParams, handle: &Arc<IsolateHandle>) -> (v8::OwnedIsolate, Self) {
        CREATING.set(Some(handle.clone()));
        let isolate = v8::Isolate::new(params);
        let address = super::v8_internals::isolate::address(&isolate).addr();
        handle.set_isolate_address(address);
        sched::unstoppable(|| ISOLATES.write().unwrap().insert(address, handle.clone()));
        CREATING.set(None);
        (isolate, Self { address, handle: handle.clone() })
    }

    /// Passes an idle isolate, and the tasks that it has posted, to another handle.
    pub fn redirect(&mut self, handle: &Arc<IsolateHandle>) {
        handle.set_isolate_address(self.address);
        sched::unstoppable(|| ISOLATES.write().unwrap().insert(self.address, handle.clone()));
        let mut events = VecDeque::new();
        std::mem::replace(&mut self.handle, handle.clone()).take_events(&mut events);
        events.into_iter().for_each(|event| handle.post(event));
    }
}

impl Drop for TaskRoute {
    fn drop(&mut self) {
        sched::unstoppable(|| {
            let mut isolates = ISOLATES.write().unwrap();
            // A new isolate may have the address already.
            if isolates.get(&self.address).is_some_and(|handle| Arc::ptr_eq(handle, &self.handle)) {
                isolates.remove(&self.address);
            }
        });
    }
}

/// Takes V8's foreground tasks. V8 posts from any thread, at times under a lock of its own, so the methods only queue
/// and wake. No task is ever nested in another, since the loop runs every task from its top level.
struct Platform;

impl Platform {
    fn post(isolate: *mut c_void, event: impl FnOnce(&mut Js) -> Result<()> + Send + 'static) {
        sched::unstoppable(|| {
            let known = || ISOLATES.read().unwrap().get(&isolate.addr()).cloned();
            if let Some(handle) = CREATING.with_borrow(Clone::clone).or_else(known) {
                handle.post(event);
            }
        });
    }
}

impl v8::PlatformImpl for Platform {
    fn post_task(&self, isolate: *mut c_void, task: v8::Task) {
        Self::post(isolate, |js| v8_tasks::run(js, task));
    }

    fn post_non_nestable_task(&self, isolate: *mut c_void, task: v8::Task) {
        self.post_task(isolate, task);
    }

    fn post_delayed_task(&self, isolate: *mut c_void, task: v8::Task, seconds: f64) {
        let delay = Duration::try_from_secs_f64(seconds.max(0.0))
            .map_or(u64::MAX, |delay| delay.as_nanos().try_into().unwrap_or(u64::MAX));
        let deadline = sched::nanotime().saturating_add(delay);
        Self::post(isolate, move |js| v8_tasks::delay(js, deadline, task));
    }

    fn post_non_nestable_delayed_task(&self, isolate: *mut c_void, task: v8::Task, seconds: f64) {
        self.post_delayed_task(isolate, task, seconds);
    }

    /// V8 posts no idle tasks, since it is told that this platform has no idle time.
    fn post_idle_task(&self, _: *mut c_void, _: v8::IdleTask) {}
}
