//! How a worker process has the supervisor rename or link a file, where Landlock will not let it: see
//! `permissions/moves.rs`.
//!
//! The worker process makes a pair of sockets, queues the two folders and names on it, and sends the other end with its
//! request. The answer, which is an error's number or none, comes back on that pair.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use rustix::io::Errno;

use super::lease::{receive, send, socket_pair};
use crate::permissions::{FolderEntry, Move, Mover, Sandbox};

/// Starts serving moves in the supervisor. Returns the worker process's end of the channel, or `None` if a process in
/// this sandbox needs no help.
pub fn offer(sandbox: &Sandbox) -> io::Result<Option<OwnedFd>> {
    let Some(mover) = Mover::for_sandbox(sandbox) else { return Ok(None) };
    let (channel, process_end) = socket_pair()?;
    // Moves run on a thread of their own, so that a slow disk holds up nothing else. The thread ends when the worker
    // process does.
    std::thread::Builder::new().name("moves".into()).spawn(move || {
        while let Ok(Some((kind, pair))) = receive(channel.as_fd()) {
            let Some(pair) = pair else { continue };
            let outcome =
                receive_entry(&pair).and_then(|from| mover.make(kind, [from, receive_entry(&pair)?]));
            let errno = outcome.err().map(|error| error.raw_os_error().unwrap_or(libc::EIO));
            // Sending fails only if the worker process has gone.
            let _ = send(pair.as_fd(), &errno, None);
        }
    })?;
    Ok(Some(process_end))
}

fn receive_entry(pair: &OwnedFd) -> io::Result<FolderEntry> {
    match receive(pair.as_fd())? {
        Some((name, Some(folder))) => Ok(FolderEntry { folder, name }),
        // The kernel drops a descriptor for which its receiver has no room.
        _ => Err(Errno::MFILE.into()),
    }
}

/// Makes this worker process send its moves to the supervisor. Each move blocks until the supervisor answers.
pub fn delegate(channel: OwnedFd) {
    Move::delegate_to(Box::new(move |kind, entries| {
        let (pair, other_end) = socket_pair()?;
        for entry in entries {
            send(pair.as_fd(), &entry.name, Some(entry.folder.as_fd()))?;
        }
        send(channel.as_fd(), &kind, Some(other_end.as_fd()))?;
        drop(other_end);
        let (errno, _) = receive::<Option<i32>>(pair.as_fd())?.ok_or(Errno::MFILE)?;
        errno.map_or(Ok(()), |errno| Err(io::Error::from_raw_os_error(errno)))
    }));
}
