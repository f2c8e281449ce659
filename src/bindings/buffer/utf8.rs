//! Strings to UTF-8 and back. V8's own conversions go one character at a time from the first that is not ASCII.
//! These go through each run of ASCII in strides.

use encoding_rs::mem::{convert_utf8_to_utf16, convert_utf16_to_utf8_partial};
use v8::{NewStringType::Normal, ValueViewData};

use crate::bindings::room::{try_copy, try_with_capacity, zeroes};
use crate::engine::native::{Js, Result, Throw, latin1};

type LocalString<'s> = v8::Local<'s, v8::String>;

/// Longer input is left to V8, which needs no room for the text in UTF-16 beside the string.
const MAX_CONVERTED_BYTES: usize = 1 << 20;

/// Writes as many whole characters as fit, with U+FFFD for a lone surrogate. Returns the number of code units read and
/// of bytes written.
pub fn write(js: &mut Js, text: LocalString, target: &mut [u8]) -> (usize, usize) {
    match v8::ValueView::new(js, text).data() {
        ValueViewData::OneByte(units) => write_latin1(units, target),
        ValueViewData::TwoByte(units) => convert_utf16_to_utf8_partial(units, target),
    }
}

fn write_latin1(units: &[u8], target: &mut [u8]) -> (usize, usize) {
    let mut read = 0;
    let mut written = 0;
    loop {
        let fitting = (units.len() - read).min(target.len() - written);
        let run = ascii_length(&units[read..][..fitting]);
        target[written..][..run].copy_from_slice(&units[read..][..run]);
        read += run;
        written += run;
        let (Some(&unit), Some(pair)) = (units.get(read), target[written..].first_chunk_mut()) else {
            return (read, written);
        };
        *pair = [0xc0 | unit >> 6, unit & 0xbf];
        read += 1;
        written += 2;
    }
}

/// Malformed bytes become U+FFFD.
pub fn read<'s>(js: &Js<'s, '_>, bytes: &[u8]) -> Result<LocalString<'s>> {
    if bytes.is_ascii() {
        return latin1(js, bytes);
    }
    if let Some(units) = to_latin1(bytes)? {
        return latin1(js, &units);
    }
    // A decoder may read a byte twice, and shared memory could change in between.
    let bytes = try_copy(bytes)?;
    let text = if bytes.len() > MAX_CONVERTED_BYTES {
        v8::String::new_from_utf8(js, &bytes, Normal)
    } else {
        let mut units = zeroes(bytes.len() + 1)?;
        let length = convert_utf8_to_utf16(&bytes, &mut units);
        v8::String::new_from_two_byte(js, &units[..length], Normal)
    };
    text.ok_or_else(Throw::string_too_long)
}

/// `None` unless `bytes` is well formed, and has no character above U+00FF.
fn to_latin1(mut bytes: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut units = try_with_capacity(bytes.len())?;
    loop {
        let (run, rest) = bytes.split_at(ascii_length(bytes));
        let (last, rest) = match *rest {
            [] => (None, rest),
            [lead @ (0xc2 | 0xc3), trail @ 0x80..0xc0, ref rest @ ..] => {
                (Some(lead << 6 | trail & 0x3f), rest)
            }
            _ => return Ok(None),
        };
        units.extend_from_slice(run);
        let Some(last) = last else { return Ok(Some(units)) };
        units.push(last);
        bytes = rest;
    }
}

/// The length of the run of ASCII at the start of `bytes`.
#[inline]
fn ascii_length(bytes: &[u8]) -> usize {
    let strides = whole_ascii_chunks::<64>(bytes);
    let words = strides + whole_ascii_chunks::<8>(&bytes[strides..]);
    words + whole_ascii_chunks::<1>(&bytes[words..])
}

/// The length of the ASCII at the start of `bytes`, rounded down to a multiple of `SIZE`.
#[inline]
fn whole_ascii_chunks<const SIZE: usize>(bytes: &[u8]) -> usize {
    let is_ascii = |chunk: &&[u8; SIZE]| chunk.iter().fold(0, |all, byte| all | byte).is_ascii();
    bytes.as_chunks().0.iter().take_while(is_ascii).count() * SIZE
}
