//! Reaching an isolate of the program by its `threadId`: to hand it a port, or to measure it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::bindings::v8_api::describe_heap;
use crate::engine::event_loop::callback;
use crate::engine::native::{IntoJs, Js, Result};
use crate::engine::realm::Realm;
use crate::engine::{IsolateHandle, budget};
use crate::messaging::{PortId, Ports};
use crate::program::{IsolateInfo, Program, SharedState};
use crate::sched::UnstoppableMutex;

/// The bytes charged for a question about a heap, until it is answered.
const QUERY_SIZE: usize = 512;

/// A program's workers, by `threadId`.
#[derive(Default)]
struct WorkerDirectory(UnstoppableMutex<BTreeMap<u32, Arc<IsolateHandle>>>);

impl SharedState for WorkerDirectory {}

/// A worker's entry in the directory, which is removed when this is dropped.
pub struct DirectoryEntry {
    program: Arc<Program>,
    thread_id: u32,
}

impl DirectoryEntry {
    pub fn new(program: Arc<Program>, thread_id: u32, handle: Arc<IsolateHandle>) -> Self {
        program.state.get_or_default::<WorkerDirectory>().0.lock().insert(thread_id, handle);
        Self { program, thread_id }
    }
}

impl Drop for DirectoryEntry {
    fn drop(&mut self) {
        let directory = self.program.state.get_or_default::<WorkerDirectory>();
        let _dropped_unlocked = directory.0.lock().remove(&self.thread_id);
    }
}

/// The main isolate or a worker. No id stands for the calling isolate.
fn find(js: &Js, thread_id: Option<u32>) -> Option<Arc<IsolateHandle>> {
    let program = &IsolateInfo::of(js).program;
    match thread_id {
        None => Some(Realm::of(js).handle.clone()),
        Some(0) => program.main.get().cloned(),
        Some(id) => program.state.get_or_default::<WorkerDirectory>().0.lock().get(&id).cloned(),
    }
}

/// Gives a port to another isolate's `internal/worker/requests`. The port is closed if there is no such isolate, or
/// if that isolate ends first.
pub fn send_request(js: &mut Js, thread_id: u32, port: PortId) -> Result<()> {
    if let (Some(port), Some(isolate)) = (Ports::of(js).disown(port), find(js, Some(thread_id))) {
        isolate.post(move |js| {
            callback(js, |js| {
                let realm = Realm::of(js);
                let port = Ports::of(js).adopt(&realm, port).into_js(js)?;
                realm.call_builtin(js, "internal/worker/requests", "answer", port).map(drop)
            })
        });
    }
    Ok(())
}

/// In microseconds.
pub fn cpu_time(js: &mut Js, thread_id: Option<u32>) -> Result<Option<u64>> {
    Ok(find(js, thread_id).map(|isolate| isolate.cpu_time().as_micros() as u64))
}

pub fn life_stages(js: &mut Js, thread_id: Option<u32>) -> Result<Option<Vec<Option<f64>>>> {
    Ok(find(js, thread_id).map(|isolate| isolate.life_stages().into()))
}

pub fn idle_time(js: &mut Js, thread_id: Option<u32>) -> Result<Option<(f64, f64)>> {
    Ok(find(js, thread_id).map(|isolate| isolate.idle_time()))
}

/// Asks for a worker's heap statistics, which arrive as its listener's `heap` event.
pub fn measure_heap(js: &mut Js, id: super::WorkerId) -> Result<()> {
    let Some(worker) = super::handle_of(js, id) else { return Ok(()) };
    let parent = super::Parent { handle: Realm::of(js).handle.clone(), id };
    let charge = budget::try_charge(js, QUERY_SIZE)?;
    let measure = move |js: &mut Js| {
        let heap = js.get_heap_statistics();
        parent.tell("heap", move |js| {
            drop(charge);
            describe_heap(js, &heap)?.into_js(js)
        });
    };
    // SAFETY: a query may measure the heap, and this one does nothing else with the isolate.
    unsafe { worker.query(measure) };
    Ok(())
}
