//! The CPU time that a tenant is charged and that no request's record shows: loading, work after a response,
//! timers, and moving bodies. It gets records of its own, so that the access log adds up to all that was charged.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};

use crate::dispatch::Dispatcher;
use crate::sched::{Group, Nanos, nanos, nanotime};
use crate::serve::log::{Log, LogSubject};

/// A background record is written once this much CPU time is unreported, or once any has been unreported for
/// `LONGEST_DELAY`.
const LARGE_AMOUNT: Nanos = 50_000_000;
const LONGEST_DELAY: Nanos = 60_000_000_000;

/// One tenant's CPU account. It stays open while the tenant is in memory or any of its isolates lives.
pub struct CpuBill {
    tenant: String,
    group: Arc<Group>,
    /// CPU time that is already in the access log: that of finished requests, and of background records.
    accounted: AtomicU64,
    state: Mutex<BillState>,
}

struct BillState {
    dispatchers: Vec<Weak<Dispatcher>>,
    /// The tenant's latest version, which background records name.
    version: Option<String>,
    settled_at: Nanos,
}

/// The open CPU accounts of all tenants. Empty if there is no access log.
#[derive(Default)]
pub struct CpuBills(Mutex<Vec<Arc<CpuBill>>>);

impl CpuBills {
    pub fn open(&self, tenant: &str, group: Arc<Group>) -> Arc<CpuBill> {
        let state = Mutex::new(BillState { dispatchers: Vec::new(), version: None, settled_at: nanotime() });
        let bill = Arc::new(CpuBill { tenant: tenant.into(), group, accounted: 0.into(), state });
        self.0.lock().unwrap().push(bill.clone());
        bill
    }

    /// Writes the background records that are due. `is_last` says that the process is about to exit.
    pub fn settle(&self, log: &Log, is_last: bool) {
        let mut open = self.0.lock().unwrap();
        let closed: Vec<_> = open.extract_if(.., |bill| Arc::strong_count(bill) == 1).collect();
        let still_open = open.clone();
        drop(open);
        closed.iter().for_each(|bill| bill.settle(log, true));
        still_open.iter().for_each(|bill| bill.settle(log, is_last));
    }
}

impl CpuBill {
    pub fn add_dispatcher(&self, dispatcher: &Arc<Dispatcher>) {
        let dispatchers = &mut self.state.lock().unwrap().dispatchers;
        dispatchers.retain(|dispatcher| dispatcher.strong_count() > 0);
        dispatchers.push(Arc::downgrade(dispatcher));
    }

    pub fn set_version(&self, version: String) {
        self.state.lock().unwrap().version = Some(version);
    }

    /// Notes time that is in a request's own record.
    pub fn add_request(&self, cpu: Nanos) {
        self.accounted.fetch_add(cpu, SeqCst);
    }

    fn settle(&self, log: &Log, is_last: bool) {
        // The charged total is read before the parts that are subtracted from it. Time that is charged meanwhile is
        // then left for the next record, and is never billed twice.
        let charged = nanos(self.group.cpu_time());
        if charged <= self.accounted.load(SeqCst) {
            return;
        }
        let mut state = self.state.lock().unwrap();
        let dispatchers: Vec<_> = state.dispatchers.iter().filter_map(Weak::upgrade).collect();
        let in_flight: Nanos = dispatchers.iter().map(|dispatcher| dispatcher.cpu_in_flight()).sum();
        let due = charged.saturating_sub(in_flight + self.accounted.load(SeqCst));
        if due >= LARGE_AMOUNT || (due > 0 && (is_last || nanotime() - state.settled_at >= LONGEST_DELAY)) {
            self.accounted.fetch_add(due, SeqCst);
            state.settled_at = nanotime();
            log.write_background(
                LogSubject { version: state.version.as_deref(), ..LogSubject::tenant(&self.tenant) },
                due,
            );
        }
        drop(state);
    }
}
