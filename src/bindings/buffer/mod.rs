//! The natives behind `Buffer`: text encodings, and searching, comparing and moving bytes.

mod bytes;
mod text;
pub(super) mod utf8;

use std::ops::Range;

use bytes::{compare, copy, distance_to_page, find, swap};
use text::{atob, btoa, decode, encode, is_ascii, is_utf8, max_string_length, utf8_length};

use crate::engine::native::{Binding, Js, Result, Throw, Value, natives};

pub const BINDING: Binding = Binding {
    name: "buffer",
    natives: natives! {
        "utf8Length" => utf8_length(text),
        "encode" => encode(text, encoding, target, start, end),
        "decode" => decode(source, encoding, start, end),
        "atob" => atob(text),
        "btoa" => btoa(text),
        "isUtf8" => is_utf8(source),
        "isAscii" => is_ascii(source),
        "maxStringLength" => max_string_length(),
        "copy" => copy(source, start, end, target, target_start),
        "compare" => compare(left, right),
        "find" => find(haystack, start, end, needle, backwards),
        "swap" => swap(target, width),
        "distanceToPage" => distance_to_page(view),
        "forbidDetaching" => forbid_detaching(memory),
        "namedKeys" => named_keys(object),
        "isArrayBuffer" => is_array_buffer(value),
        "isUnshared" => is_unshared(value),
    },
};

/// Makes `ArrayBuffer.prototype.transfer` throw, by asking for a key that nobody has.
fn forbid_detaching(js: &mut Js, memory: v8::Local<v8::ArrayBuffer>) -> Result<()> {
    memory.set_detach_key(v8::Symbol::new(js, None).into());
    Ok(())
}

/// An object's own enumerable keys, without indices. Listing keys in JavaScript would first make a string for every
/// index.
fn named_keys<'s>(js: &mut Js<'s, '_>, object: v8::Local<v8::Object>) -> Result<v8::Local<'s, v8::Array>> {
    let filter = v8::GetPropertyNamesArgs {
        mode: v8::KeyCollectionMode::OwnOnly,
        property_filter: v8::PropertyFilter::ONLY_ENUMERABLE,
        index_filter: v8::IndexFilter::SkipIndices,
        key_conversion: v8::KeyConversionMode::KeepNumbers,
    };
    object.get_property_names(js, filter).ok_or(Throw::Pending)
}

fn is_array_buffer(_: &mut Js, value: Value) -> Result<bool> {
    Ok(value.is_array_buffer() || value.is_shared_array_buffer())
}

/// Whether a value is an `ArrayBuffer` or a view of one. Asking a small typed array for its buffer would move the array
/// off V8's heap.
fn is_unshared(js: &mut Js, value: Value) -> Result<bool> {
    Ok(match value.try_cast::<v8::ArrayBufferView>() {
        Ok(view) => !view.has_buffer() || view.buffer(js).is_some_and(|buffer| buffer.is_array_buffer()),
        Err(_) => value.is_array_buffer(),
    })
}

/// The part of `start..end` that exists. A script can shrink a buffer after its length was checked.
fn clamp(start: usize, end: usize, length: usize) -> Range<usize> {
    let end = end.min(length);
    start.min(end)..end
}
