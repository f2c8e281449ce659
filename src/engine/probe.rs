//! Finding out whether a thread that was stopped for good holds a lock that the whole process needs.
//!
//! No list of the process-wide locks exists. So a throw-away isolate does each thing that is known to take such a lock,
//! and hangs if the lock is held.

use std::sync::Arc;

use super::boot::IsolateParams;
use super::fatal::CurrentIsolate;
use super::handle::IsolateHandle;
use super::limits::IsolateLimits;

/// A script that takes the locks of, in order: WebAssembly's engine with its tables of types and of import wrappers,
/// the registry of shared memories, the list of `Atomics` waiters, the time zone, and ICU's caches. The WebAssembly
/// module calls its one import.
const SCRIPT: &str = "
    const bytes = [0, 97, 115, 109, 1, 0, 0, 0, 1, 4, 1, 96, 0, 0, 2, 7, 1, 1, 109, 1, 102, 0, 0, 3, 2, 1, 0,
        7, 5, 1, 1, 103, 0, 1, 10, 6, 1, 4, 0, 16, 0, 11];
    new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(bytes)), { m: { f() {} } }).exports.g();
    const memory = new WebAssembly.Memory({ initial: 0, maximum: 1, shared: true });
    memory.grow(1);
    Atomics.notify(new Int32Array(memory.buffer), 0);
    [new Date().toString(), new Date().toLocaleString(), (1).toLocaleString(), 'a'.localeCompare('ä', 'de')];
";

/// Takes the shared locks of V8, ICU and the C allocator, one after another. It never returns if one is stuck, so call
/// it on a thread of its own with [`sched::STACK_SIZE`](crate::sched::STACK_SIZE). False if the script could not run
/// to its end.
pub fn take_shared_locks() -> bool {
    let handle = Arc::new(IsolateHandle::detached());
    let mut isolate =
        IsolateParams::new("bootstrap/handler", IsolateLimits::default(), false).create(&handle);
    let has_run = {
        let _current = CurrentIsolate::new(&handle, None);
        let mut entered = isolate.enter();
        let context: v8::Global<v8::Context> = entered.remove_slot().expect("a new isolate has one");
        v8::scope!(let scope, &mut *entered);
        let context = v8::Local::new(scope, context);
        let js = &mut v8::ContextScope::new(scope, context);
        v8::tc_scope!(let js, js);
        let script = v8::String::new(js, SCRIPT).and_then(|source| v8::Script::compile(js, source, None));
        script.and_then(|script| script.run(js)).is_some()
    };
    drop(isolate);
    // SAFETY: `malloc_trim` has no preconditions. It locks each of the allocator's arenas in turn.
    unsafe { libc::malloc_trim(0) };
    has_run
}
