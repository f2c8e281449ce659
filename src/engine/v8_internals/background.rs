//! Following the tasks on V8's background threads, to know when none of them works for an isolate any more.
//!
//! V8 does not say whom a task works for, so the platform's method that posts a background task is replaced by one that
//! wraps the task. A task's *owner* is the isolate whose thread posted it, or the owner of the task that posted it.
//! Most tasks work only for their owner. TurboFan's serve one queue for the whole process, which `turbofan.rs` looks
//! at.
//!
//! Tasks can be followed only with libnode. A static V8 passes a `unique_ptr` in another way, and is left as it is.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::turbofan;
use super::vtable;
use crate::engine::budget::allocations::Allocations;
use crate::engine::fatal;
use crate::sched::{self, Nanos, Thread, UnstoppableMutex, Wait};

/// `TaskPriority::kUserBlocking`. The helpers of a collection have it, and TurboFan's tasks never do.
const BLOCKING: u8 = 2;

/// `DefaultPlatform::PostTaskOnWorkerThreadImpl`, with libstdc++'s `unique_ptr`.
const POST_NAME: &CStr = c"_ZN2v88platform15DefaultPlatform26PostTaskOnWorkerThreadImplENS_12TaskPriorityESt10unique_ptrINS_4TaskESt14default_deleteIS4_EERKNS_14SourceLocationE";

/// How often a wait for tasks looks at them, at first and at the least.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// The caller passes its `unique_ptr` by address, and the callee takes the task out of it.
type Post =
    unsafe extern "C" fn(this: *mut c_void, priority: u8, task: *mut *mut V8Task, location: *const c_void);

/// The method that `post` replaces. It is set before any isolate exists.
static BASE_POST: OnceLock<Post> = OnceLock::new();

static TASKS: UnstoppableMutex<BackgroundTasks> =
    UnstoppableMutex::new(BackgroundTasks { next_number: 0, unfinished: BTreeMap::new() });

thread_local!(static RUNNING_FOR: RefCell<Option<BackgroundOwner>> = const { RefCell::new(None) });

struct BackgroundTasks {
    next_number: u64,
    /// The tasks that are queued or running, in the order in which they were posted.
    unfinished: BTreeMap<u64, BackgroundRecord>,
}

struct BackgroundRecord {
    owner: Option<BackgroundOwner>,
    /// The thread that runs the task. `None` while the task is queued.
    thread: Option<Thread>,
}

#[derive(Clone)]
struct BackgroundOwner {
    allocations: Arc<Allocations>,
    /// The task is sure to work for no other isolate.
    is_only_client: bool,
}

/// Called once, as V8 starts. Returns false if tasks cannot be followed.
pub fn follow_tasks() -> bool {
    // SAFETY: the symbol and its replacement must both have the type `Post`. The mangled name states that signature,
    // and `post` is declared with it.
    unsafe {
        let base = libc::dlsym(libc::RTLD_DEFAULT, POST_NAME.as_ptr());
        let Some(base_post) = std::mem::transmute::<*mut c_void, Option<Post>>(base) else { return false };
        BASE_POST.get_or_init(|| base_post);
        vtable::override_platform_method(base as _, post as _) && turbofan::find_executor()
    }
}

/// Waits until no task works, or ever will, for an isolate whose thread has been stopped for good. `isolate` is the
/// isolate's address, unless the thread was stopped before there was one.
pub(crate) async fn wait_for_tasks(allocations: &Arc<Allocations>, isolate: Option<usize>) {
    if let Some(isolate) = isolate {
        // Only the isolate's own thread queues its functions, so none can be queued after this wait.
        wait_until(|| !sched::blocking(Wait::File, || turbofan::may_have_jobs_for(isolate))).await;
    }
    let is_its_own = |record: &BackgroundRecord| {
        record.owner.as_ref().is_some_and(|owner| Arc::ptr_eq(&owner.allocations, allocations))
    };
    // A task is listed before the task that posts it ends, so the isolate can own no task after this wait.
    wait_until(|| TASKS.with(|tasks| !tasks.unfinished.values().any(is_its_own))).await;
    // A task of TurboFan's may have posted one for this isolate, which is listed under another owner. So the tasks that
    // exist now must end, and then those that they have posted meanwhile.
    for _ in 0..2 {
        let first_younger = TASKS.with(|tasks| tasks.next_number);
        wait_until(|| TASKS.with(|tasks| tasks.unfinished.range(..first_younger).next().is_none())).await;
    }
}

/// The number of each task that is running, and the CPU time of its thread. Neither changes for one that is stuck.
pub fn running_tasks() -> Vec<(u64, Nanos)> {
    let progress = |(&number, task): (&u64, &BackgroundRecord)| Some((number, task.thread?.cpu_time()));
    TASKS.with(|tasks| tasks.unfinished.iter().filter_map(progress).collect())
}

/// The isolate that this thread's task works for, if it is one of V8's background threads and that is certain.
pub(crate) fn only_client_of_running_task() -> Option<Arc<Allocations>> {
    owner_of_running_task().filter(|owner| owner.is_only_client).map(|owner| owner.allocations)
}

fn owner_of_running_task() -> Option<BackgroundOwner> {
    RUNNING_FOR.try_with(|owner| owner.borrow().clone()).ok().flatten()
}

async fn wait_until(is_over: impl Fn() -> bool) {
    let mut pause = FIRST_PAUSE;
    while !is_over() {
        sched::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// `v8::Task`.
#[repr(C)]
struct V8Task {
    methods: &'static V8TaskMethods,
}

#[repr(C)]
struct V8TaskMethods {
    destroy: unsafe extern "C" fn(*mut V8Task),
    /// Destroys the task and frees it.
    delete: unsafe extern "C" fn(*mut V8Task),
    run: unsafe extern "C" fn(*mut V8Task),
}

/// A subclass of `v8::Task`. V8 asks for no run-time type information, so the table needs no header.
#[repr(C)]
struct TaskWrapper {
    base: V8Task,
    inner: *mut V8Task,
    number: u64,
}

unsafe extern "C" fn post(this: *mut c_void, priority: u8, task: *mut *mut V8Task, location: *const c_void) {
    static METHODS: V8TaskMethods = V8TaskMethods { destroy, delete, run };
    let of_this_thread = fatal::with_tracker_from_creation(|tracker| BackgroundOwner {
        allocations: tracker.allocations.clone(),
        is_only_client: true,
    });
    let mut owner = of_this_thread.or_else(owner_of_running_task);
    if let Some(owner) = &mut owner {
        owner.is_only_client &= priority == BLOCKING;
    }
    // A task that was listed and never queued would be waited for in vain, and every isolate needs the queue's lock.
    sched::unstoppable(|| {
        let number = TASKS.with(|tasks| {
            let number = tasks.next_number;
            tasks.next_number += 1;
            tasks.unfinished.insert(number, BackgroundRecord { owner, thread: None });
            number
        });
        // SAFETY: `task` is the caller's `unique_ptr`, which comes to own the wrapper, as that owns the task.
        // The rest are the caller's arguments.
        unsafe {
            *task = Box::into_raw(Box::new(TaskWrapper {
                base: V8Task { methods: &METHODS },
                inner: *task,
                number,
            }))
            .cast();
            BASE_POST.wait()(this, priority, task, location);
        }
    });
}

unsafe extern "C" fn run(task: *mut V8Task) {
    // SAFETY: `task` must be a live `TaskWrapper`. Only those have this method, and V8 deletes a task after running it.
    let TaskWrapper { inner, number, .. } = unsafe { &*task.cast::<TaskWrapper>() };
    let thread = Thread::current();
    RUNNING_FOR.set(TASKS.with(|tasks| {
        let record = tasks.unfinished.get_mut(number)?;
        record.thread = Some(thread);
        record.owner.clone()
    }));
    // SAFETY: the inner task must be alive, and the wrapper owns it until `delete`.
    unsafe { ((**inner).methods.run)(*inner) };
    RUNNING_FOR.set(None);
}

unsafe extern "C" fn delete(task: *mut V8Task) {
    // SAFETY: `task` must be a boxed `TaskWrapper`. Only those have this method, `post` boxed each, and V8 deletes each
    // once. The wrapper owns the inner task.
    let number = unsafe {
        let wrapper = Box::from_raw(task.cast::<TaskWrapper>());
        ((*wrapper.inner).methods.delete)(wrapper.inner);
        wrapper.number
    };
    TASKS.with(|tasks| tasks.unfinished.remove(&number));
}

unsafe extern "C" fn destroy(_: *mut V8Task) {
    unreachable!("a unique_ptr deletes its task");
}
