//! Strings to bytes and back, in each of Node's encodings.

use std::mem::MaybeUninit;

use base64_simd::{AsOut, Base64, STANDARD, STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use v8::{NewStringType::Normal, ValueViewData, WriteFlags};

use super::{clamp, utf8};
use crate::bindings::room::{try_collect, try_with_capacity, with_scratch};
use crate::engine::native::{BufferView, FromJs, Js, Result, Throw, Value, latin1};

type LocalString<'s> = v8::Local<'s, v8::String>;

#[derive(Clone, Copy)]
pub enum Encoding {
    Utf8,
    Utf16,
    Latin1,
    Ascii,
    Base64,
    Base64Url,
    Hex,
}

/// Numbered as in `js/internal/buffer/encodings.js`.
impl<'s> FromJs<'s> for Encoding {
    const EXPECTED: &'static str = "the number of an encoding";

    #[inline]
    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        use Encoding::*;
        [Utf8, Utf16, Latin1, Ascii, Base64, Base64Url, Hex].get(usize::from_js(js, value)?).copied()
    }
}

/// Writes as much of `text` as fits, and returns the number of bytes.
pub fn encode(
    js: &mut Js,
    text: LocalString,
    encoding: Encoding,
    mut target: BufferView,
    start: usize,
    end: usize,
) -> Result<usize> {
    // SAFETY: no other slice of the same memory may be in use, and `target` is this native's only view.
    let target = unsafe { target.bytes_mut() };
    let range = clamp(start, end, target.len());
    let target = &mut target[range];
    match encoding {
        Encoding::Utf8 => Ok(utf8::write(js, text, target).1),
        Encoding::Utf16 => Ok(2 * match v8::ValueView::new(js, text).data() {
            ValueViewData::OneByte(units) => write_utf16(units, target),
            ValueViewData::TwoByte(units) => write_utf16(units, target),
        }),
        Encoding::Latin1 | Encoding::Ascii => {
            text.write_one_byte_v2(js, 0, target, WriteFlags::empty());
            Ok(text.length().min(target.len()))
        }
        Encoding::Base64 => with_low_bytes(js, text, |digits| write_base64(digits, &STANDARD_NO_PAD, target)),
        Encoding::Base64Url => {
            with_low_bytes(js, text, |digits| write_base64(digits, &URL_SAFE_NO_PAD, target))
        }
        Encoding::Hex => with_low_bytes(js, text, |digits| Ok(write_hex(digits, target))),
    }
}

pub fn decode<'s>(
    js: &mut Js<'s, '_>,
    source: BufferView,
    encoding: Encoding,
    start: usize,
    end: usize,
) -> Result<LocalString<'s>> {
    // SAFETY: no JavaScript may run while `bytes` is in use, and making a string runs none.
    unsafe { source.read_unchecked(|bytes| to_text(js, &bytes[clamp(start, end, bytes.len())], encoding)) }
}

fn to_text<'s>(js: &Js<'s, '_>, bytes: &[u8], encoding: Encoding) -> Result<LocalString<'s>> {
    check_length(match encoding {
        Encoding::Utf16 => bytes.len() / 2,
        Encoding::Hex => bytes.len() * 2,
        Encoding::Base64 => STANDARD.encoded_length(bytes.len()),
        Encoding::Base64Url => URL_SAFE_NO_PAD.encoded_length(bytes.len()),
        _ => bytes.len(),
    })?;
    match encoding {
        Encoding::Latin1 => latin1(js, bytes),
        Encoding::Ascii if bytes.is_ascii() => latin1(js, bytes),
        Encoding::Ascii => latin1(js, &try_collect(bytes.iter().map(|byte| byte & 0x7f))?),
        Encoding::Utf8 => utf8::read(js, bytes),
        Encoding::Utf16 => {
            let units = try_collect(bytes.as_chunks().0.iter().map(|&pair| u16::from_le_bytes(pair)))?;
            v8::String::new_from_two_byte(js, &units, Normal).ok_or_else(Throw::string_too_long)
        }
        Encoding::Base64 => to_base64(js, bytes, &STANDARD),
        Encoding::Base64Url => to_base64(js, bytes, &URL_SAFE_NO_PAD),
        Encoding::Hex => {
            let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
            let pairs = try_collect(bytes.iter().map(|byte| [digit(byte >> 4), digit(byte & 0xf)]))?;
            latin1(js, pairs.as_flattened())
        }
    }
}

pub fn atob<'s>(js: &mut Js<'s, '_>, text: LocalString) -> Result<Option<LocalString<'s>>> {
    if !text.contains_only_onebyte() {
        return Ok(None);
    }
    with_scratch(text.length(), |scratch| {
        let digits = copy_low_bytes(js, text, scratch);
        base64_simd::forgiving_decode_inplace(digits).ok().map(|bytes| latin1(js, bytes)).transpose()
    })
}

pub fn btoa<'s>(js: &mut Js<'s, '_>, text: LocalString) -> Result<Option<LocalString<'s>>> {
    if !text.contains_only_onebyte() {
        return Ok(None);
    }
    check_length(STANDARD.encoded_length(text.length()))?;
    with_scratch(text.length(), |scratch| {
        to_base64(js, copy_low_bytes(js, text, scratch), &STANDARD).map(Some)
    })
}

pub fn utf8_length(js: &mut Js, text: LocalString) -> Result<usize> {
    Ok(text.utf8_length(js))
}

pub fn is_utf8(js: &mut Js, source: BufferView) -> Result<bool> {
    Ok(source.read(js, |bytes| simdutf8::basic::from_utf8(bytes).is_ok()))
}

pub fn is_ascii(js: &mut Js, source: BufferView) -> Result<bool> {
    Ok(source.read(js, <[u8]>::is_ascii))
}

pub fn max_string_length(_: &mut Js) -> Result<usize> {
    Ok(v8::String::MAX_LENGTH)
}

/// Fails if `length` is over V8's limit for a string. Called before any memory is allocated for the string.
fn check_length(length: usize) -> Result<()> {
    if length > v8::String::MAX_LENGTH { Err(Throw::string_too_long()) } else { Ok(()) }
}

/// Calls `read` with the low byte of each code unit of `text`. A one-byte string is read in place.
fn with_low_bytes<T>(js: &mut Js, text: LocalString, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    match v8::ValueView::new(js, text).data() {
        ValueViewData::OneByte(bytes) => read(bytes),
        ValueViewData::TwoByte(units) => read(&try_collect(units.iter().map(|&unit| unit as u8))?),
    }
}

/// Copies the low byte of each code unit of `text`, as far as they fit.
fn copy_low_bytes<'a>(js: &Js, text: LocalString, target: &'a mut [MaybeUninit<u8>]) -> &'a mut [u8] {
    let length = text.length().min(target.len());
    text.write_one_byte_uninit_v2(js, 0, target, WriteFlags::empty());
    // SAFETY: the bytes must have been written, and V8 has written that many.
    unsafe { target[..length].assume_init_mut() }
}

fn write_utf16(units: &[impl Into<u16> + Copy], target: &mut [u8]) -> usize {
    let pairs = target.as_chunks_mut().0;
    for (pair, &unit) in pairs.iter_mut().zip(units) {
        *pair = unit.into().to_le_bytes();
    }
    pairs.len().min(units.len())
}

/// Decodes hexadecimal up to the first invalid pair of digits, and returns the number of bytes written.
fn write_hex(digits: &[u8], target: &mut [u8]) -> usize {
    const INVALID: u8 = 0xff;
    const NIBBLES: [u8; 256] = {
        let mut nibbles = [INVALID; 256];
        let mut byte = 0;
        while byte < nibbles.len() {
            if let Some(nibble) = (byte as u8 as char).to_digit(16) {
                nibbles[byte] = nibble as u8;
            }
            byte += 1;
        }
        nibbles
    };

    let pairs = digits.as_chunks::<2>().0.iter().map(|pair| pair.map(|digit| NIBBLES[usize::from(digit)]));
    let mut written = 0;
    for (byte, [high, low]) in target.iter_mut().zip(pairs.take_while(|[high, low]| high | low != INVALID)) {
        *byte = high << 4 | low;
        written += 1;
    }
    written
}

/// Decodes base64 as leniently as Node: both alphabets are accepted, other characters are skipped, and `=` ends the
/// text.
fn write_base64(text: &[u8], likely: &Base64, target: &mut [u8]) -> Result<usize> {
    let text = &text[..memchr::memchr(b'=', text).unwrap_or(text.len())];
    // Decode into a scratch buffer, because a failed attempt would leave garbage in `target`.
    let mut scratch: Vec<u8> = try_with_capacity(text.len())?;
    let bytes = match likely.decode(text, scratch.spare_capacity_mut().as_out()) {
        Ok(bytes) => bytes,
        Err(_) => {
            scratch.extend(text.iter().filter_map(|&digit| match digit {
                b'+' | b'-' => Some(b'+'),
                b'/' | b'_' => Some(b'/'),
                _ => digit.is_ascii_alphanumeric().then_some(digit),
            }));
            if scratch.len() % 4 == 1 {
                scratch.pop();
            }
            base64_simd::forgiving_decode_inplace(&mut scratch).unwrap_or_default()
        }
    };
    let count = bytes.len().min(target.len());
    target[..count].copy_from_slice(&bytes[..count]);
    Ok(count)
}

fn to_base64<'s>(js: &Js<'s, '_>, bytes: &[u8], alphabet: &Base64) -> Result<LocalString<'s>> {
    with_scratch(alphabet.encoded_length(bytes.len()), |digits| {
        latin1(js, alphabet.encode(bytes, digits.as_out()))
    })
}
