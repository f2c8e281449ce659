//! Writing whole lines from many isolates.
//!
//! Writes are synchronous, so there is no queue to lose at exit. Only the unfinished end of a write is
//! held back, until its isolate finishes the line or ends.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::sync::Mutex;

use crate::sched::{Wait, blocking};

/// A longer unfinished line is written as it is.
const MAX_HELD: usize = 1 << 20;

#[derive(Default)]
pub struct ProgramOutput(Mutex<OutputState>);

#[derive(Default)]
struct OutputState {
    unfinished: BTreeMap<(u32, OutputStream), UnfinishedLine>,
    lines_held: u64,
    closed: bool,
}

struct UnfinishedLine {
    serial: u64,
    bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutputStream {
    Output = 1,
    Error = 2,
}

/// Names one unfinished line.
#[derive(Clone, Copy)]
pub struct HeldLine(u64);

impl ProgramOutput {
    /// Returns the line that this write began and left unfinished, if `whole_lines` is asked for.
    pub fn write(
        &self,
        isolate: u32,
        stream: OutputStream,
        bytes: &[u8],
        whole_lines: bool,
    ) -> io::Result<Option<HeldLine>> {
        self.locked(|state| {
            let key = (isolate, stream);
            let held = state.unfinished.get(&key).map_or(0, |line| line.bytes.len());
            let last_line = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |newline| newline + 1);
            let hold = whole_lines && held + bytes.len() - last_line <= MAX_HELD;
            let (whole, rest) = bytes.split_at(if hold { last_line } else { bytes.len() });
            if !whole.is_empty() {
                match state.unfinished.remove(&key) {
                    Some(start) => write_all(stream, &[&start.bytes, whole].concat())?,
                    None => write_all(stream, whole)?,
                }
            }
            if rest.is_empty() {
                return Ok(None);
            }
            state.lines_held += 1;
            let serial = state.lines_held;
            let line = state.unfinished.entry(key).or_insert(UnfinishedLine { serial, bytes: Vec::new() });
            line.bytes.extend_from_slice(rest);
            Ok((line.serial == serial).then_some(HeldLine(serial)))
        })
        .unwrap_or(Ok(None))
    }

    pub fn flush_line(&self, held: HeldLine) {
        self.locked(|state| state.flush(|_, line| line.serial == held.0));
    }

    pub fn flush(&self, isolate: u32) {
        self.locked(|state| state.flush(|owner, _| owner == isolate));
    }

    /// Waits for a write in progress, writes what is held, and drops whatever comes later.
    pub fn close(&self) {
        self.locked(|state| {
            state.flush(|_, _| true);
            state.closed = true;
        });
    }

    /// Both the lock and the write may block, and the lock is free again before this waits for a P.
    fn locked<T>(&self, body: impl FnOnce(&mut OutputState) -> T) -> Option<T> {
        blocking(Wait::Output, || {
            Some(self.0.lock().unwrap()).filter(|state| !state.closed).map(|mut state| body(&mut state))
        })
    }
}

impl OutputState {
    fn flush(&mut self, wanted: impl Fn(u32, &UnfinishedLine) -> bool) {
        for ((_, stream), line) in self.unfinished.extract_if(.., |(owner, _), line| wanted(*owner, line)) {
            // The script that wrote this is not there to be told.
            let _ = write_all(stream, &line.bytes);
        }
    }
}

/// Also waits on a descriptor that another process has made non-blocking.
fn write_all(stream: OutputStream, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        // SAFETY: the pointer and the length are those of `bytes`.
        let written = unsafe { libc::write(stream as i32, bytes.as_ptr().cast(), bytes.len()) };
        match usize::try_from(written).map_err(|_| io::Error::last_os_error()) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                // SAFETY: this is an array of one valid entry.
                unsafe {
                    libc::poll(
                        &mut libc::pollfd { fd: stream as i32, events: libc::POLLOUT, revents: 0 },
                        1,
                        -1,
                    )
                };
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
