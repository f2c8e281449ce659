//! Telling whether a value is a plain tree: ordinary objects and arrays without holes, each reached once, whose leaves
//! are primitives other than symbols. Copying such a value property by property runs no script's code, and gives what
//! the structured clone would.
//!
//! This relies on the layout of arrays: `map.tq` and `elements-kind.h` in V8's `src/objects/`.
//! `tests/js/workers/plain_trees.test.mjs` guards upgrades.

use super::fields::{ELEMENTS, MAP, own_property_count, plain_fields};
use super::tagged::Tagged;
use crate::engine::native::{Js, Value};

/// The walk cannot be interrupted, and the copy is recursive.
const MAX_VALUES: usize = 1 << 16;
const MAX_DEPTH: usize = 64;

/// The offset in a map of the byte whose upper six bits give the kind of its objects' elements.
const BIT_FIELD_2: usize = 15;
/// The kinds up to this one keep their elements as tagged words.
const HOLEY_ELEMENTS: u8 = 3;
const PACKED_DOUBLE_ELEMENTS: u8 = 4;

/// False for a tree that is too large or too deep, too.
pub fn is_plain_tree<'s>(js: &mut Js<'s, '_>, value: Value<'s>) -> bool {
    let empty_slot = v8::Array::new(js, 1);
    // SAFETY: the array must have an element. A new array has room for its length, and is filled with holes.
    let hole = unsafe { Tagged::of(empty_slot.into()).read::<Tagged>(ELEMENTS).element(0) };
    let mut walk = TreeWalk { hole, objects: Vec::new(), values_left: MAX_VALUES };
    if walk.visit(js, value, 0).is_none() {
        return false;
    }
    walk.objects.sort_unstable();
    walk.objects.is_sorted_by(|one, next| one < next)
}

/// The walk allocates nothing in V8's heap, so the words that it keeps stay valid.
struct TreeWalk {
    hole: Tagged,
    objects: Vec<Tagged>,
    values_left: usize,
}

impl TreeWalk {
    fn visit<'s>(&mut self, js: &mut Js<'s, '_>, value: Value<'s>, depth: usize) -> Option<()> {
        self.values_left = self.values_left.checked_sub(1)?;
        let Some(object) = Tagged::of(value).as_object().filter(|_| value.is_object()) else {
            return (!value.is_symbol()).then_some(());
        };
        if depth == MAX_DEPTH {
            return None;
        }
        self.objects.push(object);
        match value.try_cast::<v8::Array>() {
            Ok(array) => self.visit_elements(js, array, depth + 1),
            Err(_) => plain_fields(js, value, usize::MAX, |js, key, field| {
                if key.is_string() { self.visit(js, field, depth + 1) } else { None }
            }),
        }
    }

    fn visit_elements(&mut self, js: &mut Js, array: v8::Local<v8::Array>, depth: usize) -> Option<()> {
        let length = array.length() as usize;
        let array = Tagged::of(array.into());
        // SAFETY: each word must be a live object with a field at the offset. An array has a map and elements. Elements
        // of a tagged kind are at least as many as its length, and each is a JavaScript value unless it is the hole.
        unsafe {
            let map = array.read::<Tagged>(MAP);
            // The one property is `length`.
            if own_property_count(map)? != 1 {
                return None;
            }
            match map.read::<u8>(BIT_FIELD_2) >> 2 {
                ..=HOLEY_ELEMENTS => (0..length).try_for_each(|index| {
                    let element = array.read::<Tagged>(ELEMENTS).element(index);
                    if element == self.hole { None } else { self.visit(js, element.to_local(js), depth) }
                }),
                PACKED_DOUBLE_ELEMENTS => {
                    self.values_left.checked_sub(length).map(|left| self.values_left = left)
                }
                _ => None,
            }
        }
    }
}
