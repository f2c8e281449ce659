//! Signals, as something to await.

use std::ffi::c_int;
use std::io::{self, Read};
use std::os::unix::net::UnixStream;

use crate::sched::{Direction, Io};

/// A set of signals that, once registered, do nothing but wake [`next`](Self::next).
pub struct Signals(Io<mio::net::UnixStream>);

impl Signals {
    pub fn new(signals: &[c_int]) -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        let reader = Io::new(mio::net::UnixStream::from_std(reader))?;
        for &signal in signals {
            signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
        }
        Ok(Self(reader))
    }

    pub async fn next(&self) {
        // The writers are never closed, so a read can only succeed or wait.
        let _ = self.0.when_ready(Direction::Read, |mut pipe| pipe.read(&mut [0; 16])).await;
    }
}
