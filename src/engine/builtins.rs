//! The modules of `js/`, which the build script embeds with their compiled code.

use super::bootstrap::{Compile, compile_builtin};
pub use super::bootstrap::{SNAPSHOTS, SnapshotContents, host_key};
use super::native::{Js, Native, Result, Throw, natives};
use super::platform;

pub struct Builtin {
    pub id: &'static str,
    pub source: &'static v8::OneByteConst,
    /// A code cache. Empty for a module in both snapshots.
    code: &'static [u8],
}

/// V8 copies a code cache unless it is aligned for pointers.
macro_rules! aligned {
    ($bytes:expr) => {{
        const ALIGNED: &Aligned<[u8]> = &Aligned(*$bytes);
        &ALIGNED.0
    }};
}

#[repr(align(8))]
struct Aligned<T: ?Sized>(T);

// Defines `BUILTINS`, sorted by id, and `SNAPSHOT_BLOBS`.
include!(concat!(env!("OUT_DIR"), "/builtins.rs"));

pub fn find(id: &str) -> Option<&'static Builtin> {
    BUILTINS.binary_search_by_key(&id, |builtin| builtin.id).ok().map(|index| &BUILTINS[index])
}

/// A debug build reads the checkout, so that a change to `js/` can be tried without building.
pub(super) fn current_source(id: &str) -> Option<&'static v8::OneByteConst> {
    #[cfg(debug_assertions)]
    if let Ok(text) = std::fs::read_to_string(format!("{}/js/{id}.js", env!("CARGO_MANIFEST_DIR"))) {
        return Some(super::bootstrap::leak_source(&super::bootstrap::strict(&text)));
    }
    Some(find(id)?.source)
}

/// The index of the snapshot for an isolate with this main script.
pub(super) fn snapshot_for(main: &str) -> usize {
    SNAPSHOTS.iter().position(|snapshot| snapshot.has(main)).unwrap_or(0)
}

pub(super) fn external_references() -> Vec<v8::ExternalReference> {
    super::bootstrap::external_references(
        SNAPSHOTS.iter().flat_map(SnapshotContents::modules).filter_map(|id| Some(find(id)?.source)),
    )
}

/// The two natives that the realm starts with. Every other native and builtin is loaded through these two.
pub(super) const LOADERS: &[Native] = natives! {
    "compileBuiltin" => compile(id),
    "createNative" => create_native(binding, name),
};

/// A builtin module as a function of the current context. `None` if there is no such module.
pub fn compile<'s>(js: &mut Js<'s, '_>, id: String) -> Result<Option<v8::Local<'s, v8::Function>>> {
    if !platform::uses_snapshot() {
        let Some(source) = current_source(&id) else { return Ok(None) };
        return compile_builtin(js, &id, source, Compile::Lazily).map(Some).ok_or(Throw::Pending);
    }
    let Some(builtin) = find(&id) else { return Ok(None) };
    compile_builtin(js, &id, builtin.source, Compile::FromCache(builtin.code)).map(Some).ok_or(Throw::Pending)
}

fn create_native<'s>(
    js: &mut Js<'s, '_>,
    binding: String,
    name: String,
) -> Result<Option<v8::Local<'s, v8::Function>>> {
    let Some(binding) = platform::bindings().iter().find(|known| known.name == binding) else {
        return Ok(None);
    };
    let Some(native) = binding.natives.iter().find(|native| native.name == name) else { return Ok(None) };
    native.instantiate(js).map(Some)
}
