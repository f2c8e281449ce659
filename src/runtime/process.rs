//! Ending the process, for the command line and the server. An embedder's process is its own.

use std::io::{self, Write};

use super::Signals;
use crate::bindings::restore_terminal;
use crate::engine::{DUMPED, dump};
use crate::sched;

/// Ends the process from any M. No C++ destructors run, since other threads are still inside V8.
pub fn exit(code: i32) -> ! {
    restore_terminal();
    sched::finish_observing();
    // SAFETY: `_exit` has no preconditions. It flushes nothing, which loses nothing because output is unbuffered.
    unsafe { libc::_exit(code) }
}

/// Has `SIGQUIT` print every G, with the stacks of isolates, and end the process, as it does in Go.
pub fn dump_on_sigquit() {
    // With no descriptor to spare, the signal keeps its default action.
    let Ok(sigquit) = Signals::new(&[libc::SIGQUIT]) else { return };
    sched::spawn("SIGQUIT handler", async move {
        sigquit.next().await;
        let dump = dump(None).await;
        let _ = write!(io::stderr(), "SIGQUIT: quit\n{dump}");
        exit(DUMPED);
    });
}
