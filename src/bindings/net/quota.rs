//! Adapts an isolate's budget to the `Quota` trait of the network code.

use std::io;
use std::sync::Arc;

use futures_lite::future::Boxed;

use crate::bindings::os_error::over_limit;
use crate::bindings::permits::permit;
use crate::engine::budget::{self, Budget, Counted, QuotaPermit};
use crate::engine::native::Result;
use crate::net::{MemoryGauge, NetAccess, Quota, QuotaToken};
use crate::sched::Nanos;

/// The isolate's permissions, and its budget's limits.
pub fn net_access(isolate: &v8::Isolate) -> NetAccess {
    let quota = Budget::of(isolate).map(|budget| Arc::new(BudgetQuota(budget)) as _);
    NetAccess { permit: permit(isolate), quota }
}

/// Takes one socket from the quota, and fails at the limit instead of waiting.
pub fn take_socket(isolate: &mut v8::Isolate) -> io::Result<QuotaToken> {
    to_token(budget::take(isolate, Counted::Sockets))
}

pub fn to_token(quota_permit: Result<QuotaPermit>) -> io::Result<QuotaToken> {
    Ok(Some(Arc::new(quota_permit.map_err(over_limit)?)))
}

struct BudgetQuota(Arc<Budget>);

impl BudgetQuota {
    fn wait_for(&self, counted: Counted) -> Boxed<io::Result<QuotaToken>> {
        let claim = self.0.claim(counted);
        Box::pin(async { to_token(claim.granted().await) })
    }
}

impl Quota for BudgetQuota {
    fn spare_socket(&self) -> io::Result<QuotaToken> {
        to_token(self.0.take_if_plentiful(Counted::Sockets))
    }

    fn wait_for_socket(&self) -> Boxed<io::Result<QuotaToken>> {
        self.wait_for(Counted::Sockets)
    }

    fn wait_for_lookup(&self) -> Boxed<io::Result<QuotaToken>> {
        self.wait_for(Counted::Lookups)
    }

    fn waiting_since(&self) -> Option<Nanos> {
        self.0.waiting_since(Counted::Sockets)
    }

    fn gauge(&self) -> MemoryGauge {
        let mut charge = self.0.charge(0);
        Box::new(move |bytes| charge.try_resize(bytes).map_err(over_limit))
    }
}
