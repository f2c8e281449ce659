//! Heap snapshots, and profiles of an isolate's allocations and CPU time. `internal/performance/profiles` gives them
//! the formats of Chrome's tools.

mod cpu;

use cpu::{start_cpu, stop_cpu};

use crate::engine::Budget;
use crate::engine::native::{Binding, Bytes, Js, ObjectBuilder, Result, Throw, natives};
use crate::engine::v8_internals::heap_sampler::{self, AllocationSite};
use crate::program::IsolateInfo;

pub const BINDING: Binding = Binding {
    name: "profiles",
    natives: natives! {
        "heapSnapshot" => heap_snapshot(),
        "startHeap" => start_heap(interval, depth, flags),
        "stopHeap" => stop_heap(),
        "startCpu" => start_cpu(interval, max_samples),
        "stopCpu" => stop_cpu(sampler),
    },
};

/// The size from which a chunk of a heap snapshot is not added to.
const CHUNK_SIZE: usize = 1 << 20;

/// The profilers' memory is counted in no budget, and what they report shows the runtime's own objects.
fn check_allowed(js: &Js) -> Result<()> {
    if Budget::of(js).is_none() && !IsolateInfo::of(js).program.permit.is_restricted() {
        return Ok(());
    }
    let message =
        "Profiles and heap snapshots are not supported in an isolate that has limits or permissions";
    Err(Throw::error("ERR_UNSUPPORTED_OPERATION", message))
}

/// The snapshot's JSON, in chunks.
fn heap_snapshot(js: &mut Js) -> Result<Vec<Bytes>> {
    check_allowed(js)?;
    let mut chunks: Vec<Bytes> = Vec::new();
    js.take_heap_snapshot(|bytes| {
        match chunks.last_mut().filter(|last| last.0.len() < CHUNK_SIZE) {
            Some(last) => last.0.extend_from_slice(bytes),
            None => chunks.push(Bytes(bytes.to_vec())),
        }
        true
    });
    Ok(chunks)
}

/// Returns false if a heap profile is being taken already.
fn start_heap(js: &mut Js, interval: u64, depth: u8, flags: u8) -> Result<bool> {
    check_allowed(js)?;
    Ok(heap_sampler::start(js, interval, depth, flags))
}

fn stop_heap<'s>(js: &mut Js<'s, '_>) -> Result<Option<ObjectBuilder<'s>>> {
    heap_sampler::stop(js).map(|root| describe_site(js, root)).transpose()
}

fn describe_site<'s>(js: &mut Js<'s, '_>, site: AllocationSite<'s>) -> Result<ObjectBuilder<'s>> {
    let children: Result<Vec<_>> = site.children.into_iter().map(|child| describe_site(js, child)).collect();
    ObjectBuilder::new(js)
        .with(js, "id", site.id)?
        .with(js, "frame", (site.name, site.url, site.script_id, (site.line, site.column)))?
        .with(js, "size", site.size)?
        .with(js, "children", children?)
}
