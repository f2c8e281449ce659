//! Signals for `process.on` and `process.kill`.
//!
//! One handler serves every signal. If a script listens to the signal, the handler reports it through a socket.
//! Otherwise the handler restores the terminal, and lets the default action happen.

use std::ffi::c_int;
use std::io::{self, Read};
use std::os::fd::IntoRawFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, Ordering::SeqCst};

use mio::net::UnixStream;

use super::os_error::os_error;
use super::permits::permit;
use crate::engine::native::{Binding, Js, Result, Throw, natives};
use crate::engine::ops::{self, OpId};
use crate::engine::realm::{Realm, RealmState};
use crate::sched::{Direction, Io, UnstoppableMutex};

pub const BINDING: Binding = Binding {
    name: "signals",
    natives: natives! {
        "numberOf" => number_of(name),
        "listen" => listen(signal, wanted),
        "next" => next(done),
        "kill" => kill(pid, signal),
    },
};

/// A bit for each signal that a script listens to.
static WANTED: AtomicU64 = AtomicU64::new(0);
/// The socket to which the signal handler writes. The socket is never closed, since a handler may be about to use
/// it.
static WRITER: AtomicI32 = AtomicI32::new(-1);

/// The listening isolate's end of the signal socket, and the signal actions that the isolate's listeners have
/// displaced.
struct SignalListener {
    reader: Arc<Io<UnixStream>>,
    displaced: UnstoppableMutex<Vec<(c_int, libc::sigaction)>>,
}

impl RealmState for SignalListener {
    fn release(&self) {
        for signal in 1..32 {
            self.stop(signal);
        }
    }
}

impl SignalListener {
    fn of(js: &mut Js) -> Result<std::rc::Rc<Self>> {
        permit(js).check_process("signals")?;
        let realm = Realm::of(js);
        if let Some(listener) = realm.find() {
            return Ok(listener);
        }
        let (reader, writer) = UnixStream::pair().map_err(|error| os_error(error, "socketpair", None))?;
        let reader = Arc::new(Io::new(reader).map_err(|error| os_error(error, "epoll_ctl", None))?);
        WRITER.store(writer.into_raw_fd(), SeqCst);
        Ok(realm.insert(Self { reader, displaced: UnstoppableMutex::default() }))
    }

    fn stop(&self, signal: c_int) {
        for (_, action) in self.displaced.lock().extract_if(.., |(displaced, _)| *displaced == signal) {
            WANTED.fetch_and(!(1 << signal), SeqCst);
            // If the displaced action was the default, keep our handler, which performs the default action and may
            // have a terminal to restore.
            if action.sa_sigaction != libc::SIG_DFL {
                // SAFETY: the action must be valid for this signal, and `sigaction` returned this one for the same
                // signal.
                unsafe { libc::sigaction(signal, &action, std::ptr::null_mut()) };
            }
        }
    }
}

fn number_of(_: &mut Js, name: String) -> Result<Option<c_int>> {
    Ok(match name.as_str() {
        "SIGIOT" => Some(libc::SIGABRT),
        "SIGPOLL" => Some(libc::SIGIO),
        "SIGPWR" => Some(libc::SIGPWR),
        "SIGSTKFLT" => Some(libc::SIGSTKFLT),
        name => (1..32).find(|&signal| signal_hook::low_level::signal_name(signal) == Some(name)),
    })
}

fn listen(js: &mut Js, signal: c_int, wanted: bool) -> Result<()> {
    // A fault would repeat as soon as the handler returned, and V8 uses these itself.
    const NOT_FOR_SCRIPTS: [c_int; 5] =
        [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP];
    if !(1..32).contains(&signal) || NOT_FOR_SCRIPTS.contains(&signal) {
        return Err(Throw::error(
            "ERR_UNSUPPORTED_OPERATION",
            "Listening to a fault's signal is not supported by isoproc",
        ));
    }
    let listener = SignalListener::of(js)?;
    if wanted {
        let displaced = install(signal).map_err(|error| os_error(error, "uv_signal_start", None))?;
        WANTED.fetch_or(1 << signal, SeqCst);
        listener.displaced.lock().push((signal, displaced));
    } else {
        listener.stop(signal);
    }
    Ok(())
}

/// Calls `done` with the number of the next signal.
fn next(js: &mut Js, done: v8::Local<v8::Function>) -> Result<OpId> {
    let reader = SignalListener::of(js)?.reader.clone();
    Ok(ops::start(js, done, async move {
        let mut signal = [0];
        let read = reader.when_ready(Direction::Read, |mut reader| reader.read_exact(&mut signal)).await;
        read.map(|()| signal[0]).map_err(|error| os_error(error, "read", None))
    }))
}

fn kill(js: &mut Js, pid: i32, signal: c_int) -> Result<()> {
    permit(js).check_process("process.kill")?;
    if super::nested::is_nested(js) && pid.cast_unsigned() == std::process::id() && signal != 0 {
        super::nested::signal_own_program(js, signal);
        return Ok(());
    }
    // A signal for this process goes to the calling thread, so that a fatal one acts before the script goes on.
    // A `SIGTRAP` that was raised would be taken for one of V8's, and end only the isolate.
    let is_raised =
        pid.cast_unsigned() == std::process::id() && signal != libc::SIGTRAP && !is_blocked(signal);
    // SAFETY: neither call takes a pointer, and both accept any numbers.
    let status = unsafe { if is_raised { libc::raise(signal) } else { libc::kill(pid, signal) } };
    if status == 0 { Ok(()) } else { Err(os_error(io::Error::last_os_error(), "kill", None)) }
}

/// Whether the calling thread blocks the signal, as it does if an embedder waits for signals on another.
fn is_blocked(signal: c_int) -> bool {
    // SAFETY: an all-zero set is a valid place for the mask, which a null pointer leaves unchanged.
    unsafe {
        let mut mask = std::mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &mut mask);
        libc::sigismember(&mask, signal) != 0
    }
}

static INTERRUPT_WATCHES: AtomicU32 = AtomicU32::new(0);
static INTERRUPTS: AtomicU32 = AtomicU32::new(0);

/// While one of these exists, a `SIGINT` is only counted. It holds the action that it has displaced.
pub(super) struct InterruptWatch(libc::sigaction);

impl InterruptWatch {
    pub fn begin(js: &mut Js) -> Result<Self> {
        permit(js).check_process("signals")?;
        let displaced = install(libc::SIGINT).map_err(|error| os_error(error, "sigaction", None))?;
        INTERRUPT_WATCHES.fetch_add(1, SeqCst);
        Ok(Self(displaced))
    }

    pub fn count() -> u32 {
        INTERRUPTS.load(SeqCst)
    }
}

impl Drop for InterruptWatch {
    fn drop(&mut self) {
        INTERRUPT_WATCHES.fetch_sub(1, SeqCst);
        if self.0.sa_sigaction != libc::SIG_DFL {
            // SAFETY: the action must be valid for this signal, and `sigaction` returned this one for the same signal.
            unsafe { libc::sigaction(libc::SIGINT, &self.0, std::ptr::null_mut()) };
        }
    }
}

/// Makes the signals that usually end a program restore the terminal first.
pub(super) fn guard_terminal() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        if let Ok(displaced) = install(signal)
            && displaced.sa_sigaction != libc::SIG_DFL
        {
            // SAFETY: the action must be valid for this signal, and `sigaction` returned this one for the same
            // signal.
            unsafe { libc::sigaction(signal, &displaced, std::ptr::null_mut()) };
        }
    }
}

/// Installs the handler for `signal`, and returns the previous action.
fn install(signal: c_int) -> io::Result<libc::sigaction> {
    extern "C" fn on_signal(signal: c_int) {
        // SAFETY: each of these calls is safe in a handler, and `errno` is put back for the interrupted code.
        unsafe {
            let errno = *libc::__errno_location();
            if signal == libc::SIGINT && INTERRUPT_WATCHES.load(SeqCst) > 0 {
                INTERRUPTS.fetch_add(1, SeqCst);
            } else if WANTED.load(SeqCst) & 1 << signal != 0 {
                libc::write(WRITER.load(SeqCst), [signal as u8].as_ptr().cast(), 1);
            } else {
                if ![libc::SIGWINCH, libc::SIGCHLD, libc::SIGCONT, libc::SIGURG].contains(&signal) {
                    super::restore_terminal();
                }
                libc::signal(signal, libc::SIG_DFL);
                libc::raise(signal);
            }
            *libc::__errno_location() = errno;
        }
    }
    // SAFETY: an all-zero `sigaction` is valid, and the handler has the form that these flags call for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        let mut displaced: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_signal as *const () as usize;
        action.sa_flags = libc::SA_RESTART;
        if libc::sigaction(signal, &action, &mut displaced) == 0 {
            Ok(displaced)
        } else {
            Err(io::Error::last_os_error())
        }
    }
}
