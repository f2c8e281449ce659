//! Reading a plain object's properties straight from V8's heap.
//!
//! The API lists properties by allocating arrays, and tells a getter from a value only by calling it or by
//! allocating a descriptor. This walks the object's map as V8's own serializer does, and so relies on V8 14.6's
//! layout: `map.tq`, `descriptor-array.tq` and `property-details.h` in its `src/objects/`.
//! `tests/js/workers/flat_messages.test.mjs` guards upgrades.

use super::tagged::{ARRAY_DATA, ARRAY_LENGTH, Tagged, WORD};
use super::{Js, Value};

const JS_OBJECT_TYPE: u16 = 0x421;

/// Offsets in an object and in its map.
const MAP: usize = 0;
const PROPERTIES: usize = 8;
const ELEMENTS: usize = 16;
const SIZE_IN_WORDS: usize = 8;
const FIRST_FIELD_WORD: usize = 9;
const INSTANCE_TYPE: usize = 12;
const BIT_FIELD_3: usize = 16;
const DESCRIPTORS: usize = 40;

/// In `BIT_FIELD_3`, and in a descriptor's details: an accessor, not enumerable, or not in a field.
const IS_DICTIONARY: u32 = 1 << 21;
const IS_SPECIAL: usize = 1 | 1 << 3 | 1 << 5;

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
    // SAFETY: nothing here allocates in V8's heap, and the type is checked before the layout that it implies.
    let count = unsafe {
        let object = Tagged::of(value).as_object()?;
        let map = object.read::<Tagged>(MAP);
        if map.read::<u16>(INSTANCE_TYPE) != JS_OBJECT_TYPE {
            return None;
        }
        let (bits, elements) = (map.read::<u32>(BIT_FIELD_3), object.read::<Tagged>(ELEMENTS));
        (bits & IS_DICTIONARY == 0 && elements.read::<u64>(ARRAY_LENGTH) == 0)
            .then_some((bits >> 10 & 0x3ff) as usize)?
    };
    if count > most {
        return None;
    }
    (0..count).try_for_each(|index| {
        // SAFETY: the object is as it was checked, though `visit` may have caused it to move.
        let (key, value) = unsafe { field(js, Tagged::of(value), index) }?;
        visit(js, key, value)
    })
}

/// # Safety
/// `object` must be an ordinary one with more than `index` descriptors.
#[inline]
unsafe fn field<'s>(js: &Js<'s, '_>, object: Tagged, index: usize) -> Option<(Value<'s>, Value<'s>)> {
    // SAFETY: such an object has these parts, and making a handle moves nothing.
    unsafe {
        let map = object.read::<Tagged>(MAP);
        let (descriptors, entry) = (map.read::<Tagged>(DESCRIPTORS), FIRST_DESCRIPTOR + 3 * WORD * index);
        let details = descriptors.read::<usize>(entry + WORD) >> 32;
        if details & IS_SPECIAL != 0 {
            return None;
        }
        let [first, size] =
            [FIRST_FIELD_WORD, SIZE_IN_WORDS].map(|offset| usize::from(map.read::<u8>(offset)));
        let word = first + (details >> 19 & 0x3ff);
        let value = match word.checked_sub(size) {
            None => object.read::<Tagged>(WORD * word),
            Some(outside) => object.read::<Tagged>(PROPERTIES).read(ARRAY_DATA + WORD * outside),
        };
        Some((descriptors.read::<Tagged>(entry).to_local(js), value.to_local(js)))
    }
}
