//! Fuzzes the codecs: the data must not depend on the size of the input's pieces, the limit on output, or flushes.

use super::*;
use crate::fuzz::{self, Rng, pick, size};

#[derive(Debug)]
struct CodecCase {
    /// An index into `FRAMINGS`, or past its end for Brotli.
    kind: usize,
    level: u8,
    data: Vec<u8>,
    /// Seeds the sizes of the steps, and the damage.
    pace: u64,
}

const FRAMINGS: [Framing; 3] = [Framing::Raw, Framing::Zlib, Framing::Gzip];

impl CodecCase {
    fn new(rng: &mut Rng) -> Self {
        Self {
            kind: rng.usize(..=FRAMINGS.len()),
            level: rng.u8(..10),
            data: fuzz::payload(rng),
            pace: rng.u64(..),
        }
    }

    fn encode(&self, rng: &mut Rng) -> Vec<u8> {
        let options = DeflateOptions { level: self.level.into(), ..Default::default() };
        let encoder = match FRAMINGS.get(self.kind) {
            Some(&framing) => deflater(framing, options),
            None => brotli_encoder([(1, self.level.into()), (2, 16)], &[]),
        };
        let flushes = [Flush::None, Flush::None, Flush::Partial, Flush::Sync, Flush::Full, Flush::Block];
        drive(encoder.unwrap(), &self.data, &flushes, rng).unwrap()
    }

    fn decode(&self, bytes: &[u8], rng: &mut Rng) -> Result<Vec<u8>, CodecError> {
        let inflater = |&framing| inflater(framing, DeflateOptions::default()).unwrap();
        drive(FRAMINGS.get(self.kind).map_or_else(brotli_decoder, inflater), bytes, &[Flush::None], rng)
    }
}

/// Feeds all the input, in pieces and under limits of random sizes.
fn drive(
    mut codec: Codec,
    mut input: &[u8],
    flushes: &[Flush],
    rng: &mut Rng,
) -> Result<Vec<u8>, CodecError> {
    let mut output = Vec::new();
    loop {
        let mut piece = input.split_off(..input.len().min(size(rng, 16))).unwrap();
        let flush = if input.is_empty() { Flush::Finish } else { pick(rng, flushes) };
        loop {
            // zlib repeats a flush's marker for ever if it is given no more room than that takes.
            let limit = 7 + size(rng, 16);
            let step = codec.step(piece, flush, limit)?;
            assert!(step.output.len() <= limit);
            output.extend_from_slice(&step.output);
            piece = &piece[step.read..];
            if step.ended {
                return Ok(output);
            } else if step.output.len() < limit {
                assert!(piece.is_empty() && flush != Flush::Finish, "it stopped short");
                break;
            }
        }
    }
}

#[test]
fn round_trip() {
    fuzz::run(60, CodecCase::new, |case| {
        let rng = &mut Rng::with_seed(case.pace);
        assert!(case.decode(&case.encode(rng), rng).unwrap() == case.data);
    });
}

#[test]
fn damage() {
    fuzz::run(60, CodecCase::new, |case| {
        let rng = &mut Rng::with_seed(case.pace);
        let intact = case.encode(rng);
        let cut = case.decode(&intact[..rng.usize(..intact.len())], rng);
        assert_eq!(cut.err().unwrap().code, "Z_BUF_ERROR");

        let mut bytes = intact.clone();
        bytes[rng.usize(..intact.len())] ^= rng.u8(1..);
        let one = case.decode(&bytes, rng).map_err(|error| error.code);
        let other = case.decode(&bytes, rng).map_err(|error| error.code);
        assert!(one.as_ref().ok() == other.as_ref().ok());
        match one {
            Ok(data) => assert!(data == case.data || !matches!(case.kind, 1 | 2), "a checksum was ignored"),
            Err(code) => assert!(
                code.starts_with("ERR__ERROR_") || (code.starts_with("Z_") && code != "Z_STREAM_ERROR")
            ),
        }
    });
}
