//! The stored responses, by key and in the order of their last use.

use std::collections::BTreeMap;
use std::sync::Arc;

use hyper::body::Bytes;

use super::policy::CachePolicy;
use super::{CacheHeaders, CachedHead};
use crate::sched::Nanos;

/// How many responses one key may have through `Vary`. This bounds the work of a lookup.
const MAX_VARIANTS: usize = 64;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct HttpCacheKey {
    /// `None` is the default cache.
    pub cache_name: Option<String>,
    pub url: String,
}

pub struct HttpCacheEntry {
    pub head: CachedHead,
    pub terms: CachePolicy,
    pub body: Bytes,
    /// The bytes that the entry takes, including its key and its headers.
    pub size: usize,
}

/// A number that grows with each use of an entry.
type Use = u64;

#[derive(Default)]
pub struct HttpCacheEntries {
    /// The variants of each key, in the order in which they were stored. No list is empty.
    by_key: BTreeMap<Arc<HttpCacheKey>, Vec<(Use, Arc<HttpCacheEntry>)>>,
    by_use: BTreeMap<Use, Arc<HttpCacheKey>>,
    last_use: Use,
    size: usize,
}

impl HttpCacheKey {
    pub(super) fn size(&self) -> usize {
        self.cache_name.as_ref().map_or(0, String::len) + self.url.len()
    }
}

impl HttpCacheEntries {
    pub fn find(
        &mut self,
        key: &HttpCacheKey,
        request: &CacheHeaders,
        now: Nanos,
    ) -> Option<Arc<HttpCacheEntry>> {
        self.remove_if(key, |_, entry| !entry.terms.is_fresh(now));
        let (used, entry) =
            self.by_key.get_mut(key)?.iter_mut().find(|(_, entry)| entry.terms.suits(request))?;
        let key = self.by_use.remove(used)?;
        self.last_use += 1;
        *used = self.last_use;
        self.by_use.insert(self.last_use, key);
        Some(entry.clone())
    }

    /// Stores a response. It replaces the same variant, and variants whose `Vary` names other headers, so that at
    /// most one variant suits any request.
    pub fn insert(&mut self, key: HttpCacheKey, entry: HttpCacheEntry) {
        let new = &entry.terms.varies;
        self.remove_if(&key, |_, HttpCacheEntry { terms: CachePolicy { varies: old, .. }, .. }| {
            old == new || !old.iter().map(|(name, _)| name).eq(new.iter().map(|(name, _)| name))
        });
        if let Some(variants) = self.by_key.get(&key).filter(|variants| variants.len() >= MAX_VARIANTS) {
            let oldest = variants.iter().map(|(used, _)| *used).min();
            self.remove_if(&key, |used, _| Some(used) == oldest);
        }
        let key = self.by_key.get_key_value(&key).map_or_else(|| Arc::new(key), |(known, _)| known.clone());
        self.last_use += 1;
        self.size += entry.size;
        self.by_use.insert(self.last_use, key.clone());
        self.by_key.entry(key).or_default().push((self.last_use, Arc::new(entry)));
    }

    /// Removes every variant of `key`, and returns whether one was still fresh.
    pub fn delete(&mut self, key: &HttpCacheKey, now: Nanos) -> bool {
        let was_fresh =
            self.by_key.get(key).into_iter().flatten().any(|(_, entry)| entry.terms.is_fresh(now));
        self.remove_if(key, |_, _| true);
        was_fresh
    }

    /// Drops the least recently used entries until the rest fit in `limit` bytes.
    pub fn trim(&mut self, limit: usize) {
        while self.size > limit
            && let Some((oldest, key)) = self.by_use.pop_first()
        {
            self.remove_if(&key, |used, _| used == oldest);
        }
    }

    fn remove_if(&mut self, key: &HttpCacheKey, is_unwanted: impl Fn(Use, &HttpCacheEntry) -> bool) {
        let Some(variants) = self.by_key.get_mut(key) else { return };
        for (used, entry) in variants.extract_if(.., |(used, entry)| is_unwanted(*used, entry)) {
            self.by_use.remove(&used);
            self.size -= entry.size;
        }
        if variants.is_empty() {
            self.by_key.remove(key);
        }
    }
}
