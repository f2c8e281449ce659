//! ExitGuard an isolate before it parses JSON whose result is sure to be too large for its budget.
//!
//! V8's parser answers no interrupt, and holds a handle to each element of the arrays that are open. Every minor
//! collection visits all those handles, so the time grows with the square of the number of elements. Ten million take
//! so long that the call would go over its `cpu` limit as well, and cost a thread.

use v8::{ValueView, ValueViewData};

use super::exceeded;
use super::memory::USED_UP;
use crate::engine::native::{Js, Result};
use crate::engine::realm::Realm;

/// The fewest bytes that each kind of value takes in a heap without pointer compression. An empty object has room for
/// four properties.
const OBJECT: usize = 24;
const EMPTY_OBJECT: usize = 56;
const ARRAY: usize = 32;
const ELEMENT_OR_PROPERTY: usize = 8;

/// Ends the isolate if the value of `text` would take more than its whole budget, which no allocation may.
pub fn end_if_json_is_too_large(js: &mut Js, text: v8::Local<v8::String>) -> Result<()> {
    let handle = Realm::of(js).handle.clone();
    let Some(room) = handle.tracker.as_ref().map(|tracker| tracker.budget.room()) else { return Ok(()) };
    // No character adds more than `[` does.
    if text.length() * ARRAY <= room {
        return Ok(());
    }
    if least_json_size(js, text) <= room {
        return Ok(());
    }
    handle.stop(USED_UP);
    // The script runs on until its next interrupt check, so it needs an exception to keep it from parsing.
    Err(exceeded("memory", format_args!("{room} bytes")))
}

/// [`least_parsed_size`] of a JavaScript string.
pub fn least_json_size(js: &mut Js, text: v8::Local<v8::String>) -> usize {
    match ValueView::new(js, text).data() {
        ValueViewData::OneByte(units) => least_parsed_size(units),
        ValueViewData::TwoByte(units) => least_parsed_size(units),
    }
}

/// A lower bound on the heap that parsing `text` takes. Strings and numbers count only for their place in an array or
/// an object, since V8 may share them.
fn least_parsed_size<Unit: Copy + Into<u16>>(text: &[Unit]) -> usize {
    let mut characters = text.iter().map(|&unit| u8::try_from(unit.into()).unwrap_or(u8::MAX)).peekable();
    let mut size = 0;
    while let Some(character) = characters.next() {
        match character {
            b'{' if characters.peek() == Some(&b'}') => size += EMPTY_OBJECT,
            b'{' => size += OBJECT,
            b'[' => size += ARRAY,
            b',' => size += ELEMENT_OR_PROPERTY,
            b'"' => {
                while characters.find(|character| matches!(character, b'"' | b'\\')) == Some(b'\\') {
                    characters.next();
                }
            }
            _ => {}
        }
    }
    size
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_punctuation_outside_strings_counts() {
        for (text, size) in [
            ("[{},{}]", ARRAY + 2 * EMPTY_OBJECT + ELEMENT_OR_PROPERTY),
            (r#"{"a":[]}"#, OBJECT + ARRAY),
            (r#""[{},\"[""#, 0),
            (r#"["\\",1]"#, ARRAY + ELEMENT_OR_PROPERTY),
            (r#""unfinished [\"#, 0),
            // The low byte of this character is that of `[`.
            ("\u{15b}", 0),
        ] {
            assert_eq!(least_parsed_size(&text.encode_utf16().collect::<Vec<_>>()), size, "{text}");
        }
    }
}
