//! A shared HTTP cache in memory, which a tenant fills and reads through `caches`.
//!
//! `policy.rs` says what may be stored, `entries.rs` what is dropped first, and `answer.rs` what a request gets.
//!
//! The stored responses stay within the limit. Responses that are still arriving, and dropped ones that are still
//! being read, take memory too. So each response holds a [`CacheReservation`] for as long as it exists, and all
//! reservations together stay within twice the limit. A response that gets none is not stored.

mod answer;
mod entries;
mod fields;
mod policy;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

pub use answer::CachedResponse;
pub use entries::HttpCacheKey;
use entries::{HttpCacheEntries, HttpCacheEntry};
pub use fields::CacheHeaders;
use hyper::body::Bytes;
use policy::CachePolicy;

use crate::sched::nanotime;

/// One response may take this fraction of the limit, so that it cannot push all others out.
const LARGEST_SHARE: usize = 4;

/// About what the maps and records take for one response, and for one header, beside their text.
const ENTRY_OVERHEAD: usize = 768;
const FIELD_OVERHEAD: usize = 96;

/// One tenant's cache. It stores nothing until [`set_limit`](Self::set_limit) is called.
#[derive(Default)]
pub struct HttpCache {
    limit: AtomicUsize,
    reserved: Arc<AtomicUsize>,
    entries: Mutex<HttpCacheEntries>,
}

/// A response without its body.
#[derive(Clone)]
pub struct CachedHead {
    pub status: u16,
    pub reason: String,
    pub fields: CacheHeaders,
}

/// A response that is being stored while its body arrives. Dropping it before `finish` stores nothing.
pub struct Put {
    cache: Arc<HttpCache>,
    key: HttpCacheKey,
    head: CachedHead,
    terms: CachePolicy,
    body: ReservedBody,
}

struct ReservedBody {
    bytes: Vec<u8>,
    reservation: CacheReservation,
}

/// Bytes that count in `HttpCache::reserved` until this value is dropped.
struct CacheReservation {
    reserved: Arc<AtomicUsize>,
    size: usize,
}

impl HttpCache {
    /// The memory that the cache takes, including the responses that are arriving or still being read.
    pub fn bytes(&self) -> usize {
        self.reserved.load(Relaxed)
    }

    pub fn set_limit(&self, limit: usize) {
        self.limit.store(limit, Relaxed);
        // The server must not wait for a lock that a tenant's thread holds. If the lock is taken, the next put trims.
        if let Ok(mut entries) = self.entries.try_lock() {
            entries.trim(limit);
        }
    }

    /// `None` if the response may not be stored, or there is no room for it.
    pub fn begin_put(
        self: &Arc<Self>,
        key: HttpCacheKey,
        request: &CacheHeaders,
        mut head: CachedHead,
    ) -> Option<Put> {
        let terms = policy::terms(request, &head)?;
        policy::remove_unshared_fields(&mut head.fields);
        let size = ENTRY_OVERHEAD + key.size() + head.reason.len() + head.fields.size() + terms.size();
        let reservation = CacheReservation { reserved: self.reserved.clone(), size: 0 };
        let body = ReservedBody { bytes: Vec::new(), reservation };
        Put { cache: self.clone(), key, head, terms, body }.reserve(size)
    }

    pub fn find(&self, key: &HttpCacheKey, request: &CacheHeaders) -> Option<CachedResponse> {
        let now = nanotime();
        let entry = self.entries.lock().unwrap().find(key, request, now)?;
        Some(answer::answer(&entry, request, now))
    }

    /// Removes every variant, and returns whether one was still fresh.
    pub fn delete(&self, key: &HttpCacheKey) -> bool {
        self.entries.lock().unwrap().delete(key, nanotime())
    }
}

impl Put {
    /// `None` if the response has outgrown its room.
    pub fn append(self, bytes: &[u8]) -> Option<Self> {
        let mut put = self.reserve(bytes.len())?;
        put.body.bytes.try_reserve(bytes.len()).ok()?;
        put.body.bytes.extend_from_slice(bytes);
        Some(put)
    }

    pub fn finish(self) {
        let Self { cache, key, head, terms, mut body } = self;
        body.bytes.shrink_to_fit();
        let entry =
            HttpCacheEntry { head, terms, size: body.reservation.size, body: Bytes::from_owner(body) };
        let mut entries = cache.entries.lock().unwrap();
        entries.insert(key, entry);
        entries.trim(cache.limit.load(Relaxed));
    }

    fn reserve(mut self, more: usize) -> Option<Self> {
        let limit = self.cache.limit.load(Relaxed);
        let reservation = &mut self.body.reservation;
        reservation.size += more;
        let total = reservation.reserved.fetch_add(more, Relaxed) + more;
        (reservation.size <= limit / LARGEST_SHARE && total <= 2 * limit).then_some(self)
    }
}

impl AsRef<[u8]> for ReservedBody {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for CacheReservation {
    fn drop(&mut self) {
        self.reserved.fetch_sub(self.size, Relaxed);
    }
}
