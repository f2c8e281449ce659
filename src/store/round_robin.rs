//! A queue in which tenants take turns.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::Arc;

/// Gives one item of each tenant in turn, and each tenant's items in their order.
pub struct RoundRobin<T, Tenant = Arc<str>> {
    /// No queue in the map is empty.
    queues: HashMap<Tenant, VecDeque<T>>,
    /// The keys of `queues`, with the next to be served first.
    order: VecDeque<Tenant>,
}

impl<T, Tenant> Default for RoundRobin<T, Tenant> {
    fn default() -> Self {
        Self { queues: HashMap::new(), order: VecDeque::new() }
    }
}

impl<T, Tenant: Clone + Eq + Hash> RoundRobin<T, Tenant> {
    pub fn push(&mut self, tenant: Tenant, item: T) {
        self.queue_of(tenant).push_back(item);
    }

    /// Returns an unfinished item, which is then the first of its tenant's at that tenant's next turn.
    pub fn put_back(&mut self, tenant: Tenant, item: T) {
        self.queue_of(tenant).push_front(item);
    }

    pub fn pop(&mut self) -> Option<(Tenant, T)> {
        let tenant = self.order.pop_front()?;
        let queue = self.queues.get_mut(&tenant)?;
        let item = queue.pop_front()?;
        if queue.is_empty() {
            self.queues.remove(&tenant);
        } else {
            self.order.push_back(tenant.clone());
        }
        Some((tenant, item))
    }

    pub fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    fn queue_of(&mut self, tenant: Tenant) -> &mut VecDeque<T> {
        self.queues.entry(tenant).or_insert_with_key(|tenant| {
            self.order.push_back(tenant.clone());
            VecDeque::new()
        })
    }
}

#[test]
fn a_latecomer_waits_for_one_item_of_each_other_tenant() {
    let mut queue = RoundRobin::<_>::default();
    for (tenant, item) in [("busy", 1), ("busy", 2), ("busy", 3), ("late", 4), ("late", 5)] {
        queue.push(tenant.into(), item);
    }
    let (tenant, unfinished) = queue.pop().unwrap();
    queue.put_back(tenant, unfinished);
    let items: Vec<_> = std::iter::from_fn(|| queue.pop()).map(|(_, item)| item).collect();
    assert_eq!(items, [4, 1, 5, 2, 3]);
    assert!(queue.is_empty());
}
