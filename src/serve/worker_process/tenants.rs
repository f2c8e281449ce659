//! The tenants that are in memory.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, RwLock, Weak};

use super::Server;
use super::tenant::{Tenant, folder_stamp};
use crate::dispatch::Dispatcher;
use crate::sched::{Nanos, nanotime};

/// A check of a tenant's files takes some microseconds, which adds up when hundreds of tenants are busy. So the checks
/// that requests make are this far apart on average, unless a tenant would wait longer than `LONGEST_CHECK_PERIOD`.
const CHECK_SPACING: Nanos = 2_000_000;
const LONGEST_CHECK_PERIOD: Nanos = 1_000_000_000;

#[derive(Default)]
pub struct Tenants {
    by_name: RwLock<HashMap<String, Arc<Tenant>>>,
    /// Isolates of old versions, which have requests to finish, by tenant and oldest first.
    retiring: Mutex<HashMap<String, Vec<Weak<Dispatcher>>>>,
    /// The latest result of `next_check_time`.
    last_check_time: AtomicU64,
}

impl Tenants {
    #[inline]
    pub fn get(&self, name: &str) -> Option<Arc<Tenant>> {
        self.by_name.read().unwrap().get(name).cloned()
    }

    /// Returns the tenant, creating it if need be. `None` if there is no such folder. `name` must have no slash and no
    /// leading dot.
    pub fn find(&self, server: &'static Server, name: &str) -> Option<Arc<Tenant>> {
        self.get(name).or_else(|| {
            folder_stamp(server, name)?;
            let mut by_name = self.by_name.write().unwrap();
            Some(by_name.entry(name.into()).or_insert_with(|| Arc::new(Tenant::new(server, name))).clone())
        })
    }

    /// The earliest time for the next check of a tenant that a request has just checked.
    pub fn next_check_time(&self) -> Nanos {
        let now = nanotime();
        let time =
            (self.last_check_time.load(Relaxed).max(now) + CHECK_SPACING).min(now + LONGEST_CHECK_PERIOD);
        self.last_check_time.store(time, Relaxed);
        time
    }

    pub fn all(&self) -> Vec<Arc<Tenant>> {
        self.by_name.read().unwrap().values().cloned().collect()
    }

    /// Removes a tenant from memory. Its requests in flight finish, and later requests load it afresh.
    pub fn evict(&self, tenant: &Arc<Tenant>) {
        let mut by_name = self.by_name.write().unwrap();
        let mut state = tenant.lock();
        if !std::mem::replace(&mut state.is_evicted, true) {
            by_name.remove(tenant.name());
        }
        let version = state.version.take();
        drop(by_name);
        drop(state);
        if let Some(version) = version {
            version.dispatchers.iter().for_each(|dispatcher| self.retire(tenant, dispatcher));
            tenant.server.resources.mark_folder_unused(version.home());
        }
    }

    pub fn retire(&self, tenant: &Tenant, dispatcher: &Arc<Dispatcher>) {
        dispatcher.retire();
        if !dispatcher.has_ended() {
            self.retiring
                .lock()
                .unwrap()
                .entry(tenant.name().into())
                .or_default()
                .push(Arc::downgrade(dispatcher));
        }
    }

    pub fn retiring(&self) -> impl Iterator<Item = Arc<Dispatcher>> + use<> {
        self.retiring_by_tenant().into_iter().flat_map(|(_, dispatchers)| dispatchers)
    }

    pub fn retiring_by_tenant(&self) -> Vec<(String, Vec<Arc<Dispatcher>>)> {
        let mut retiring = self.retiring.lock().unwrap();
        retiring
            .values_mut()
            .for_each(|dispatchers| dispatchers.retain(|dispatcher| dispatcher.strong_count() > 0));
        retiring.retain(|_, dispatchers| !dispatchers.is_empty());
        let copy = retiring.clone();
        drop(retiring);
        let running = |dispatchers: Vec<Weak<Dispatcher>>| {
            dispatchers
                .iter()
                .filter_map(Weak::upgrade)
                .filter(|dispatcher| !dispatcher.has_ended())
                .collect()
        };
        copy.into_iter().map(|(name, dispatchers)| (name, running(dispatchers))).collect()
    }
}
