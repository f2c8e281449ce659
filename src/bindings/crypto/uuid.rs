//! Random UUIDs, several at a time, since a slice of a string costs less than a native call or a string made in pieces.

use super::failed;
use crate::engine::native::{Js, Result, latin1};

/// A UUID that a script keeps holds on to the string of its whole batch, so a batch is small.
const BATCH: usize = 32;

/// Where the two digits of each byte go in a UUID's text.
const PLACES: [usize; 16] = [0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34];
const DIGITS: &[u8; 16] = b"0123456789abcdef";

/// UUIDs of version 4, with nothing between them.
pub fn random_uuids<'s>(js: &mut Js<'s, '_>) -> Result<v8::Local<'s, v8::String>> {
    let mut random = [[0; 16]; BATCH];
    aws_lc_rs::rand::fill(random.as_flattened_mut()).map_err(failed("Making random bytes"))?;
    latin1(js, random.map(to_uuid).as_flattened())
}

fn to_uuid(mut bytes: [u8; 16]) -> [u8; 36] {
    // These six bits give the version and the variant.
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let mut text = [b'-'; 36];
    for (place, byte) in PLACES.into_iter().zip(bytes) {
        text[place] = DIGITS[usize::from(byte >> 4)];
        text[place + 1] = DIGITS[usize::from(byte & 0x0f)];
    }
    text
}
