//! Tells the scheduler's observer when V8 stops an isolate to collect its garbage.

use std::cell::Cell;
use std::ffi::c_void;
use std::ptr::null_mut;

use v8::{GCCallbackFlags, GCType, UnsafeRawIsolatePtr};

use crate::sched::{self, Nanos};

thread_local! {
    /// When this thread's collection began. A collection ends on the thread where it began, and collections do not
    /// nest.
    static BEGAN: Cell<Nanos> = const { Cell::new(0) };
}

/// Installs the callbacks that time collections, if the scheduler has an observer.
pub fn install_callbacks(isolate: &mut v8::Isolate) {
    if sched::is_observed() {
        isolate.add_gc_prologue_callback(begin, null_mut(), pauses());
        isolate.add_gc_epilogue_callback(end, null_mut(), pauses());
    }
}

/// The kinds of collection that stop the isolate.
pub fn pauses() -> GCType {
    GCType::kGCTypeScavenge | GCType::kGCTypeMinorMarkSweep | GCType::kGCTypeMarkSweepCompact
}

extern "C" fn begin(_: UnsafeRawIsolatePtr, _: GCType, _: GCCallbackFlags, _: *mut c_void) {
    BEGAN.set(sched::nanotime());
}

extern "C" fn end(_: UnsafeRawIsolatePtr, kind: GCType, _: GCCallbackFlags, _: *mut c_void) {
    let name = if kind == GCType::kGCTypeMarkSweepCompact { "major GC" } else { "minor GC" };
    sched::note_pause(name, BEGAN.get());
}
