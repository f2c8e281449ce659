//! Using an isolate from inside an interrupt callback.
//!
//! V8's manual says that such a callback "must not reenter" the isolate. A budget has to collect garbage there all the
//! same, because a script that never yields offers no other place. V8 14.6 allows that much. In
//! `src/execution/stack-guard.h`, `API_INTERRUPT` has the level `kNoHeapWrites`, as V8's own `GC_REQUEST` does. So a
//! callback runs only where the interrupted code is ready for a collection and for objects to move. What that code may
//! still assume is that no object which it can reach has changed.

/// The isolate that V8 has passed to an interrupt callback.
///
/// # Safety
/// The caller must be that callback. It may measure the heap, collect garbage and allocate objects that no script can
/// reach. It must not run JavaScript, or write to an object that a script can reach.
pub unsafe fn interrupted_isolate(isolate: v8::UnsafeRawIsolatePtr) -> v8::Isolate {
    // SAFETY: the pointer must be that of a live isolate, and V8 passes the one that this thread is running.
    unsafe { v8::Isolate::from_raw_isolate_ptr(isolate) }
}

/// Causes a minor collection. V8 has no call for that, so this fills the young generation, whose halves have `nursery`
/// bytes each, with unreachable strings. No minor collection happens while V8 is marking for a full one.
pub fn collect_young_generation(isolate: &mut v8::Isolate, nursery: usize) {
    const STRINGS_PER_STEP: usize = 8;
    let filler = vec![0; 64 << 10];
    let mut used_before = isolate.get_heap_statistics().used_heap_size();
    for _ in 0..=nursery / (STRINGS_PER_STEP * filler.len()) {
        for _ in 0..STRINGS_PER_STEP {
            v8::scope!(let scope, isolate);
            v8::String::new_from_one_byte(scope, &filler, v8::NewStringType::Normal);
        }
        let used = isolate.get_heap_statistics().used_heap_size();
        if used < used_before {
            break;
        }
        used_before = used;
    }
}
