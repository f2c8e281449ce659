//! `spawnSync`: feeds a child and collects its output while the isolate's thread waits without its P.

use std::io::{self, ErrorKind};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use rustix::net::{self, RecvFlags, SendFlags};

use super::child::{ChildEnding, ChildHandle, POLL_INTERVAL};
use super::command::ChildCommand;
use crate::bindings::os_error::os_error;
use crate::bindings::room::try_copy;
use crate::engine::IsolateHandle;
use crate::engine::budget::{self, Charge};
use crate::engine::native::{BufferView, Bytes, Js, ObjectBuilder, Result};
use crate::engine::realm::Realm;
use crate::sched::{self, Wait};

/// The longest wait between two looks at whether the isolate is being terminated.
const TERMINATION_CHECK: Duration = Duration::from_millis(50);
const CHUNK: usize = 64 << 10;
/// The most output that is collected, whatever `maxBuffer` says.
const MAX_OUTPUT: usize = 4 << 30;

/// `inputs` has what to write to each pipe. `timeout` is in milliseconds.
pub fn spawn_sync<'s>(
    js: &mut Js<'s, '_>,
    options: v8::Local<v8::Object>,
    inputs: Vec<Option<BufferView>>,
    timeout: Option<u64>,
    max_buffer: f64,
    kill_signal: i32,
) -> Result<ObjectBuilder<'s>> {
    let failed = |error| os_error(error, "spawnSync", None);
    let (command, ends) = ChildCommand::prepare(js, options)?;
    let mut pipes = Vec::new();
    for (number, end) in ends.into_iter().enumerate() {
        let input = inputs.get(number).and_then(Option::as_ref).map(|view| try_copy(view.bytes(js)));
        let input = input.transpose()?.unwrap_or_default();
        pipes.push(end.map(|end| SyncPipe::new(end, input)));
    }
    let mut run = SyncRun {
        child: ChildHandle::start(command).map_err(failed)?,
        pipes,
        deadline: timeout.and_then(|timeout| Instant::now().checked_add(Duration::from_millis(timeout))),
        room: (max_buffer as usize).min(MAX_OUTPUT),
        charge: budget::charge(js, 0),
        kill_signal,
        failure: None,
    };
    let isolate = Realm::of(js).handle.clone();
    sched::entersyscall(Wait::Io);
    let ending = run.finish(&isolate);
    sched::exitsyscall();

    let (status, signal) = ending.map_err(failed)?;
    drop(run.charge);
    let output: Vec<_> = run.pipes.into_iter().map(|pipe| pipe.map(|pipe| Bytes(pipe.output))).collect();
    ObjectBuilder::new(js)
        .with(js, "pid", run.child.pid())?
        .with(js, "status", status)?
        .with(js, "signal", signal)?
        .with(js, "output", output)?
        .with(js, "error", run.failure.map(failed))
}

struct SyncRun {
    child: ChildHandle,
    pipes: Vec<Option<SyncPipe>>,
    deadline: Option<Instant>,
    /// How many more bytes of output are allowed.
    room: usize,
    charge: Charge,
    kill_signal: i32,
    /// The first thing that went wrong.
    failure: Option<io::Error>,
}

impl SyncRun {
    /// Returns when the child has ended and every pipe is at its end, or else when the isolate must stop.
    fn finish(&mut self, isolate: &IsolateHandle) -> io::Result<ChildEnding> {
        let mut pidfd = self.child.pidfd();
        let longest_wait = if pidfd.is_some() { TERMINATION_CHECK } else { POLL_INTERVAL };
        let mut ending = None;
        let mut chunk = vec![0; CHUNK];
        loop {
            self.transfer(&mut chunk);
            if ending.is_none() {
                ending = self.child.try_reap()?;
            }
            if let Some(ending) = ending {
                pidfd = None;
                if self.pipes.iter().flatten().all(|pipe| pipe.socket.is_none()) {
                    return Ok(ending);
                }
            }
            if isolate.exit().is_some() {
                self.stop(libc::ECANCELED);
                return Err(io::Error::from_raw_os_error(libc::ECANCELED));
            }
            match self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now())) {
                Some(Duration::ZERO) => self.stop(libc::ETIMEDOUT),
                left => self.poll(pidfd.as_ref(), left.unwrap_or(longest_wait).min(longest_wait)),
            }
        }
    }

    /// Writes and reads once on each pipe, without waiting.
    fn transfer(&mut self, chunk: &mut [u8]) {
        let mut is_too_much = false;
        for pipe in self.pipes.iter_mut().flatten() {
            if let Err(error) = pipe.write() {
                self.failure.get_or_insert(error);
            }
            let bytes = pipe.read(chunk);
            let has_memory = self.charge.try_resize(self.charge.bytes() + bytes.len()).is_ok()
                && pipe.output.try_reserve(bytes.len()).is_ok();
            if has_memory {
                pipe.output.extend_from_slice(bytes);
            }
            is_too_much |= !has_memory || bytes.len() > self.room;
            self.room = self.room.saturating_sub(bytes.len());
        }
        if is_too_much {
            self.stop(libc::ENOBUFS);
        }
    }

    /// Signals the child, and closes the pipes, which the child's own children may be keeping open.
    fn stop(&mut self, errno: i32) {
        self.failure.get_or_insert(io::Error::from_raw_os_error(errno));
        self.deadline = None;
        if self.child.kill(self.kill_signal).is_err() {
            _ = self.child.kill(libc::SIGKILL);
        }
        self.pipes.iter_mut().flatten().for_each(|pipe| pipe.socket = None);
    }

    fn poll(&self, pidfd: Option<&OwnedFd>, timeout: Duration) {
        let pipes = self.pipes.iter().flatten().filter_map(|pipe| {
            let writing = if pipe.written < pipe.input.len() { libc::POLLOUT } else { 0 };
            Some((pipe.socket.as_ref()?.as_raw_fd(), libc::POLLIN | writing))
        });
        let watched = pipes.chain(pidfd.map(|pidfd| (pidfd.as_raw_fd(), libc::POLLIN)));
        let mut entries: Vec<_> =
            watched.map(|(fd, events)| libc::pollfd { fd, events, revents: 0 }).collect();
        // SAFETY: the pointer and the count are those of `entries`. After a failure the caller tries everything again.
        unsafe {
            libc::poll(entries.as_mut_ptr(), entries.len() as _, timeout.as_micros().div_ceil(1000) as _)
        };
    }
}

struct SyncPipe {
    /// `None` once the child's end is closed.
    socket: Option<UnixStream>,
    input: Vec<u8>,
    written: usize,
    output: Vec<u8>,
}

impl SyncPipe {
    fn new(socket: UnixStream, input: Vec<u8>) -> Self {
        if input.is_empty() {
            _ = socket.shutdown(Shutdown::Write);
        }
        Self { socket: Some(socket), input, written: 0, output: Vec::new() }
    }

    fn write(&mut self) -> io::Result<()> {
        let Some(socket) = self.socket.as_ref().filter(|_| self.written < self.input.len()) else {
            return Ok(());
        };
        match net::send(socket, &self.input[self.written..], SendFlags::DONTWAIT | SendFlags::NOSIGNAL) {
            Ok(count) => self.written += count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Err(error) => {
                self.written = self.input.len();
                return Err(error.into());
            }
        }
        if self.written == self.input.len() {
            _ = socket.shutdown(Shutdown::Write);
        }
        Ok(())
    }

    /// A child that leaves input unread resets the socket, which is one more way for the output to end.
    fn read<'a>(&mut self, chunk: &'a mut [u8]) -> &'a [u8] {
        match self.socket.as_ref().map(|socket| net::recv(socket, &mut *chunk, RecvFlags::DONTWAIT)) {
            Some(Ok((count @ 1.., _))) => return &chunk[..count],
            Some(Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            _ => self.socket = None,
        }
        &[]
    }
}
