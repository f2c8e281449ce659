//! The terminal's size and mode.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::bindings::nested::is_nested;
use crate::bindings::os_error::os_error;
use crate::bindings::permits::permit;
use crate::bindings::signals;
use crate::engine::native::{Js, Result};

/// The mode of standard input before a script first changed it.
static ORIGINAL: OnceLock<libc::termios> = OnceLock::new();
static IS_RAW: AtomicBool = AtomicBool::new(false);

/// Columns and rows, if the descriptor is a terminal. A restricted or nested program has none.
pub fn window_size(js: &mut Js, fd: i32) -> Result<Option<(u16, u16)>> {
    if permit(js).is_restricted() || is_nested(js) {
        return Ok(None);
    }
    let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: `size` is the structure that this request fills in.
    let is_terminal = unsafe { libc::ioctl(fd, libc::TIOCGWINSZ, &mut size) } == 0;
    Ok(is_terminal.then_some((size.ws_col, size.ws_row)))
}

pub fn set_raw_mode(js: &mut Js, raw: bool) -> Result<()> {
    permit(js).check_process("setRawMode")?;
    if !raw {
        restore_terminal();
        return Ok(());
    }
    let check = |status| {
        if status == 0 { Ok(()) } else { Err(os_error(io::Error::last_os_error(), "setRawMode", None)) }
    };
    // SAFETY: an all-zero `termios` is valid, and each call gets a valid one.
    unsafe {
        let mut mode = std::mem::zeroed();
        check(libc::tcgetattr(0, &mut mode))?;
        let original = ORIGINAL.get_or_init(|| {
            signals::guard_terminal();
            mode
        });
        libc::cfmakeraw(&mut mode);
        // As in Node, a newline that is written still returns the carriage.
        mode.c_oflag = original.c_oflag;
        IS_RAW.store(true, SeqCst);
        check(libc::tcsetattr(0, libc::TCSANOW, &mode))
    }
}

/// Restores the terminal's original mode, if a script has set raw mode. Safe to call from a signal handler.
pub fn restore_terminal() {
    if let Some(original) = ORIGINAL.get().filter(|_| IS_RAW.load(SeqCst)) {
        // SAFETY: `tcsetattr` needs a valid `termios`, and `original` came from `tcgetattr`.
        unsafe { libc::tcsetattr(0, libc::TCSANOW, original) };
        IS_RAW.store(false, SeqCst);
    }
}
