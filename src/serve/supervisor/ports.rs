//! The ports that tenants have been granted and listen on.
//!
//! The supervisor holds each socket and lends it to every isolate of its tenant, old or new, in any worker process.
//! When the last lease ends, the supervisor has the tenant loaded, and closes the port only if the tenant takes no new
//! lease. Meanwhile connections wait in the kernel's backlog.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use mio::net::UnixDatagram;

use super::Supervisor;
use crate::sched::{self, Direction, Io};
use crate::serve::lease::{self, PortAnswer, PortRequest};
use crate::serve::protocol::SupervisorMessage;

/// A tenant that listens and at once fails is loaded again no more often than this.
const SHORTEST_LEASE: Duration = Duration::from_millis(250);

/// How often a tenant that may listen, and does not, is looked at.
const LOAD_PERIOD: Duration = Duration::from_secs(1);

/// The open ports, by tenant and address. A port stays open while a G runs `serve_lease` for it.
#[derive(Default)]
pub struct OpenPorts(HashMap<(String, SocketAddr), Weak<OpenPort>>);

struct OpenPort {
    socket: OwnedFd,
    /// Each lease that has not ended holds a clone.
    leases: Arc<()>,
}

impl Supervisor {
    /// Answers a worker process's requests for ports, for as long as it lives.
    pub(super) async fn lend_ports(self: Arc<Self>, channel: Io<UnixDatagram>) {
        let receive = |channel: &UnixDatagram| lease::receive::<PortRequest>(channel.as_fd());
        while let Ok(Some((request, lease))) = channel.when_ready(Direction::Read, receive).await {
            if let Some(Ok(lease)) = lease.map(pollable) {
                sched::spawn("port", self.clone().serve_lease(request, lease));
            }
        }
    }

    async fn serve_lease(self: Arc<Self>, request: PortRequest, lease: Io<UnixDatagram>) {
        let port = self.open_port(&request);
        let answer: PortAnswer = port.as_ref().err().map(|error| error.raw_os_error().unwrap_or(libc::EIO));
        // If sending fails, the worker process has gone, and the wait below ends at once.
        let _ =
            lease::send(lease.get_ref().as_fd(), &answer, port.as_ref().ok().map(|port| port.socket.as_fd()));
        let Ok(port) = port else { return };
        let held = port.leases.clone();
        let since = Instant::now();
        let _ = lease.when_ready(Direction::Read, |lease| lease.recv(&mut [0])).await;
        drop(held);
        if Arc::strong_count(&port.leases) == 1 && !self.pool.lock().unwrap().is_stopping {
            sched::sleep(SHORTEST_LEASE.saturating_sub(since.elapsed())).await;
            self.load(&request.tenant).await;
        }
    }

    fn open_port(&self, request: &PortRequest) -> io::Result<Arc<OpenPort>> {
        let key = (request.tenant.clone(), request.options.address);
        let OpenPorts(ports) = &mut *self.ports.lock().unwrap();
        ports.retain(|_, port| port.strong_count() > 0);
        if let Some(port) = ports.get(&key).and_then(Weak::upgrade) {
            return Ok(port);
        }
        let port = Arc::new(OpenPort { socket: request.options.open()?, leases: Arc::default() });
        ports.insert(key, Arc::downgrade(&port));
        Ok(port)
    }

    /// Keeps the tenants that have a grant of their own loaded, since their clients may know only their ports.
    pub(super) async fn load_listening_tenants(self: Arc<Self>) {
        while !self.pool.lock().unwrap().is_stopping {
            let mut names = self.catalog.lock().await.listeners();
            for ((name, _), port) in &self.ports.lock().unwrap().0 {
                if port.strong_count() > 0 {
                    names.remove(name);
                }
            }
            for name in names {
                self.load(&name).await;
            }
            sched::sleep(LOAD_PERIOD).await;
        }
    }

    /// Starts a tenant's isolates, unless they are running. Its worker process logs a failure.
    async fn load(self: &Arc<Self>, name: &str) {
        /// A worker process that has died is replaced within about a second.
        const ATTEMPTS: usize = 10;
        for _ in 0..ATTEMPTS {
            let process = self.with_catalog(|catalog| self.assign(catalog, name, None)).await;
            let Ok((process, _)) = process else { return };
            if process.link.ask(SupervisorMessage::Load(name.into())).await == Some(true) {
                return;
            }
            sched::sleep(Duration::from_millis(200)).await;
        }
    }
}

/// Registers a `SOCK_SEQPACKET` socket with the poller. Such a socket reads and writes as a datagram socket does.
pub fn pollable(socket: OwnedFd) -> io::Result<Io<UnixDatagram>> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    Io::new(socket.into())
}
