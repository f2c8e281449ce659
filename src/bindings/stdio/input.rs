//! Standard input, which stays in blocking mode because the shell shares that setting with this process.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use mio::unix::SourceFd;

use crate::bindings::nested::is_nested;
use crate::bindings::os_error::os_error;
use crate::bindings::permits::permit;
use crate::engine::native::{Bytes, Js, Result};
use crate::engine::ops::{self, OpId};
use crate::engine::realm::{RealmState, state};
use crate::sched::{Direction, Io, Wait, blocking};

const CHUNK: usize = 64 << 10;

/// Standard input, registered with the netpoller. `None` if epoll refuses the descriptor, as it does for a file or
/// a device that is always ready.
struct StdinSource(Option<Arc<Io<SourceFd<'static>>>>);

impl Default for StdinSource {
    fn default() -> Self {
        Self(Io::new(SourceFd(&0)).ok().map(Arc::new))
    }
}

impl RealmState for StdinSource {}

/// Calls `done` when a read may find something. Waiting takes no input, so a script that has stopped reading meanwhile
/// leaves all of it to a child that shares the descriptor.
pub fn wait_for_input(js: &mut Js, done: v8::Local<v8::Function>) -> Result<OpId> {
    let source = if has_input(js) { state::<StdinSource>(js).0.clone() } else { None };
    Ok(ops::start(js, done, async move {
        if let Some(source) = source {
            let check = |_: &_| if is_ready() { Ok(()) } else { Err(ErrorKind::WouldBlock.into()) };
            _ = source.when_ready(Direction::Read, check).await;
        }
        Ok(())
    }))
}

/// Returns some bytes, or none at the end, or `None` if the read would block.
pub fn read(js: &mut Js) -> Result<Option<Bytes>> {
    if !has_input(js) {
        return Ok(Some(Bytes(Vec::new())));
    }
    // What the netpoller cannot watch is read in any case, since waiting for it returns at once.
    if state::<StdinSource>(js).0.is_some() && !is_ready() {
        return Ok(None);
    }
    let mut chunk = vec![0; CHUNK];
    let count =
        blocking(Wait::File, || rustix::io::retry_on_intr(|| rustix::io::read(io::stdin(), &mut chunk)));
    chunk.truncate(count.map_err(|error| os_error(error.into(), "read", None))?);
    chunk.shrink_to_fit();
    Ok(Some(Bytes(chunk)))
}

/// A restricted or nested program's input is empty.
fn has_input(js: &mut Js) -> bool {
    !permit(js).is_restricted() && !is_nested(js)
}

fn is_ready() -> bool {
    // SAFETY: `poll` needs as many valid entries as its count, and gets one entry and a count of 1.
    unsafe { libc::poll(&mut libc::pollfd { fd: 0, events: libc::POLLIN, revents: 0 }, 1, 0) != 0 }
}
