//! Writing whole lines from many isolates.
//!
//! Writes are synchronous, so there is no queue to lose at exit. Only the unfinished end of a write is
//! held back, until its isolate finishes the line or ends.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use crate::sched::{UnstoppableMutex, Wait, blocking};

/// A longer unfinished line is written as it is.
const MAX_HELD: usize = 1 << 20;

pub struct ProgramOutput(UnstoppableMutex<OutputState>);

#[derive(Default)]
struct OutputState {
    unfinished: BTreeMap<(u32, OutputStream), UnfinishedLine>,
    lines_held: u64,
    closed: bool,
    targets: OutputTargets,
}

/// What stands for standard output and error, if those are not the process's.
type OutputTargets = Option<Arc<[UnixStream; 2]>>;

struct UnfinishedLine {
    serial: u64,
    bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutputStream {
    Output = 1,
    Error = 2,
}

/// Identifies one unfinished line, for `flush_line`.
#[derive(Clone, Copy)]
pub struct HeldLine(u64);

impl ProgramOutput {
    pub fn new(targets: OutputTargets) -> Self {
        Self(UnstoppableMutex::new(OutputState { targets, ..OutputState::default() }))
    }

    /// Writes for the isolate with the thread id `isolate`. With `whole_lines`, an unfinished last line is held back,
    /// and is returned if this write began it.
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
                let fd = descriptor(&state.targets, stream);
                match state.unfinished.remove(&key) {
                    Some(start) => write_all(fd, &[&start.bytes, whole].concat())?,
                    None => write_all(fd, whole)?,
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

    /// Runs `body` under the lock, unless the output is closed. Both locking and writing may block, so this gives up
    /// its P, and unlocks before it waits for a P again.
    fn locked<T>(&self, body: impl FnOnce(&mut OutputState) -> T) -> Option<T> {
        blocking(Wait::Output, || {
            Some(self.0.lock()).filter(|state| !state.closed).map(|mut state| body(&mut state))
        })
    }
}

impl OutputState {
    fn flush(&mut self, wanted: impl Fn(u32, &UnfinishedLine) -> bool) {
        for ((_, stream), line) in self.unfinished.extract_if(.., |(owner, _), line| wanted(*owner, line)) {
            // The script's `write` has already returned, so there is nobody to give an error to.
            let _ = write_all(descriptor(&self.targets, stream), &line.bytes);
        }
    }
}

fn descriptor(targets: &OutputTargets, stream: OutputStream) -> RawFd {
    targets.as_ref().map_or(stream as RawFd, |targets| targets[stream as usize - 1].as_raw_fd())
}

/// Writes all of `bytes`, even to a descriptor that another process has made non-blocking.
fn write_all(fd: RawFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        // SAFETY: `write` needs a pointer that is readable for the given length. Both come from the slice `bytes`.
        let written = unsafe { libc::write(fd, bytes.as_ptr().cast(), bytes.len()) };
        match usize::try_from(written).map_err(|_| io::Error::last_os_error()) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                // SAFETY: `poll` needs a pointer to as many valid entries as its count says. It gets one, which
                // outlives the call.
                unsafe { libc::poll(&mut libc::pollfd { fd, events: libc::POLLOUT, revents: 0 }, 1, -1) };
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
