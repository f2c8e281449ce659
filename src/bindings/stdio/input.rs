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

/// Calls `done` with some bytes, or with none at the end. A restricted or nested program's input is empty.
pub fn read(js: &mut Js, done: v8::Local<v8::Function>) -> Result<OpId> {
    if permit(js).is_restricted() || is_nested(js) {
        return Ok(ops::start(js, done, async { Ok(Bytes(Vec::new())) }));
    }
    let source = state::<StdinSource>(js).0.clone();
    Ok(ops::start(js, done, async move {
        let chunk = match source {
            Some(source) => source.when_ready(Direction::Read, |_| read_if_ready()).await,
            None => read_chunk(),
        };
        chunk.map(Bytes).map_err(|error| os_error(error, "read", None))
    }))
}

fn read_if_ready() -> io::Result<Vec<u8>> {
    // SAFETY: `poll` needs as many valid entries as its count, and gets one entry and a count of 1.
    match unsafe { libc::poll(&mut libc::pollfd { fd: 0, events: libc::POLLIN, revents: 0 }, 1, 0) } {
        0 => Err(ErrorKind::WouldBlock.into()),
        _ => read_chunk(),
    }
}

fn read_chunk() -> io::Result<Vec<u8>> {
    let mut chunk = vec![0; CHUNK];
    let count = blocking(Wait::File, || rustix::io::read(io::stdin(), &mut chunk))?;
    chunk.truncate(count);
    chunk.shrink_to_fit();
    Ok(chunk)
}
