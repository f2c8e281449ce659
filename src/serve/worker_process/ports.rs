//! The ports that tenants listen on. The supervisor opens them, so that they outlast an isolate and this process.

use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, Weak};

use super::Server;
use crate::net::{ListenOptions, QuotaToken};
use crate::program::PortOpener;
use crate::sched::{Wait, blocking};
use crate::serve::lease::{self, Lease, PortRequest};

/// Opens ports for one tenant, and counts its open listeners.
pub struct TenantPorts {
    server: &'static Server,
    tenant: String,
    /// Every open listener of the tenant holds a clone.
    listeners: Arc<()>,
}

struct IsolatePorts {
    tenant: Arc<TenantPorts>,
    /// The addresses that this isolate listens on. A tenant's isolates share a port, but a second listener within one
    /// isolate is an error.
    taken: Mutex<Vec<(SocketAddr, Weak<Lease>)>>,
}

impl TenantPorts {
    pub fn new(server: &'static Server, tenant: &str) -> Arc<Self> {
        Arc::new(Self { server, tenant: tenant.into(), listeners: Arc::default() })
    }

    pub fn for_isolate(self: &Arc<Self>) -> Arc<dyn PortOpener> {
        Arc::new(IsolatePorts { tenant: self.clone(), taken: Mutex::default() })
    }

    pub fn are_open(&self) -> bool {
        Arc::strong_count(&self.listeners) > 1
    }
}

impl PortOpener for IsolatePorts {
    fn listen(&self, options: ListenOptions) -> io::Result<(OwnedFd, QuotaToken)> {
        let mut taken = self.taken.lock().unwrap();
        taken.retain(|(_, lease)| lease.strong_count() > 0);
        if taken.iter().any(|(address, _)| *address == options.address) {
            return Err(rustix::io::Errno::ADDRINUSE.into());
        }
        drop(taken);
        let request = PortRequest { tenant: self.tenant.tenant.clone(), options };
        let (socket, lease) =
            blocking(Wait::Io, || lease::request(&self.tenant.server.port_channel, &request))?;
        let lease = Arc::new(lease);
        self.taken.lock().unwrap().push((options.address, Arc::downgrade(&lease)));
        Ok((socket, Some(Arc::new((lease, self.tenant.listeners.clone())))))
    }
}
