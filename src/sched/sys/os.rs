//! What the scheduler asks of Linux: the machine's shape, clocks, affinity and signals.

use std::ffi::c_int;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use core_affinity::CoreId;

/// Nanoseconds: a duration, or a reading of [`nanotime`].
pub type Nanos = u64;

/// A deadline that never comes.
pub const NEVER: Nanos = Nanos::MAX;

pub struct Os {
    /// The CPUs that this process may use, counting its affinity mask and its cgroups' quotas.
    pub ncpu: usize,
    cores: Vec<CoreId>,
}

/// Must run before any thread is pinned, since a pinned thread sees only its own core.
pub fn osinit() -> Os {
    // `num_cpus` reads the quota of the process's own cgroup, and not of those above it.
    let ncpu = num_cpus::get().min(super::cgroup::cpu_limit().unwrap_or(usize::MAX));
    Os { ncpu, cores: core_affinity::get_core_ids().unwrap_or_default() }
}

impl Os {
    /// Ties the calling thread to the core of P number `index`.
    pub fn pin(&self, index: usize) {
        if !self.cores.is_empty() {
            core_affinity::set_for_current(self.cores[index % self.cores.len()]);
        }
    }
}

/// The monotonic clock.
#[inline]
pub fn nanotime() -> Nanos {
    // A model must behave the same on every run.
    if cfg!(loom) { 1 } else { read(libc::CLOCK_MONOTONIC) }
}

/// A duration as [`Nanos`]. One that is too long to fit never ends.
#[inline]
pub fn nanos(duration: Duration) -> Nanos {
    duration.as_nanos().try_into().unwrap_or(NEVER)
}

/// What the kernel can tell any thread about one thread.
#[derive(Clone, Copy)]
pub struct Thread {
    id: libc::pid_t,
    clock: libc::clockid_t,
}

impl Thread {
    pub fn current() -> Self {
        let mut clock = 0;
        // SAFETY: the call needs a live thread and a writable `clockid_t`. It gets the calling thread and a local.
        let id = unsafe {
            libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock);
            libc::gettid()
        };
        Self { id, clock }
    }

    /// The thread's CPU time, or zero once it has exited.
    pub fn cpu_time(self) -> Nanos {
        if cfg!(loom) { 0 } else { read(self.clock) }
    }

    pub fn signal(self, signal: c_int) {
        // SAFETY: the call takes no pointers, and fails for a thread that has exited.
        unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), self.id, signal) };
    }

    /// Whether the thread is running or waiting for a core, and not asleep. Its CPU clock cannot tell those two apart.
    pub fn is_runnable(self) -> bool {
        let stat = || std::fs::read_to_string(format!("/proc/self/task/{}/stat", self.id));
        !cfg!(loom)
            && stat().is_ok_and(|stat| stat.rsplit_once(") ").is_some_and(|(_, rest)| rest.starts_with('R')))
    }
}

/// Sleeps while `word` holds `value`, for `timeout` at most. It is safe in a signal handler.
pub fn futex_wait(word: &AtomicU32, value: u32, timeout: Nanos) {
    let operation = libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG;
    // SAFETY: both pointers are valid for the call, and `errno` is this thread's own.
    unsafe {
        let errno = *libc::__errno_location();
        libc::syscall(libc::SYS_futex, word.as_ptr(), operation, value, &timespec(timeout));
        *libc::__errno_location() = errno;
    }
}

pub fn futex_wake(word: &AtomicU32) {
    // SAFETY: the call needs the address of a live 32-bit word, which the reference guarantees.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1) };
}

pub fn timespec(time: Nanos) -> libc::timespec {
    libc::timespec { tv_sec: (time / 1_000_000_000) as _, tv_nsec: (time % 1_000_000_000) as _ }
}

#[inline]
fn read(clock: libc::clockid_t) -> Nanos {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes one `timespec`, and `time` is one.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as Nanos * 1_000_000_000 + time.tv_nsec as Nanos
}
