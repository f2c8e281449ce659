//! Memory checks: measuring an isolate's heap, and collecting its garbage if a budget wants that. Only the isolate's
//! own thread can run a check, so other threads request one: by an interrupt in case the isolate is running, and by an
//! event in case it is idle. `v8_internals/interrupts.rs` says why an interrupt may collect.

use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use super::allocations::Allocations;
use super::growth::GrowthSample;
use super::holdings::{Holding, MAPPED_FROM};
use super::leaks::LeakRecord;
use super::memory::USED_UP;
use super::monitor::GrowthMonitor;
use super::usage::ProcessResource;
use super::{Budget, Charge};
use crate::engine::event_loop;
use crate::engine::handle::IsolateHandle;
use crate::engine::realm::Realm;
use crate::engine::v8_internals::interrupts::{collect_young_generation, interrupted_isolate};
use crate::sched::{Nanos, nanotime};

/// What an isolate takes outside its heap.
const BASE: usize = 512 << 10;
/// The size that is assumed for a heap until it has been measured.
const FRESH_HEAP: usize = 1 << 20;
/// An isolate's mappings and its address space, apart from its heap's pages.
const BASE_MAPPINGS: usize = 8;
const BASE_ADDRESS_SPACE: usize = 512 << 20;
/// Behind a global handle there is some native object, such as the waiter of an `Atomics.waitAsync`,
/// which takes about this many times as much as the handle.
const BEHIND_A_HANDLE: usize = 8;
/// The bytes that are counted for a closure in the inbox, or for one of V8's timers.
const EVENT: usize = 256;
/// From this size a full collection takes so long that a minor one is tried first.
const LARGE_HEAP: usize = 16 << 20;

/// Tracks the memory that one isolate holds against its budget.
pub struct MemoryTracker {
    pub budget: Arc<Budget>,
    pub monitor: GrowthMonitor,
    pub allocations: Arc<Allocations>,
    pub(super) leak_record: LeakRecord,
    heap: Mutex<Charge>,
    mappings: Mutex<Holding>,
    address_space: Mutex<Holding>,
    /// A memory check has been asked for, and has not begun.
    asked: AtomicBool,
    interrupt_queued: AtomicBool,
    event_queued: AtomicBool,
    should_collect: AtomicBool,
    /// When the isolate's last finished collection began. A new isolate counts as just collected, and a disposed one as
    /// always collected.
    collected_at: AtomicU64,
}

impl MemoryTracker {
    pub fn new(budget: Arc<Budget>) -> Self {
        Self {
            heap: Mutex::new(budget.charge(BASE + FRESH_HEAP)),
            mappings: Mutex::new(
                budget.hold(ProcessResource::Mappings, BASE_MAPPINGS + FRESH_HEAP / MAPPED_FROM),
            ),
            address_space: Mutex::new(budget.hold(ProcessResource::AddressSpace, BASE_ADDRESS_SPACE)),
            budget,
            monitor: GrowthMonitor::default(),
            allocations: Arc::default(),
            leak_record: LeakRecord::default(),
            asked: false.into(),
            interrupt_queued: false.into(),
            event_queued: false.into(),
            should_collect: false.into(),
            collected_at: nanotime().into(),
        }
    }

    /// Takes an isolate that has been disposed of off its budget.
    pub fn close(&self) {
        self.heap.lock().unwrap().resize(0);
        self.mappings.lock().unwrap().resize(0);
        self.address_space.lock().unwrap().resize(0);
        self.monitor.restart();
        self.collected_at.store(Nanos::MAX, SeqCst);
        self.budget.and_outer().for_each(Budget::evaluate_round);
        self.budget.and_outer().for_each(Budget::retry_collection);
    }

    /// What the thread has taken in this turn. Only the isolate's own thread may call this.
    pub fn taken_in_turn(&self) -> GrowthSample {
        self.monitor.taken_in_turn(&self.budget)
    }

    /// Records that the isolate's thread is being stopped for good. That thread calls this, after its last use of V8.
    pub fn abandon(&self, last_turn: GrowthSample) {
        self.leak_record.last_turn.get_or_init(|| last_turn);
    }

    /// Takes the heap of a stopped isolate off the budget, once its pages have been discarded.
    pub(super) fn release_heap(&self) {
        if let Ok(mut charge) = self.heap.try_lock() {
            charge.resize(0);
        }
        self.monitor.restart();
    }

    /// What the budget counts for the heap. It does not wait, since a stopped thread may have the lock.
    pub(super) fn measured_heap(&self) -> usize {
        self.heap.try_lock().map_or(0, |charge| charge.bytes())
    }

    pub(super) fn is_check_requested(&self) -> bool {
        self.asked.load(SeqCst)
    }

    pub(super) fn has_collected_since(&self, time: Nanos) -> bool {
        self.collected_at.load(SeqCst) >= time
    }

    fn measure(&self, isolate: &mut v8::Isolate, realm: &Realm) {
        let heap = isolate.get_heap_statistics();
        let natives = heap.used_global_handles_size() * BEHIND_A_HANDLE + event_loop::backlog(realm) * EVENT;
        self.heap.lock().unwrap().resize(BASE + heap.total_physical_size() + natives);
        self.mappings.lock().unwrap().resize(BASE_MAPPINGS + heap.total_physical_size() / MAPPED_FROM);
    }
}

/// Updates the budget's count of the heap now. A collection may be too quick to cause a memory check.
pub fn measure_heap(isolate: &mut v8::Isolate) {
    let realm = Realm::of(isolate);
    if let Some(tracker) = &realm.handle.tracker {
        tracker.measure(isolate, &realm);
    }
}

pub fn request_collection(handle: &IsolateHandle) {
    if let Some(tracker) = &handle.tracker {
        tracker.should_collect.store(true, SeqCst);
    }
    request_check(handle);
}

pub fn request_check(handle: &IsolateHandle) {
    unsafe extern "C" fn on_interrupt(isolate: v8::UnsafeRawIsolatePtr, _: *mut c_void) {
        // SAFETY: V8 calls this function as an interrupt callback, and nothing below runs JavaScript or writes to an
        // object that a script can reach.
        let isolate = &mut unsafe { interrupted_isolate(isolate) };
        let realm = Realm::of(isolate);
        if let Some(tracker) = &realm.handle.tracker {
            tracker.interrupt_queued.store(false, SeqCst);
        }
        run_check(isolate);
    }
    let Some(tracker) = &handle.tracker else { return };
    tracker.asked.store(true, SeqCst);
    if !tracker.interrupt_queued.swap(true, SeqCst)
        && !handle.request_interrupt(on_interrupt, std::ptr::null_mut())
    {
        tracker.interrupt_queued.store(false, SeqCst);
    }
    if !tracker.event_queued.swap(true, SeqCst) {
        handle.post(|js| {
            if let Some(tracker) = &Realm::of(js).handle.tracker {
                tracker.event_queued.store(false, SeqCst);
                run_check(js);
                tracker.budget.and_outer().for_each(Budget::retry_collection);
            }
            Ok(())
        });
    }
}

/// Runs the memory check that has been requested, unless it has run already.
pub fn run_check(isolate: &mut v8::Isolate) {
    let realm = Realm::of(isolate);
    let Some(tracker) = realm.handle.tracker.as_ref().filter(|tracker| tracker.asked.swap(false, SeqCst))
    else {
        return;
    };
    // The isolate has answered the request, so the collections below must not get its thread stopped.
    tracker.monitor.restart();
    tracker.measure(isolate, &realm);
    if tracker.monitor.hides_too_much(&tracker.budget) {
        realm.handle.stop(USED_UP);
    }
    // Every budget with an open round must be joined, so this counts them instead of stopping at the first.
    let join_rounds = || tracker.budget.and_outer().filter(|budget| budget.join_round()).count() > 0;
    if tracker.should_collect.swap(false, SeqCst) && realm.handle.exit().is_none() {
        let report_collection = |isolate: &mut v8::Isolate, collected_at| {
            tracker.measure(isolate, &realm);
            tracker.collected_at.fetch_max(collected_at, SeqCst);
            tracker.budget.and_outer().for_each(Budget::evaluate_round);
        };
        if join_rounds() && isolate.get_heap_statistics().used_heap_size() > LARGE_HEAP {
            // Buffers are freed in the background, and the second collection waits for that.
            collect_young_generation(isolate, tracker.budget.nursery());
            collect_young_generation(isolate, tracker.budget.nursery());
            report_collection(isolate, 0);
        }
        if join_rounds() {
            let now = nanotime();
            tracker.monitor.restart();
            isolate.low_memory_notification();
            tracker.measure(isolate, &realm);
            if tracker.budget.and_outer().any(|budget| budget.memory() > budget.quotas.memory) {
                realm.drop_caches();
            }
            report_collection(isolate, now);
        }
    }
    tracker.monitor.restart();
    // An error needs no handling: if the program is ended during the wait, V8 terminates the script.
    let _ = tracker.budget.wait_for_room();
}
