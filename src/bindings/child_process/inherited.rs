//! Settings that this process was started with and then changes for itself. A child gets the original ones.

use std::sync::OnceLock;

use rustix::process::{Resource, getrlimit};

struct StartingSettings {
    open_files: Option<u64>,
    cpus: libc::cpu_set_t,
}

static AT_START: OnceLock<StartingSettings> = OnceLock::new();

/// Runs before `main`, which is the only time at which neither a command nor an embedder has pinned a thread.
#[used]
#[unsafe(link_section = ".init_array")]
static RECORD: extern "C" fn() = {
    extern "C" fn record() {
        AT_START.get_or_init(|| StartingSettings {
            open_files: getrlimit(Resource::Nofile).current,
            cpus: own_cpus(),
        });
    }
    record
};

/// The limit on open files to give a child, if this process has raised its own. A high soft limit breaks programs
/// that use `select`, and slows those that close every possible descriptor.
pub fn open_files_limit() -> Option<libc::rlimit64> {
    let original = AT_START.get()?.open_files?;
    let now = getrlimit(Resource::Nofile);
    let rlim_max = now.maximum.unwrap_or(libc::RLIM64_INFINITY);
    (now.current == now.maximum && original < rlim_max)
        .then_some(libc::rlimit64 { rlim_cur: original, rlim_max })
}

/// The CPUs to give a child, if the calling thread is pinned to one.
pub fn unpinned_cpus() -> Option<libc::cpu_set_t> {
    // SAFETY: `CPU_COUNT` only reads the set.
    let is_pinned = unsafe { libc::CPU_COUNT(&own_cpus()) } == 1;
    AT_START.get().filter(|_| is_pinned).map(|settings| settings.cpus)
}

/// The CPUs that the calling thread may use. The set is empty if the machine has more than it can hold.
fn own_cpus() -> libc::cpu_set_t {
    // SAFETY: an all-zero set is valid, and the call is given the set's size.
    unsafe {
        let mut cpus = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&cpus), &mut cpus);
        cpus
    }
}
