//! Counting what each tenant uses, and reporting that to the supervisor, which keeps it.

use std::sync::{Arc, Mutex};

use super::Server;
use crate::sched::Group;
use crate::serve::protocol::ProcessMessage;
use crate::store::TenantUsage;

/// One tenant's usage that has not been reported. It stays open while the tenant is in memory or any of its isolates
/// lives.
pub struct UsageMeter {
    tenant: String,
    group: Arc<Group>,
    state: Mutex<MeterState>,
}

#[derive(Default)]
struct MeterState {
    counted: TenantUsage,
    reported_cpu_us: i64,
}

/// The open meters of all tenants.
#[derive(Default)]
pub struct UsageMeters(Mutex<Vec<Arc<UsageMeter>>>);

impl UsageMeters {
    pub fn open(&self, tenant: &str, group: Arc<Group>) -> Arc<UsageMeter> {
        let meter = Arc::new(UsageMeter { tenant: tenant.into(), group, state: Mutex::default() });
        self.0.lock().unwrap().push(meter.clone());
        meter
    }
}

impl UsageMeter {
    pub fn add(&self, usage: TenantUsage) {
        self.state.lock().unwrap().counted += usage;
    }

    fn take(&self) -> Option<(String, TenantUsage)> {
        let mut state = self.state.lock().unwrap();
        let total = self.group.cpu_time().as_micros() as i64;
        let cpu_us = total - std::mem::replace(&mut state.reported_cpu_us, total);
        let usage = TenantUsage { cpu_us, ..std::mem::take(&mut state.counted) };
        (usage != TenantUsage::default()).then(|| (self.tenant.clone(), usage))
    }
}

/// Sends all usage up to now. The future is ready once the supervisor has it.
pub fn report(server: &Server) -> impl Future<Output = ()> + use<> {
    let mut usage = Vec::new();
    if let Some(UsageMeters(meters)) = &server.usage {
        meters.lock().unwrap().retain(|meter| {
            let is_open = Arc::strong_count(meter) > 1;
            usage.extend(meter.take());
            is_open
        });
    }
    let received = (!usage.is_empty()).then(|| server.supervisor.ask::<(), _>(ProcessMessage::Usage(usage)));
    async {
        if let Some(received) = received {
            received.await;
        }
    }
}
