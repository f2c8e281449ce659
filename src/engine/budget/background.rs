//! Following the tasks on V8's background threads, to know when none of them works for an isolate any more.
//!
//! V8 does not say, so the platform's method that posts such a task is replaced by one that wraps it. A task's *owner*
//! is the isolate whose thread posted it, or the owner of the task that posted it. Most tasks work only for their
//! owner. TurboFan's do not: they serve one queue for the whole process, which `turbofan.rs` looks at.
//!
//! This works with libnode. A static V8 passes a `unique_ptr` in another way, and is left as it is.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use super::allocations::Allocations;
use super::turbofan;
use crate::engine::{fatal, vtable};
use crate::sched::{self, Nanos, Thread, Wait};

/// `TaskPriority::kUserBlocking`. The helpers of a collection have it, and TurboFan's tasks never do.
const BLOCKING: u8 = 2;

/// `DefaultPlatform::PostTaskOnWorkerThreadImpl`, with libstdc++'s `unique_ptr`.
const POST_NAME: &CStr = c"_ZN2v88platform15DefaultPlatform26PostTaskOnWorkerThreadImplENS_12TaskPriorityESt10unique_ptrINS_4TaskESt14default_deleteIS4_EERKNS_14SourceLocationE";

/// How often a wait for tasks looks at them, at first and at the least.
const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// The caller passes its `unique_ptr` by address, and the callee takes the task out of it.
type Post =
    unsafe extern "C" fn(this: *mut c_void, priority: u8, task: *mut *mut Task, location: *const c_void);

/// V8's own method. It is set before any isolate exists.
static BASE_POST: OnceLock<Post> = OnceLock::new();

static TASKS: Mutex<Tasks> = Mutex::new(Tasks { next_number: 0, unfinished: BTreeMap::new() });

thread_local!(static RUNNING_FOR: RefCell<Option<Owner>> = const { RefCell::new(None) });

struct Tasks {
    next_number: u64,
    /// Those that are queued or running, in the order in which they were posted.
    unfinished: BTreeMap<u64, Record>,
}

struct Record {
    owner: Option<Owner>,
    /// `None` until it runs.
    thread: Option<Thread>,
}

#[derive(Clone)]
struct Owner {
    allocations: Arc<Allocations>,
    /// The task is sure to work for no other isolate.
    is_only_client: bool,
}

/// Called once, as V8 starts. Returns false if tasks cannot be followed.
pub fn follow_tasks() -> bool {
    // SAFETY: the name states the signature, which `post` has too.
    unsafe {
        let base = libc::dlsym(libc::RTLD_DEFAULT, POST_NAME.as_ptr());
        let Some(base_post) = std::mem::transmute::<*mut c_void, Option<Post>>(base) else { return false };
        BASE_POST.get_or_init(|| base_post);
        vtable::override_platform_method(base as _, post as _) && turbofan::find_executor()
    }
}

/// For an isolate whose thread has been stopped for good. Returns once no task works for it, or ever will.
/// `isolate` is its address, unless it was stopped before it had one.
pub(super) async fn outlast_tasks(allocations: &Arc<Allocations>, isolate: Option<usize>) {
    if let Some(isolate) = isolate {
        // Only the isolate's own thread queues its functions, so this stays true.
        wait_until(|| !sched::blocking(Wait::File, || turbofan::may_have_jobs_for(isolate))).await;
    }
    let is_its_own = |record: &Record| {
        record.owner.as_ref().is_some_and(|owner| Arc::ptr_eq(&owner.allocations, allocations))
    };
    // A task is listed before the one that posts it ends, so this stays true.
    wait_until(|| with_tasks(|tasks| !tasks.unfinished.values().any(is_its_own))).await;
    // A task of TurboFan's may have posted one for this isolate, which is listed under another owner. So the tasks that
    // exist now must end, and then those that they have posted meanwhile.
    for _ in 0..2 {
        let first_younger = with_tasks(|tasks| tasks.next_number);
        wait_until(|| with_tasks(|tasks| tasks.unfinished.range(..first_younger).next().is_none())).await;
    }
}

/// The number of each task that is running, and the CPU time of its thread. Neither changes for one that is stuck.
pub fn running_tasks() -> Vec<(u64, Nanos)> {
    let progress = |(&number, task): (&u64, &Record)| Some((number, task.thread?.cpu_time()));
    with_tasks(|tasks| tasks.unfinished.iter().filter_map(progress).collect())
}

/// The isolate that this thread's task works for, if it is one of V8's background threads and that is certain.
pub(super) fn only_client_of_running_task() -> Option<Arc<Allocations>> {
    owner_of_running_task().filter(|owner| owner.is_only_client).map(|owner| owner.allocations)
}

fn owner_of_running_task() -> Option<Owner> {
    RUNNING_FOR.try_with(|owner| owner.borrow().clone()).ok().flatten()
}

async fn wait_until(is_over: impl Fn() -> bool) {
    let mut pause = FIRST_PAUSE;
    while !is_over() {
        sched::sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

fn with_tasks<T>(look: impl FnOnce(&mut Tasks) -> T) -> T {
    sched::unstoppable(|| look(&mut TASKS.lock().unwrap()))
}

/// `v8::Task`.
#[repr(C)]
struct Task {
    methods: &'static Methods,
}

#[repr(C)]
struct Methods {
    destroy: unsafe extern "C" fn(*mut Task),
    /// Destroys the task and frees it.
    delete: unsafe extern "C" fn(*mut Task),
    run: unsafe extern "C" fn(*mut Task),
}

/// A subclass of `v8::Task`. V8 asks for no run-time type information, so the table needs no header.
#[repr(C)]
struct Wrapper {
    base: Task,
    inner: *mut Task,
    number: u64,
}

unsafe extern "C" fn post(this: *mut c_void, priority: u8, task: *mut *mut Task, location: *const c_void) {
    static METHODS: Methods = Methods { destroy, delete, run };
    let of_this_thread = fatal::with_account_from_creation(|account| Owner {
        allocations: account.allocations.clone(),
        is_only_client: true,
    });
    let mut owner = of_this_thread.or_else(owner_of_running_task);
    owner.iter_mut().for_each(|owner| owner.is_only_client &= priority == BLOCKING);
    // A task that was listed and never queued would be waited for in vain, and every isolate needs the queue's lock.
    sched::unstoppable(|| {
        let number = with_tasks(|tasks| {
            let number = tasks.next_number;
            tasks.next_number += 1;
            tasks.unfinished.insert(number, Record { owner, thread: None });
            number
        });
        // SAFETY: `task` is the caller's `unique_ptr`, which comes to own the wrapper, as that owns the task.
        // The rest are the caller's arguments.
        unsafe {
            *task =
                Box::into_raw(Box::new(Wrapper { base: Task { methods: &METHODS }, inner: *task, number }))
                    .cast();
            BASE_POST.wait()(this, priority, task, location);
        }
    });
}

unsafe extern "C" fn run(task: *mut Task) {
    // SAFETY: only a wrapper has this method.
    let Wrapper { inner, number, .. } = unsafe { &*task.cast::<Wrapper>() };
    let thread = Thread::current();
    RUNNING_FOR.set(with_tasks(|tasks| {
        let record = tasks.unfinished.get_mut(number)?;
        record.thread = Some(thread);
        record.owner.clone()
    }));
    // SAFETY: the wrapper owns the task.
    unsafe { ((**inner).methods.run)(*inner) };
    RUNNING_FOR.set(None);
}

unsafe extern "C" fn delete(task: *mut Task) {
    // SAFETY: only a wrapper has this method. It came from `Box::into_raw`, is deleted once, and owns the task.
    let number = unsafe {
        let wrapper = Box::from_raw(task.cast::<Wrapper>());
        ((*wrapper.inner).methods.delete)(wrapper.inner);
        wrapper.number
    };
    with_tasks(|tasks| tasks.unfinished.remove(&number));
}

unsafe extern "C" fn destroy(_: *mut Task) {
    unreachable!("a unique_ptr deletes its task");
}
