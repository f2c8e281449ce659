//! Stream sockets of either family, TCP or Unix.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use rustix::net::{SocketFlags, acceptfrom_with};

use super::log::{Level, Log, LogSubject};
use crate::net::TcpStream;
use crate::sched::{self, Direction, Io, Nanos, nanotime};

/// How long a listener keeps quiet after it has logged a failure.
const QUIET: Nanos = 10_000_000_000;

/// Wraps a connected TCP or Unix socket. Reading and writing are the same for both families, so `TcpStream` serves for
/// both.
pub fn stream(socket: OwnedFd) -> io::Result<TcpStream> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    TcpStream::new(socket.into())
}

pub struct StreamListener {
    socket: Io<mio::net::TcpListener>,
    log: Log,
    quiet_until: AtomicU64,
}

/// A connection that does not block, and the address of its client if that came by TCP.
pub type Accepted = (OwnedFd, Option<IpAddr>);

impl StreamListener {
    pub fn new(socket: OwnedFd, log: Log) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&socket, true)?;
        Ok(Self { socket: Io::new(socket.into())?, log, quiet_until: 0.into() })
    }

    pub async fn accept(&self) -> Accepted {
        loop {
            match self.socket.when_ready(Direction::Read, accept).await {
                Ok(accepted) => return accepted,
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // Usually there is no descriptor to spare. The client waits in the kernel's backlog.
                Err(error) => {
                    self.report(&error);
                    sched::sleep(Duration::from_millis(10)).await;
                }
            }
        }
    }

    fn report(&self, error: &io::Error) {
        if nanotime() >= self.quiet_until.load(Relaxed) {
            self.quiet_until.store(nanotime() + QUIET, Relaxed);
            let message = format!("new connections must wait, since none can be accepted: {error}");
            self.log.write(Level::Error, LogSubject::default(), &message);
        }
    }

    /// The connections that are waiting now.
    pub fn backlog(&self) -> impl Iterator<Item = Accepted> {
        std::iter::from_fn(|| accept(self.socket.get_ref()).ok())
    }
}

fn accept(listener: &mio::net::TcpListener) -> io::Result<Accepted> {
    let (socket, address) = acceptfrom_with(listener, SocketFlags::CLOEXEC | SocketFlags::NONBLOCK)?;
    let address = address.and_then(|address| SocketAddr::try_from(address).ok());
    Ok((socket, address.map(|address| address.ip().to_canonical())))
}
