//! Asking TurboFan's queue, which all isolates share, whether it has a function of one isolate.
//!
//! An isolate's thread first queues a function, and then posts a task to compile it. If the thread is stopped in
//! between, no task works for the isolate, and yet the next task that any isolate posts will read its heap.
//!
//! libnode exports the method that answers, but not the *executor* that it is called on. The executor is found in the
//! job that it creates as the first isolate starts.

use std::ffi::{CStr, c_void};
use std::sync::OnceLock;

use super::vtable;

/// `DefaultPlatform::CreateJobImpl`, with libstdc++'s `unique_ptr`.
const CREATE_JOB_NAME: &CStr = c"_ZN2v88platform15DefaultPlatform13CreateJobImplENS_12TaskPriorityESt10unique_ptrINS_7JobTaskESt14default_deleteIS4_EERKNS_14SourceLocationE";

/// `OptimizingCompileTaskExecutor::HasCompilationJobsForIsolate`.
const HAS_JOBS_NAME: &CStr =
    c"_ZN2v88internal29OptimizingCompileTaskExecutor28HasCompilationJobsForIsolateEPNS0_7IsolateE";

/// The virtual table of `OptimizingCompileTaskExecutor::CompileTask`.
const COMPILE_TASK_TABLE_NAME: &CStr = c"_ZTVN2v88internal29OptimizingCompileTaskExecutor11CompileTaskE";

/// On x86-64, the place for a `unique_ptr` result is passed as a first argument, and returned.
type CreateJob = unsafe extern "C" fn(
    result: *mut c_void,
    this: *mut c_void,
    priority: u8,
    task: *const *const CompileTask,
    location: *const c_void,
) -> *mut c_void;

type HasJobs = unsafe extern "C" fn(executor: usize, isolate: usize) -> bool;

/// `OptimizingCompileTaskExecutor::CompileTask`. Other kinds of `v8::JobTask` share only the first field.
#[repr(C)]
struct CompileTask {
    methods: usize,
    executor: usize,
}

struct Symbols {
    create_job: CreateJob,
    has_jobs: HasJobs,
    compile_task_methods: usize,
}

static SYMBOLS: OnceLock<Symbols> = OnceLock::new();

static EXECUTOR: OnceLock<usize> = OnceLock::new();

/// Called once, before any isolate exists. Returns false if the queue cannot be asked.
pub(crate) fn find_executor() -> bool {
    // SAFETY: `dlsym` needs a C string, and each name is one.
    let [create_job, has_jobs, table] = [CREATE_JOB_NAME, HAS_JOBS_NAME, COMPILE_TASK_TABLE_NAME]
        .map(|name| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) });
    if !cfg!(target_arch = "x86_64") || [create_job, has_jobs, table].iter().any(|symbol| symbol.is_null()) {
        return false;
    }
    // SAFETY: a function must be called by its own signature, and the names state those.
    unsafe {
        SYMBOLS.get_or_init(|| Symbols {
            create_job: std::mem::transmute::<*mut c_void, CreateJob>(create_job),
            has_jobs: std::mem::transmute::<*mut c_void, HasJobs>(has_jobs),
            compile_task_methods: table.addr() + vtable::HEADER_WORDS * size_of::<usize>(),
        });
        vtable::override_platform_method(create_job as _, note_executor as _)
    }
}

/// Whether a function of the isolate at this address may be queued, or is being compiled. This takes the queue's lock,
/// which a stopped thread may hold.
pub(crate) fn may_have_jobs_for(isolate: usize) -> bool {
    // SAFETY: the executor must be alive, and it lives as long as the process. The isolate's address is only compared.
    EXECUTOR.get().is_none_or(|&executor| unsafe { (SYMBOLS.wait().has_jobs)(executor, isolate) })
}

unsafe extern "C" fn note_executor(
    result: *mut c_void,
    this: *mut c_void,
    priority: u8,
    task: *const *const CompileTask,
    location: *const c_void,
) -> *mut c_void {
    let symbols = SYMBOLS.wait();
    // SAFETY: `task` is the caller's `unique_ptr`, which is never empty. `executor` is read only from a task whose
    // table shows that it has that field. The rest are the caller's arguments.
    unsafe {
        if (**task).methods == symbols.compile_task_methods {
            EXECUTOR.get_or_init(|| (**task).executor);
        }
        (symbols.create_job)(result, this, priority, task, location)
    }
}
