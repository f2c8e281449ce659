//! Measuring an isolate, and collecting its garbage. Only its own thread can, so others ask it to: by an
//! interrupt in case it is running, and by an event in case it is not.

use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use super::allocations::Allocations;
use super::growth::Taken;
use super::holdings::{Holding, MAPPED_FROM};
use super::leaks::Remains;
use super::ledger::USED_UP;
use super::patrol::Beat;
use super::usage::Resource;
use super::{Budget, Charge};
use crate::engine::event_loop;
use crate::engine::handle::Handle;
use crate::engine::realm::Realm;
use crate::sched::{Nanos, nanotime};

/// What an isolate takes outside its heap.
const BASE: usize = 512 << 10;
/// Its heap, until that has been measured.
const FRESH_HEAP: usize = 1 << 20;
/// Its mappings and its address space, apart from its heap's pages.
const BASE_MAPPINGS: usize = 8;
const BASE_ADDRESS_SPACE: usize = 512 << 20;
/// Behind a global handle there is some native object, such as the waiter of an `Atomics.waitAsync`,
/// which takes about this many times as much as the handle.
const BEHIND_A_HANDLE: usize = 8;
/// A closure in the inbox, or one of V8's timers.
const EVENT: usize = 256;
/// From this size a full collection takes so long that a minor one is tried first.
const LARGE_HEAP: usize = 16 << 20;

/// One isolate's part in a budget.
pub struct Account {
    pub budget: Arc<Budget>,
    pub beat: Beat,
    pub(super) allocations: Arc<Allocations>,
    pub(super) remains: Remains,
    heap: Mutex<Charge>,
    mappings: Mutex<Holding>,
    address_space: Mutex<Holding>,
    /// An audit has been asked for, and has not begun.
    asked: AtomicBool,
    interrupt_queued: AtomicBool,
    event_queued: AtomicBool,
    should_collect: AtomicBool,
    /// When its last finished collection began. There is nothing to collect before its start or after its end.
    collected_at: AtomicU64,
}

impl Account {
    pub fn new(budget: Arc<Budget>) -> Self {
        Self {
            heap: Mutex::new(budget.charge(BASE + FRESH_HEAP)),
            mappings: Mutex::new(budget.hold(Resource::Mappings, BASE_MAPPINGS + FRESH_HEAP / MAPPED_FROM)),
            address_space: Mutex::new(budget.hold(Resource::AddressSpace, BASE_ADDRESS_SPACE)),
            budget,
            beat: Beat::default(),
            allocations: Arc::default(),
            remains: Remains::default(),
            asked: false.into(),
            interrupt_queued: false.into(),
            event_queued: false.into(),
            should_collect: false.into(),
            collected_at: nanotime().into(),
        }
    }

    /// For an isolate that has been disposed of.
    pub fn close(&self) {
        self.heap.lock().unwrap().resize(0);
        self.mappings.lock().unwrap().resize(0);
        self.address_space.lock().unwrap().resize(0);
        self.beat.restart();
        self.collected_at.store(Nanos::MAX, SeqCst);
        self.budget.and_outer().for_each(Budget::judge_round);
        self.budget.and_outer().for_each(Budget::hear_appeal);
    }

    /// For the isolate's own thread.
    pub fn taken_in_turn(&self) -> Taken {
        self.beat.taken_in_turn(&self.budget)
    }

    /// For the isolate's thread, which is being stopped for good and has made its last use of V8.
    pub fn abandon(&self, last_turn: Taken) {
        self.remains.last_turn.get_or_init(|| last_turn);
    }

    /// For a stopped isolate whose heap has been discarded.
    pub(super) fn release_heap(&self) {
        self.heap.try_lock().iter_mut().for_each(|charge| charge.resize(0));
        self.beat.restart();
    }

    /// What the budget counts for the heap. It does not wait, since a stopped thread may have the lock.
    pub(super) fn measured_heap(&self) -> usize {
        self.heap.try_lock().map_or(0, |charge| charge.bytes())
    }

    pub(super) fn is_asked(&self) -> bool {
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

/// For after a collection, which may be too quick to cause an audit.
pub fn measure_heap(isolate: &mut v8::Isolate) {
    let realm = Realm::of(isolate);
    realm.handle.account.iter().for_each(|account| account.measure(isolate, &realm));
}

pub fn ask_to_collect(handle: &Handle) {
    handle.account.iter().for_each(|account| account.should_collect.store(true, SeqCst));
    ask(handle);
}

pub fn ask(handle: &Handle) {
    unsafe extern "C" fn answer(isolate: v8::UnsafeRawIsolatePtr, _: *mut c_void) {
        // SAFETY: V8 passes the isolate that this thread is in, at a point where it could collect garbage.
        let isolate = &mut unsafe { v8::Isolate::from_raw_isolate_ptr(isolate) };
        let realm = Realm::of(isolate);
        realm.handle.account.iter().for_each(|account| account.interrupt_queued.store(false, SeqCst));
        audit(isolate);
    }
    let Some(account) = &handle.account else { return };
    account.asked.store(true, SeqCst);
    if !account.interrupt_queued.swap(true, SeqCst) && !handle.request_interrupt(answer, std::ptr::null_mut())
    {
        account.interrupt_queued.store(false, SeqCst);
    }
    if !account.event_queued.swap(true, SeqCst) {
        handle.post(|js| {
            if let Some(account) = &Realm::of(js).handle.account {
                account.event_queued.store(false, SeqCst);
                audit(js);
                account.budget.and_outer().for_each(Budget::hear_appeal);
            }
            Ok(())
        });
    }
}

/// Does what has been asked for, if that is not done yet.
pub fn audit(isolate: &mut v8::Isolate) {
    let realm = Realm::of(isolate);
    let Some(account) = realm.handle.account.as_ref().filter(|account| account.asked.swap(false, SeqCst))
    else {
        return;
    };
    // It has answered, so the collections below must not stop its thread.
    account.beat.restart();
    account.measure(isolate, &realm);
    if account.beat.hides_too_much(&account.budget) {
        realm.handle.stop(USED_UP);
    }
    let is_wanted = || account.budget.and_outer().filter(|budget| budget.join_round()).count() > 0;
    if account.should_collect.swap(false, SeqCst) && realm.handle.exit().is_none() {
        let judge = |isolate: &mut v8::Isolate, collected_at| {
            account.measure(isolate, &realm);
            account.collected_at.fetch_max(collected_at, SeqCst);
            account.budget.and_outer().for_each(Budget::judge_round);
        };
        if is_wanted() && isolate.get_heap_statistics().used_heap_size() > LARGE_HEAP {
            // Buffers are freed in the background, and the second waits for that.
            scavenge(isolate, account.budget.nursery());
            scavenge(isolate, account.budget.nursery());
            judge(isolate, 0);
        }
        if is_wanted() {
            let now = nanotime();
            account.beat.restart();
            isolate.low_memory_notification();
            account.measure(isolate, &realm);
            if account.budget.and_outer().any(|budget| budget.memory() > budget.quotas.memory) {
                realm.drop_caches();
            }
            judge(isolate, now);
        }
    }
    account.beat.restart();
    // If the program is ended meanwhile, V8 terminates the script.
    let _ = account.budget.wait_for_room();
}

/// Collects the young objects. V8 has no call for that, so this fills the nursery until it does.
/// It does not while it is marking for a full collection.
fn scavenge(isolate: &mut v8::Isolate, nursery: usize) {
    let filler = vec![0; 64 << 10];
    let mut used = isolate.get_heap_statistics().used_heap_size();
    for _ in 0..=nursery / (8 * filler.len()) {
        for _ in 0..8 {
            v8::scope!(let scope, isolate);
            v8::String::new_from_one_byte(scope, &filler, v8::NewStringType::Normal);
        }
        if std::mem::replace(&mut used, isolate.get_heap_statistics().used_heap_size()) > used {
            break;
        }
    }
}
