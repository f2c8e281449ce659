//! The natives behind `TextDecoder` and `TextEncoder`: the encodings of the WHATWG standard.

use std::sync::{Mutex, PoisonError};

use encoding_rs::{Decoder, DecoderResult, Encoding};
use v8::NewStringType::Normal;

use super::buffer::utf8;
use super::room::{try_copy, zeroes};
use crate::engine::native::{Binding, BufferView, Js, Resource, Result, Throw, natives};

pub const BINDING: Binding = Binding {
    name: "encoding",
    natives: natives! {
        "nameOf" => name_of(label),
        "decode" => decode(name, keep_bom, source, fatal),
        "openDecoder" => open_decoder(name, keep_bom),
        "decodePart" => decode_part(decoder, source, fatal, last),
        "encodeInto" => encode_into(text, target),
    },
};

type UnicodeString<'s> = v8::Local<'s, v8::String>;

/// A streaming decoder. The slot is empty after the last part, since a finished `Decoder` panics when it is used.
type OpenDecoder = Resource<Mutex<Option<Decoder>>>;

fn name_of(_: &mut Js, label: String) -> Result<Option<String>> {
    Ok(find(&label).ok().map(|encoding| encoding.name().to_ascii_lowercase()))
}

fn decode<'s>(
    js: &mut Js<'s, '_>,
    name: String,
    keep_bom: bool,
    source: BufferView,
    fatal: bool,
) -> Result<Option<UnicodeString<'s>>> {
    feed(js, &mut new_decoder(&name, keep_bom)?, source, fatal, true)
}

fn open_decoder(_: &mut Js, name: String, keep_bom: bool) -> Result<OpenDecoder> {
    Ok(Resource::new(Mutex::new(Some(new_decoder(&name, keep_bom)?))))
}

fn decode_part<'s>(
    js: &mut Js<'s, '_>,
    open: OpenDecoder,
    source: BufferView,
    fatal: bool,
    last: bool,
) -> Result<Option<UnicodeString<'s>>> {
    let mut slot = open.lock().unwrap_or_else(PoisonError::into_inner);
    let mut decoder =
        slot.take().ok_or_else(|| Throw::error("ERR_INVALID_STATE", "The decoder has finished"))?;
    let text = feed(js, &mut decoder, source, fatal, last);
    *slot = (!last).then_some(decoder);
    text
}

/// Returns the number of code units read and of bytes written.
fn encode_into(js: &mut Js, text: UnicodeString, mut target: BufferView) -> Result<(usize, usize)> {
    // SAFETY: no other slice of the same memory may be in use, and `target` is this native's only view.
    Ok(utf8::write(js, text, unsafe { target.bytes_mut() }))
}

fn find(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| Throw::range_error("ERR_ENCODING_NOT_SUPPORTED", "The encoding is not supported"))
}

fn new_decoder(name: &str, keep_bom: bool) -> Result<Decoder> {
    let encoding = find(name)?;
    Ok(if keep_bom {
        encoding.new_decoder_without_bom_handling()
    } else {
        encoding.new_decoder_with_bom_removal()
    })
}

/// Decodes `source` to a string. Returns `None` if the input is malformed and `fatal` is set.
fn feed<'s>(
    js: &mut Js<'s, '_>,
    decoder: &mut Decoder,
    source: BufferView,
    fatal: bool,
    last: bool,
) -> Result<Option<UnicodeString<'s>>> {
    let source = source.bytes(js);
    // No encoding spends more than four bytes on a character.
    let worst_case = decoder.max_utf16_buffer_length(source.len());
    let room = worst_case.filter(|_| source.len() / 4 <= v8::String::MAX_LENGTH);
    let room = room.ok_or_else(Throw::string_too_long)?;
    let mut units = zeroes(room)?;
    // A decoder may read a byte twice, and shared memory could change in between.
    let bytes = try_copy(source)?;

    let written = if fatal {
        match decoder.decode_to_utf16_without_replacement(&bytes, &mut units, last) {
            (DecoderResult::InputEmpty, _, written) => written,
            _ => return Ok(None),
        }
    } else {
        decoder.decode_to_utf16(&bytes, &mut units, last).2
    };
    if written > v8::String::MAX_LENGTH {
        return Err(Throw::string_too_long());
    }
    v8::String::new_from_two_byte(js, &units[..written], Normal).map(Some).ok_or_else(Throw::string_too_long)
}
