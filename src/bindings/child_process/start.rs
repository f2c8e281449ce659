//! Starts a process as `vfork` does, which takes the same time however much this process has mapped.
//!
//! Until `execve`, the child runs in this process's memory, on a stack of its own, while the calling thread waits.
//! Other threads go on. So the child allocates nothing, takes no lock, runs no signal handler, and makes only raw system
//! calls: libc's `setuid`, for one, would signal this process's threads. Rejected: `posix_spawn`, which cannot set
//! the user, limits or CPUs, and `fork`, which copies the page tables of every isolate.

use std::convert::Infallible;
use std::ffi::{CStr, CString, c_char, c_int, c_long, c_void};
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::ptr::{null, null_mut};

use rustix::process::{Pid, WaitOptions, waitpid};

use super::command::{CStringList, ChildCommand};
use super::inherited;

const STACK_SIZE: usize = 64 << 10;
/// Runs a file that is neither a binary nor a script with `#!`, as `execvp` has it do.
const SHELL: &CStr = c"/bin/sh";
const CLOSED: RawFd = -1;
/// The kernel's signals are numbered from 1 to this, and its signal mask has one bit for each.
const LAST_SIGNAL: c_long = 64;

/// Makes a raw system call, and gives its result or its error number.
macro_rules! syscall {
    ($number:ident $(, $argument:expr)*) => {
        match libc::syscall(libc::$number $(, $argument as c_long)*) {
            -1 => Err(*libc::__errno_location()),
            result => Ok(result),
        }
    };
}

/// All that the child reads and writes.
struct ChildSetup<'a> {
    command: &'a ChildCommand,
    descriptors: Vec<RawFd>,
    /// The arguments for [`SHELL`]. The child puts the file's path second.
    shell_args: Vec<*const c_char>,
    open_files: Option<libc::rlimit64>,
    cpus: Option<libc::cpu_set_t>,
    /// Why the child could not run the program, or zero.
    errno: c_int,
}

/// Returns once the child runs its program.
pub fn start(command: &ChildCommand) -> io::Result<Pid> {
    let after_name = command.args.pointers.iter().skip(1).copied();
    let mut setup = ChildSetup {
        command,
        descriptors: command
            .descriptors
            .iter()
            .map(|fd| fd.as_ref().map_or(CLOSED, AsRawFd::as_raw_fd))
            .collect(),
        shell_args: [SHELL.as_ptr(), null()].into_iter().chain(after_name).chain([null()]).collect(),
        open_files: inherited::open_files_limit(),
        cpus: inherited::unpinned_cpus(),
        errno: 0,
    };
    keep_exit_statuses();
    let mut stack = Vec::<u128>::with_capacity(STACK_SIZE / size_of::<u128>());
    let stack_top = stack.spare_capacity_mut().as_mut_ptr_range().end;
    let mask = set_signal_mask(u64::MAX);
    // SAFETY: `CLONE_VFORK` suspends this thread for as long as the child uses `stack` and `setup`. The child keeps to
    // the rules at the top of this file, and inherits a mask that blocks every signal.
    let pid = unsafe {
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        libc::clone(run_child, stack_top.cast(), flags, (&raw mut setup).cast())
    };
    let started = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error);
    set_signal_mask(mask);
    let pid = started?;
    if setup.errno == 0 {
        return Ok(pid);
    }
    _ = rustix::io::retry_on_intr(|| waitpid(Some(pid), WaitOptions::empty()));
    Err(io::Error::from_raw_os_error(setup.errno))
}

/// Runs another program in this process. Every descriptor above 2 that this process opened is closed by `execve`.
pub fn replace_process(file: &str, args: Vec<String>, env: Vec<String>) -> io::Result<Infallible> {
    let file = CString::new(file)?;
    let args = CStringList::new(args)?;
    let env = CStringList::new(env)?;
    if let Some(cpus) = &inherited::unpinned_cpus() {
        set_cpus(cpus);
    }
    // SAFETY: the path is a C string, and each list is of C strings and ends in null.
    unsafe { libc::execve(file.as_ptr(), args.pointers.as_ptr(), env.pointers.as_ptr()) };
    Err(io::Error::last_os_error())
}

/// If this process was started with `SIGCHLD` ignored, the kernel would discard its children's exit statuses.
fn keep_exit_statuses() {
    // SAFETY: an all-zero `sigaction` is a valid place for the answer, and the default action needs no handler.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(libc::SIGCHLD, null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN {
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
    }
}

/// Returns the calling thread's previous mask. libc's wrapper would leave libc's own signals unblocked.
fn set_signal_mask(mask: u64) -> u64 {
    let mut previous = 0_u64;
    // SAFETY: both pointers are to masks of the given size.
    _ = unsafe { syscall!(SYS_rt_sigprocmask, libc::SIG_SETMASK, &raw const mask, &raw mut previous, 8) };
    previous
}

/// Fails, harmlessly, if a cgroup has since taken all of these CPUs away.
fn set_cpus(cpus: &libc::cpu_set_t) {
    // SAFETY: the pointer is to a set of the given size.
    _ = unsafe { syscall!(SYS_sched_setaffinity, 0, size_of_val(cpus), std::ptr::from_ref(cpus)) };
}

extern "C" fn run_child(setup: *mut c_void) -> c_int {
    // SAFETY: `start` passes its `ChildSetup`, and does not touch it until this process has left or ended. This is the
    // child, which is where the methods must be called.
    unsafe {
        let setup = &mut *setup.cast::<ChildSetup>();
        setup.errno = match setup.place_descriptors().and_then(|()| setup.apply_settings()) {
            Ok(()) => setup.execute(),
            Err(errno) => errno,
        };
    }
    127
}

/// # Safety
/// These methods may be called only in the child, since they close descriptors and reset signal handlers.
impl ChildSetup<'_> {
    unsafe fn place_descriptors(&mut self) -> Result<(), c_int> {
        let count = self.descriptors.len() as RawFd;
        // SAFETY: these calls take only numbers, and change only the child's own table of descriptors.
        unsafe {
            // First every source is moved above the targets, so that placing one cannot overwrite another.
            for source in self.descriptors.iter_mut().filter(|source| (0..count).contains(*source)) {
                *source = syscall!(SYS_fcntl, *source, libc::F_DUPFD_CLOEXEC, count)? as RawFd;
            }
            for (target, &source) in self.descriptors.iter().enumerate() {
                if source == CLOSED {
                    _ = syscall!(SYS_close, target);
                    continue;
                }
                syscall!(SYS_dup3, source, target, 0)?;
                // Programs assume that their standard streams block.
                if target < 3 {
                    let flags = syscall!(SYS_fcntl, target, libc::F_GETFL)?;
                    if flags & c_long::from(libc::O_NONBLOCK) != 0 {
                        syscall!(SYS_fcntl, target, libc::F_SETFL, flags & !c_long::from(libc::O_NONBLOCK))?;
                    }
                }
            }
            // Before Linux 5.9 this fails. Then only descriptors that this process itself inherited are passed on,
            // since those that it opens are closed by `execve`.
            _ = syscall!(SYS_close_range, count, u32::MAX, 0);
        }
        Ok(())
    }

    unsafe fn apply_settings(&self) -> Result<(), c_int> {
        let command = self.command;
        // SAFETY: each pointer is to a value of the type that its call reads. The kernel's `sigaction` is at most four
        // words, and all zeroes is the default action.
        unsafe {
            if command.is_detached {
                syscall!(SYS_setsid)?;
            }
            if let Some(cwd) = &command.cwd {
                syscall!(SYS_chdir, cwd.as_ptr())?;
            }
            if let Some(limit) = &self.open_files {
                _ = syscall!(
                    SYS_prlimit64,
                    0,
                    libc::RLIMIT_NOFILE,
                    std::ptr::from_ref(limit),
                    null_mut::<u8>()
                );
            }
            if let Some(cpus) = &self.cpus {
                set_cpus(cpus);
            }
            if command.uid.is_some() || command.gid.is_some() {
                // Only root can drop its supplementary groups, and others may still name their own user.
                _ = syscall!(SYS_setgroups, 0, 0);
            }
            if let Some(gid) = command.gid {
                syscall!(SYS_setgid, gid)?;
            }
            if let Some(uid) = command.uid {
                syscall!(SYS_setuid, uid)?;
            }
            let default_action = [0_u64; 4];
            for signal in 1..=LAST_SIGNAL {
                _ = syscall!(SYS_rt_sigaction, signal, default_action.as_ptr(), 0, 8);
            }
        }
        set_signal_mask(0);
        Ok(())
    }

    /// Tries each candidate, by the rules of `execvp`. Returns only if none can be run, with the reason.
    unsafe fn execute(&mut self) -> c_int {
        let command = self.command;
        let env = command.env.pointers.as_ptr();
        let mut reason = libc::ENOENT;
        for path in &command.candidates {
            // SAFETY: each path is a C string, and each list is of C strings and ends in null.
            let outcome = unsafe {
                match syscall!(SYS_execve, path.as_ptr(), command.args.pointers.as_ptr(), env) {
                    Err(libc::ENOEXEC) => {
                        self.shell_args[1] = path.as_ptr();
                        syscall!(SYS_execve, SHELL.as_ptr(), self.shell_args.as_ptr(), env)
                    }
                    other => other,
                }
            };
            match outcome {
                Err(libc::EACCES) => reason = libc::EACCES,
                Err(libc::ENOENT | libc::ENOTDIR | libc::ESTALE) if command.candidates.len() > 1 => {}
                other => return other.err().unwrap_or(reason),
            }
        }
        reason
    }
}
