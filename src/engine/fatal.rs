//! Surviving V8's fatal errors.
//!
//! Some scripts make V8 abort whatever the heap limit: it calls an out-of-memory handler that must
//! not return, or it traps. The thread cannot go on or unwind, so it reports its isolate's exit, gives
//! up its P and sleeps for good. The process lives, and `budget/leaks.rs` gives back what it can of the isolate.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::io::Write;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::budget::{self, Account};
use super::handle::{Exit, Handle};
use super::realm::Realm;
use crate::sched;

type Culprit = (NonNull<Handle>, Option<NonNull<Realm>>);

thread_local!(static CULPRIT: Cell<Option<Culprit>> = const { Cell::new(None) });

static HAS_FAULTED: AtomicBool = AtomicBool::new(false);

/// While this exists, a fatal error on this thread ends the given isolate.
pub(super) struct Blame<'a>(PhantomData<(&'a Handle, &'a Realm)>);

impl<'a> Blame<'a> {
    #[inline]
    pub fn new(handle: &'a Handle, realm: Option<&'a Realm>) -> Self {
        CULPRIT.set(Some((handle.into(), realm.map(NonNull::from))));
        Self(PhantomData)
    }
}

impl Drop for Blame<'_> {
    #[inline]
    fn drop(&mut self) {
        CULPRIT.set(None);
    }
}

/// Whether this thread is in a turn of an isolate's loop.
#[inline]
pub(super) fn is_in_turn() -> bool {
    CULPRIT.get().is_some_and(|(_, realm)| realm.is_some())
}

/// Looks at the account of the isolate whose turn this thread is in, if it has one.
#[inline]
pub(super) fn with_account<T>(look: impl FnOnce(&Account) -> T) -> Option<T> {
    is_in_turn().then(|| with_account_from_creation(look)).flatten()
}

/// Like [`with_account`], but also while this thread is making the isolate.
#[inline]
pub(super) fn with_account_from_creation<T>(look: impl FnOnce(&Account) -> T) -> Option<T> {
    let (handle, _) = CULPRIT.get()?;
    // SAFETY: a `Blame` further up this thread's stack borrows it.
    unsafe { handle.as_ref() }.account.as_ref().map(look)
}

/// Returns only if this thread is not running an isolate.
pub(super) fn abandon_isolate(exit: Exit) {
    let Some((handle, realm)) = CULPRIT.get() else { return };
    sched::never_return();
    CULPRIT.set(None);
    // SAFETY: a `Blame` further up this thread's stack borrows both, and that frame never returns.
    let (handle, realm) = unsafe { (handle.as_ref(), realm.map(|realm| realm.as_ref())) };
    let last_turn = handle.account.as_ref().map(|account| (account, account.taken_in_turn()));
    handle.stop_without_v8(exit);
    if let Some(realm) = realm {
        realm.release();
    }
    handle.report_exit();
    handle.close();
    if let Some((account, taken)) = last_turn {
        account.abandon(taken);
    }
    sched::abandon();
}

/// A thread that is stopped at any instruction may hold one of its heap's locks, for which V8's background threads
/// would wait for good. That is likely in a collection, which ends by itself, and just after one it holds none.
pub(super) fn stop_only_between_collections(isolate: &mut v8::Isolate) {
    extern "C" fn before(_: v8::UnsafeRawIsolatePtr, _: v8::GCType, _: v8::GCCallbackFlags, _: *mut c_void) {
        sched::put_off_final_stop(true);
    }
    extern "C" fn after(_: v8::UnsafeRawIsolatePtr, _: v8::GCType, _: v8::GCCallbackFlags, _: *mut c_void) {
        sched::put_off_final_stop(false);
        if sched::is_unstoppable() {
            return;
        }
        if sched::is_given_up() {
            abandon_isolate(Exit::Terminated);
        }
        budget::stop_if_overrun();
    }
    isolate.add_gc_prologue_callback(before, std::ptr::null_mut(), super::gc_pauses::pauses());
    isolate.add_gc_epilogue_callback(after, std::ptr::null_mut(), super::gc_pauses::pauses());
}

const GAVE_UP: Exit = Exit::Crashed("V8 gave up on the isolate, as it does when an object is too large");

pub(super) extern "C" fn out_of_memory(_location: *const c_char, details: &v8::OomDetails) {
    let cause = if details.is_heap_oom { "JS heap out of memory" } else { "V8 could not get memory" };
    abandon_isolate(Exit::OutOfMemory(cause));
    die("V8 ran out of memory outside any isolate");
}

pub(super) fn install_handlers() {
    // The `v8` crate binds only the handler of one isolate, which misses errors during its creation.
    unsafe extern "C" {
        #[link_name = "_ZN2v82V827SetFatalMemoryErrorCallbackEPFvPKcRKNS_10OOMDetailsEE"]
        fn set_fatal_memory_error_callback(callback: v8::OomErrorCallback);
    }
    fn check_failed(file: &str, line: i32, message: &str) {
        abandon_isolate(GAVE_UP);
        die(&format!("{message} ({file}:{line})"));
    }
    // SAFETY: the declaration matches V8's, and the callback lives as long as the process.
    unsafe { set_fatal_memory_error_callback(out_of_memory) };
    v8::V8::set_fatal_error_handler(check_failed);
}

/// Also survives the errors for which V8 executes a trap instruction and calls no handler, and stops code
/// that ignores its termination or its budget. This takes over `SIGTRAP`, `SIGRTMIN` and `SIGRTMIN + 1` for
/// the whole process.
pub fn catch_traps() {
    // SAFETY: see `on_fault`.
    unsafe { sched::handle_signal(libc::SIGTRAP, on_fault) };
    sched::restrain_strays(|| abandon_isolate(Exit::Terminated));
    budget::catch_silent_growth();
}

/// Also blames bad accesses and aborts on the isolate that was running. Memory may be corrupt after one,
/// so this is for a process that is replaced once it [`has_faulted`].
pub fn catch_faults() {
    for signal in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGABRT] {
        // SAFETY: see `on_fault`.
        unsafe { sched::handle_signal(signal, on_fault) };
    }
}

pub fn has_faulted() -> bool {
    HAS_FAULTED.load(SeqCst)
}

/// Only what the thread has brought on itself is blamed on its isolate: a faulting instruction, or `abort`.
/// A signal that is sent to the process may find any thread, anywhere. An abort by the scheduler, or in a section
/// that others wait for, is no isolate's to survive.
extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes valid information, and these calls are safe in a handler.
    unsafe {
        let is_raised = (*info).si_code == libc::SI_TKILL && (*info).si_pid() == libc::getpid();
        if ((*info).si_code > 0 || is_raised) && !sched::is_unstoppable() {
            // V8 traps on purpose, before it does any harm.
            HAS_FAULTED.fetch_or(signal != libc::SIGTRAP, SeqCst);
            abandon_isolate(GAVE_UP);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

fn die(reason: &str) -> ! {
    let _ = writeln!(std::io::stderr(), "isoproc: fatal error: {reason}");
    std::process::abort()
}
