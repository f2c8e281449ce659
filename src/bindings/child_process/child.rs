//! A running child: waiting for its end, signalling it and reaping it.
//!
//! A child is reaped only when its script is about to hear of its end, so until then its id names no other process.
//! A child that has lost its script, as when a worker ends, is reaped by a G of its own.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use mio::unix::pipe::Receiver;
use rustix::process::{self, Pid, PidfdFlags, WaitId, WaitIdOptions, WaitOptions};

use super::command::ChildCommand;
use super::start::start;
use crate::bindings::os_error::os_error;
use crate::engine::native::{Js, Resource, Result};
use crate::engine::ops::{self, OpId};
use crate::sched::{self, Direction, Io, Scheduler, Spawn, Wait};

/// How often to look at a child that has no pidfd: before Linux 5.3, or when descriptors have run out.
pub const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// A child's exit code, or else the signal that ended it.
pub type ChildEnding = (Option<i32>, Option<i32>);

pub struct ChildHandle {
    pid: Pid,
    is_reaped: AtomicBool,
    scheduler: Scheduler,
}

impl ChildHandle {
    /// Starts the child, and closes this process's copies of the child's descriptors.
    pub fn start(command: ChildCommand) -> io::Result<Self> {
        let pid = sched::blocking(Wait::File, || start(&command))?;
        Ok(Self { pid, is_reaped: AtomicBool::new(false), scheduler: Scheduler::current() })
    }

    pub fn pid(&self) -> i32 {
        self.pid.as_raw_pid()
    }

    /// A descriptor that becomes readable when the child ends.
    pub fn pidfd(&self) -> Option<OwnedFd> {
        open_pidfd(self.pid)
    }

    pub fn kill(&self, signal: i32) -> io::Result<()> {
        if self.is_reaped.load(SeqCst) {
            return Err(io::Error::from_raw_os_error(libc::ESRCH));
        }
        // SAFETY: `kill` takes no pointers, and accepts any numbers.
        if unsafe { libc::kill(self.pid(), signal) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// Returns `None` while the child runs. Fails if other code, such as an embedder's, has reaped the child.
    pub fn try_reap(&self) -> io::Result<Option<ChildEnding>> {
        let status = process::waitpid(Some(self.pid), WaitOptions::NOHANG);
        self.is_reaped.store(!matches!(status, Ok(None)), SeqCst);
        Ok(status?.map(|(_, status)| (status.exit_status(), status.terminating_signal())))
    }
}

impl Drop for ChildHandle {
    fn drop(&mut self) {
        if self.is_reaped.load(SeqCst) || !matches!(self.try_reap(), Ok(None)) {
            return;
        }
        let pid = self.pid;
        Spawn::on(self.scheduler.clone(), "child reaper").spawn(async move {
            ended(pid).await;
            _ = process::waitpid(Some(pid), WaitOptions::NOHANG);
        });
    }
}

/// Calls `done` when the child can be reaped.
pub fn wait(js: &mut Js, child: Resource<ChildHandle>, done: v8::Local<v8::Function>) -> Result<OpId> {
    let child = child.0;
    Ok(ops::start(js, done, async move {
        ended(child.pid).await;
        drop(child);
        Ok(())
    }))
}

pub fn reap(_: &mut Js, child: Resource<ChildHandle>) -> Result<Option<ChildEnding>> {
    child.try_reap().map_err(|error| os_error(error, "waitpid", None))
}

pub fn kill(_: &mut Js, child: Resource<ChildHandle>, signal: i32) -> Result<()> {
    child.kill(signal).map_err(|error| os_error(error, "kill", None))
}

async fn ended(pid: Pid) {
    let has_ended = || {
        let without_reaping = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        !matches!(process::waitid(WaitId::Pid(pid), without_reaping), Ok(None))
    };
    // mio has no type for a pidfd, and a pipe's `Receiver` registers any descriptor that it owns.
    if let Some(pidfd) = open_pidfd(pid).and_then(|pidfd| Io::new(Receiver::from(pidfd)).ok()) {
        let check = |_: &_| if has_ended() { Ok(()) } else { Err(io::ErrorKind::WouldBlock.into()) };
        _ = pidfd.when_ready(Direction::Read, check).await;
    }
    while !has_ended() {
        sched::sleep(POLL_INTERVAL).await;
    }
}

fn open_pidfd(pid: Pid) -> Option<OwnedFd> {
    process::pidfd_open(pid, PidfdFlags::empty()).ok()
}
