//! What starting V8 and making a snapshot need to know of V8's version. The build script includes this file too, so
//! the file may use nothing else of this crate.

#![allow(dead_code, reason = "the build script and the engine each use a part")]

/// The release branches of V8, as major.minor.build, that `v8_internals` has been checked against. Node 26 and the
/// `v8` crate 146.9 are both on this one. Any patch level is accepted, so that security fixes can be installed.
const CHECKED_BRANCHES: [&str; 1] = ["14.6.202"];

/// Where a snapshot's header has the checksum of the read-only heap.
pub const READ_ONLY_CHECKSUM: std::ops::Range<usize> = 12..16;

pub const FLAGS: &str = concat!(
    // V8 would keep an ended isolate's pages for the next, and after a burst of endings can forget to free them.
    "--no-memory-pool-share-memory-on-teardown",
    // Optimising one WebAssembly function can take gigabytes and many seconds, which its size does not predict. On one
    // of V8's threads nobody would pay for that, and nothing could stop it. So the isolate's own thread does it.
    " --wasm-sync-tier-up",
    // A background thread that allocates in a full heap waits for the isolate's thread to collect, and waits for
    // good if that is stopped. So these compilers put their code in the heap from the isolate's own thread.
    " --no-concurrent-sparkplug --no-maglev-build-code-on-background --no-maglev-deopt-data-on-background",
);

/// Panics if the V8 that is linked or loaded is not one that `v8_internals` has been checked against.
pub fn check_version() {
    let version = v8::V8::get_version();
    assert!(
        is_checked(version),
        "isoproc relies on the internals of V8 {}, and cannot run on V8 {version}. \
         Use the V8 that scripts/setup-v8 installs, or follow docs/upgrading-v8.md.",
        CHECKED_BRANCHES.join(" or ")
    );
}

/// `version` has the form `major.minor.build[.patch][-embedder]`.
fn is_checked(version: &str) -> bool {
    let branch: Vec<&str> = version.split(['.', '-']).take(3).collect();
    CHECKED_BRANCHES.contains(&branch.join(".").as_str())
}

/// A private symbol as a value, for builtin JavaScript to use as a key. Node does the same, because V8 caches a store
/// under such a key like any other store, and does not cache a call of `set_private`.
pub fn private_as_value(private: v8::Local<'_, v8::Private>) -> v8::Local<'_, v8::Value> {
    // SAFETY: the handle must point to a JavaScript value, and V8 represents a private symbol as a symbol.
    unsafe { std::mem::transmute::<v8::Local<v8::Private>, v8::Local<v8::Value>>(private) }
}

/// `Symbol.dispose` and `Symbol.asyncDispose`, each with its name. The `v8` crate binds neither.
pub fn disposal_symbols<'s>(js: &mut v8::PinScope<'s, '_>) -> [(&'static str, v8::Local<'s, v8::Symbol>); 2] {
    unsafe extern "C" {
        #[link_name = "_ZN2v86Symbol10GetDisposeEPNS_7IsolateE"]
        fn dispose<'s>(isolate: v8::UnsafeRawIsolatePtr) -> v8::Local<'s, v8::Symbol>;
        #[link_name = "_ZN2v86Symbol15GetAsyncDisposeEPNS_7IsolateE"]
        fn async_dispose<'s>(isolate: v8::UnsafeRawIsolatePtr) -> v8::Local<'s, v8::Symbol>;
    }
    // SAFETY: the declarations must match V8's, which the mangled names state. The handles must last for `'s`, and
    // they point into the isolate's table of roots.
    unsafe {
        let isolate = js.as_raw_isolate_ptr();
        [("dispose", dispose(isolate)), ("asyncDispose", async_dispose(isolate))]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_checked_branch_is_accepted() {
        for version in ["14.6.202.34-node.34", "14.6.202.24-rusty", "14.6.202", v8::V8::get_version()] {
            assert!(is_checked(version), "{version}");
        }
        for version in ["14.7.202.1", "14.6.203.1", "14.6.2020.1", "15.6.202", "14.6", ""] {
            assert!(!is_checked(version), "{version}");
        }
    }
}
