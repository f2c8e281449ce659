//! Checking that the host has what every tenant needs. A server whose host fails the check does not start.

use std::io;
use std::path::Path;

use super::Server;
use crate::permissions::{Access, Files, FinalLink, Permissions};

/// Call this inside the sandbox, where tenants run too.
pub fn check(server: &Server) -> io::Result<()> {
    let fail = |reason: String| io::Error::other(format!("no tenant could load on this host: {reason}"));
    check_files(&server.directory).map_err(|error| {
        let folder = server.directory.display();
        fail(format!("{folder} cannot be reached through /proc/thread-self/fd: {error}"))
    })?;
    check_executable_memory().map_err(|error| {
        fail(format!("V8 cannot make memory executable, as under MemoryDenyWriteExecute=yes: {error}"))
    })?;
    server.resources.check_room(server).map_err(fail)
}

fn check_files(directory: &Path) -> io::Result<()> {
    let files = Files::new(&Permissions::new(directory.into()));
    files.locate(directory, Access::Read, FinalLink::Follow)?.path.metadata().map(drop)
}

/// Asks for a page as V8 does for its code.
fn check_executable_memory() -> io::Result<()> {
    let size = rustix::param::page_size();
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: `mprotect` and `munmap` must not touch memory that is in use. They get only the page that `mmap` has just
    // made, which nothing points into.
    unsafe {
        let page = libc::mmap(std::ptr::null_mut(), size, libc::PROT_NONE, flags, -1, 0);
        if page == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let outcome = match libc::mprotect(page, size, libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        };
        libc::munmap(page, size);
        outcome
    }
}
