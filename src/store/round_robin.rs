//! A queue in which tenants take turns.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

/// Gives one item of each tenant in turn, and each tenant's items in their order.
pub struct RoundRobin<T> {
    /// No queue in the map is empty.
    queues: HashMap<Arc<str>, VecDeque<T>>,
    /// The keys of `queues`, with the next to be served first.
    order: VecDeque<Arc<str>>,
}

impl<T> Default for RoundRobin<T> {
    fn default() -> Self {
        Self { queues: HashMap::new(), order: VecDeque::new() }
    }
}

impl<T> RoundRobin<T> {
    pub fn push(&mut self, tenant: Arc<str>, item: T) {
        self.queue_of(tenant).push_back(item);
    }

    /// Returns an unfinished item, which is then the first of its tenant's at that tenant's next turn.
    pub fn put_back(&mut self, tenant: Arc<str>, item: T) {
        self.queue_of(tenant).push_front(item);
    }

    pub fn pop(&mut self) -> Option<(Arc<str>, T)> {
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

    fn queue_of(&mut self, tenant: Arc<str>) -> &mut VecDeque<T> {
        self.queues.entry(tenant).or_insert_with_key(|tenant| {
            self.order.push_back(tenant.clone());
            VecDeque::new()
        })
    }
}

#[test]
fn a_latecomer_waits_for_one_item_of_each_other_tenant() {
    let mut queue = RoundRobin::default();
    for (tenant, item) in [("busy", 1), ("busy", 2), ("busy", 3), ("late", 4), ("late", 5)] {
        queue.push(tenant.into(), item);
    }
    let (tenant, unfinished) = queue.pop().unwrap();
    queue.put_back(tenant, unfinished);
    let items: Vec<_> = std::iter::from_fn(|| queue.pop()).map(|(_, item)| item).collect();
    assert_eq!(items, [4, 1, 5, 2, 3]);
    assert!(queue.is_empty());
}
