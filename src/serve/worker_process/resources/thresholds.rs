//! For each shared resource: how much the process may use, and what is too little to end a tenant for.

use rustix::process::{self, getrlimit};

use super::NEW_ISOLATE_BYTES;
use crate::engine::budget::usage::{ProcessResource, Thresholds};
use crate::serve::settings::kept_descriptors;
use crate::serve::worker_process::Server;

/// Mappings kept for threads, the C allocator and small tenants. The scheduler starts no isolate with fewer than 6,000
/// free.
const RESERVED_MAPPINGS: u64 = 6500;

/// The thresholds of one resource. `max_mappings` is `vm.max_map_count`.
pub fn of(resource: ProcessResource, server: &Server, max_mappings: u64) -> Thresholds {
    let negligible = negligible(resource);
    let tenth_below = |limit: u64| Thresholds { high: limit / 10 * 9, limit, negligible };
    match resource {
        ProcessResource::Memory => tenth_below(server.resources.ceiling(server)),
        ProcessResource::Mappings => {
            let limit = max_mappings - RESERVED_MAPPINGS.min(max_mappings / 2);
            Thresholds { high: limit - limit / 20, limit, negligible }
        }
        // The reserve shrinks as connections grow, so that they never cause pressure by themselves.
        ProcessResource::Descriptors => {
            let most = getrlimit(process::Resource::Nofile).current.unwrap_or(u64::MAX);
            let kept = kept_descriptors(most);
            let reserve = (most.saturating_sub(server.connections.len() as u64) / 4).clamp(kept / 4, kept);
            Thresholds { high: most - reserve - reserve / 2, limit: most - reserve, negligible }
        }
        // The stack is near the top of the address space, so a local's address gives its size. V8 scatters its pages
        // over the lower half, which leaves no large gaps there.
        ProcessResource::AddressSpace => {
            tenth_below((std::ptr::from_ref(&resource).addr() as u64).next_power_of_two() / 2)
        }
    }
}

/// A tenant that holds less than this never waits for room, and is not ended while it has requests.
pub fn negligible(resource: ProcessResource) -> u64 {
    match resource {
        ProcessResource::Memory => 4 * NEW_ISOLATE_BYTES,
        ProcessResource::Mappings => 64,
        ProcessResource::Descriptors => 4,
        ProcessResource::AddressSpace => 16 << 30,
    }
}
