//! Reading a plain object's properties straight from V8's heap.
//!
//! V8's API lists properties by allocating arrays, and tells a getter from a value only by calling it or by allocating
//! a descriptor. This file walks the object's map as V8's own serializer does, and so relies on V8 14.6's layout:
//! `map.tq`, `descriptor-array.tq` and `property-details.h` in V8's `src/objects/`. [`check_field_offsets`] and
//! `tests/js/workers/flat_messages.test.mjs` guard upgrades.

use std::sync::Once;

use super::tagged::{ARRAY_DATA, ARRAY_LENGTH, Tagged, WORD};
use crate::engine::native::{Js, Value, key};

const JS_OBJECT_TYPE: u16 = 0x421;

/// Offsets in an object and in its map.
pub(super) const MAP: usize = 0;
const PROPERTIES: usize = 8;
pub(super) const ELEMENTS: usize = 16;
const SIZE_IN_WORDS: usize = 8;
const FIRST_FIELD_WORD: usize = 9;
const INSTANCE_TYPE: usize = 12;
const BIT_FIELD_3: usize = 16;
const DESCRIPTORS: usize = 40;

/// Parts of a map's `BIT_FIELD_3`.
const IS_DICTIONARY: u32 = 1 << 21;
const DESCRIPTOR_COUNT_SHIFT: u32 = 10;

/// Parts of a descriptor's details. A special property is an accessor, is not enumerable, or is not in a field.
const IS_SPECIAL: usize = 1 | 1 << 3 | 1 << 5;
const FIELD_INDEX_SHIFT: u32 = 19;

/// The width of both a count of descriptors and the index of a field.
const TEN_BITS: u32 = 0x3ff;

/// A descriptor is three words: a key, its details, and a type.
const FIRST_DESCRIPTOR: usize = 32;

/// Gives `visit` the keys and values of an ordinary object in order, and runs no JavaScript. `None` if `visit`
/// gives that, or if the object has elements, anything but enumerable data, or more than `most` properties.
#[inline]
pub fn plain_fields<'s>(
    js: &mut Js<'s, '_>,
    value: Value<'s>,
    most: usize,
    mut visit: impl FnMut(&mut Js<'s, '_>, Value<'s>, Value<'s>) -> Option<()>,
) -> Option<()> {
    // SAFETY: each word must be a live object with a field at the offset. Nothing here allocates in V8's heap, so no
    // object moves, and the instance type is checked before the layout that it implies is read.
    let count = unsafe {
        let object = Tagged::of(value).as_object()?;
        let map = object.read::<Tagged>(MAP);
        if map.read::<u16>(INSTANCE_TYPE) != JS_OBJECT_TYPE {
            return None;
        }
        if object.read::<Tagged>(ELEMENTS).read::<u64>(ARRAY_LENGTH) != 0 {
            return None;
        }
        own_property_count(map)?
    };
    if count > most {
        return None;
    }
    (0..count).try_for_each(|index| {
        // SAFETY: the object must be ordinary, with `count` descriptors, as was checked above. `visit` may have caused
        // it to move, so its address is read from the handle again.
        let (key, value) = unsafe { field(js, Tagged::of(value), index) }?;
        visit(js, key, value)
    })
}

/// How many named properties the objects of a map have. `None` if they keep them in a dictionary.
///
/// # Safety
/// `map` must be a live map.
#[inline]
pub(super) unsafe fn own_property_count(map: Tagged) -> Option<usize> {
    // SAFETY: the caller guarantees a map, which has this field.
    let bits = unsafe { map.read::<u32>(BIT_FIELD_3) };
    (bits & IS_DICTIONARY == 0).then_some((bits >> DESCRIPTOR_COUNT_SHIFT & TEN_BITS) as usize)
}

/// Panics, in the first isolate of the process, unless [`plain_fields`] reads a known object correctly. Without this
/// check, a wrong constant could send every message to V8's serializer, and no test would notice.
pub fn check_field_offsets(js: &mut Js) {
    static CHECKED: Once = Once::new();
    CHECKED.call_once(|| {
        v8::scope!(let js, js);
        let object = v8::Object::new(js);
        let mut written: Vec<(Value, Value)> = Vec::new();
        // An empty object has room for four fields, so the last two are stored outside it.
        for (name, number) in ["a", "b", "c", "d", "e", "f"].into_iter().zip(1..) {
            let name = key(js, name).expect("the name is short");
            let value = v8::Integer::new(js, number).into();
            object.create_data_property(js, name.into(), value);
            written.push((name.into(), value));
        }
        let mut read = Vec::new();
        plain_fields(js, object.into(), usize::MAX, |_, name, value| {
            read.push((name, value));
            Some(())
        });
        assert!(read == written, "V8 lays out objects in another way: see docs/upgrading-v8.md");
    });
}

/// The key and the value of one property. `None` unless the property is enumerable data in a field.
///
/// # Safety
/// `object` must be an ordinary one with more than `index` descriptors.
#[inline]
unsafe fn field<'s>(js: &Js<'s, '_>, object: Tagged, index: usize) -> Option<(Value<'s>, Value<'s>)> {
    // SAFETY: the caller guarantees an ordinary object with this descriptor, so each offset exists. Making a handle
    // moves no object.
    unsafe {
        let map = object.read::<Tagged>(MAP);
        let descriptors = map.read::<Tagged>(DESCRIPTORS);
        let entry = FIRST_DESCRIPTOR + 3 * WORD * index;
        let details = descriptors.read::<usize>(entry + WORD) >> 32;
        if details & IS_SPECIAL != 0 {
            return None;
        }
        let first = usize::from(map.read::<u8>(FIRST_FIELD_WORD));
        let size = usize::from(map.read::<u8>(SIZE_IN_WORDS));
        let word = first + (details >> FIELD_INDEX_SHIFT & TEN_BITS as usize);
        let value = match word.checked_sub(size) {
            None => object.read::<Tagged>(WORD * word),
            Some(outside) => object.read::<Tagged>(PROPERTIES).read(ARRAY_DATA + WORD * outside),
        };
        Some((descriptors.read::<Tagged>(entry).to_local(js), value.to_local(js)))
    }
}
