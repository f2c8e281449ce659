//! The `cachedData` of scripts, functions and modules.
//!
//! V8 trusts the bytes of a code cache: whoever makes them up can run any machine code, and damaged ones can crash the
//! process. So a restricted program gets no such bytes, and all that it offers are rejected unread. For other programs
//! a checksum follows the bytes. It covers the source too, of which V8 checks only the length.

use std::hash::Hash;

use v8::script_compiler::CachedData;
use xxhash_rust::xxh3::Xxh3;

use crate::bindings::permits::permit;
use crate::engine::native::{BufferView, Bytes, Js};

/// What a source is compiled as, with whatever else its code depends on.
#[derive(Clone, Copy, Hash)]
pub enum CachedKind<'a> {
    Script,
    Module,
    Function { parameters: &'a [String], extensions: usize },
}

/// Seals what `serialize` makes of the compiled `text`. The result is empty if there is nothing to give.
pub fn produce(
    js: &mut Js,
    kind: CachedKind,
    text: v8::Local<v8::String>,
    serialize: impl FnOnce() -> Option<v8::UniqueRef<CachedData<'static>>>,
) -> Bytes {
    let code = if permit(js).is_restricted() { None } else { serialize() };
    Bytes(code.map_or_else(Vec::new, |code| [&**code, &checksum(js, kind, text, &code)].concat()))
}

/// A copy of the code in `offered`, if V8 may read that.
pub fn accept(
    js: &mut Js,
    kind: CachedKind,
    text: v8::Local<v8::String>,
    offered: BufferView,
) -> Option<Vec<u8>> {
    if permit(js).is_restricted() {
        return None;
    }
    let mut code = offered.read(js, <[u8]>::to_vec);
    let sum = code.split_off(code.len().checked_sub(size_of::<u128>())?);
    (sum == checksum(js, kind, text, &code)).then_some(code)
}

fn checksum(js: &mut Js, kind: CachedKind, text: v8::Local<v8::String>, code: &[u8]) -> [u8; 16] {
    let mut hasher = Xxh3::new();
    (kind, code).hash(&mut hasher);
    hasher.update(text.to_rust_string_lossy(js).as_bytes());
    hasher.digest128().to_le_bytes()
}
