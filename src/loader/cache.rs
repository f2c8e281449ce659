//! A map shared between threads, which forgets what has not been used lately.
//!
//! New and used entries go into the young generation. When the young generation is full it becomes the old one, and
//! the previous old one is dropped. Rejected: exact LRU, which reorders a list on every hit.

use std::collections::HashMap;
use std::hash::Hash;
use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Charged to each entry on top of its own weight, for its slot and allocations.
const ENTRY_OVERHEAD: usize = 256;

/// Holds about `BUDGET` bytes. Values are cloned under the lock, so they should be `Arc`s.
pub struct GenerationalCache<K, V, const BUDGET: usize>(Mutex<Generations<K, V>>);

type Generation<K, V> = HashMap<K, (V, usize)>;

struct Generations<K, V> {
    young: Generation<K, V>,
    young_weight: usize,
    old: Generation<K, V>,
}

impl<K: Hash + Eq, V: Clone, const BUDGET: usize> GenerationalCache<K, V, BUDGET> {
    pub fn get(&self, key: &K) -> Option<V> {
        // Declared before the guard, so that evicted entries are freed after the lock is released.
        let _evicted;
        let mut generations = self.lock();
        if let Some((value, _)) = generations.young.get(key) {
            return Some(value.clone());
        }
        let (key, (value, weight)) = generations.old.remove_entry(key)?;
        _evicted = generations.add(key, value.clone(), weight, BUDGET);
        Some(value)
    }

    /// Stores and returns what `merge` makes of the present value, if there is one. `merge` runs under the lock.
    pub fn update(&self, key: K, weight: usize, merge: impl FnOnce(Option<&V>) -> V) -> V {
        // Declared before the guard, so that both are freed after the lock is released.
        let replaced;
        let _evicted;
        let mut generations = self.lock();
        replaced = generations.remove(&key);
        let value = merge(replaced.as_ref());
        _evicted = generations.add(key, value.clone(), weight + ENTRY_OVERHEAD, BUDGET);
        value
    }

    pub fn retain(&self, keep: impl Fn(&K) -> bool) {
        let _dropped_unlocked: Vec<_>;
        let mut guard = self.lock();
        let Generations { young, young_weight, old } = &mut *guard;
        let from_young =
            young.extract_if(|key, _| !keep(key)).inspect(|(_, (_, weight))| *young_weight -= weight);
        _dropped_unlocked = from_young.chain(old.extract_if(|key, _| !keep(key))).collect();
    }

    fn lock(&self) -> MutexGuard<'_, Generations<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K: Hash + Eq, V> Generations<K, V> {
    fn remove(&mut self, key: &K) -> Option<V> {
        if let Some((value, weight)) = self.young.remove(key) {
            self.young_weight -= weight;
            return Some(value);
        }
        self.old.remove(key).map(|(value, _)| value)
    }

    /// Inserts into the young generation. Returns the generation that this evicts, if any, for the caller to drop
    /// unlocked.
    fn add(&mut self, key: K, value: V, weight: usize, budget: usize) -> Option<Generation<K, V>> {
        let mut evicted = None;
        if self.young_weight + weight > budget / 2 {
            self.young_weight = 0;
            evicted = Some(mem::replace(&mut self.old, mem::take(&mut self.young)));
        }
        self.young_weight += weight;
        self.young.insert(key, (value, weight));
        evicted
    }
}

impl<K, V, const BUDGET: usize> Default for GenerationalCache<K, V, BUDGET> {
    fn default() -> Self {
        Self(Mutex::new(Generations { young: HashMap::new(), young_weight: 0, old: HashMap::new() }))
    }
}
