//! Undoes `Content-Encoding` in small steps, and refuses decompression bombs.

use std::mem;

use brotli::enc::StandardAlloc;
use brotli::{BrotliDecompressStream, BrotliResult, BrotliState};
use flate2::{Decompress, FlushDecompress, Status};
use hyper::HeaderMap;
use hyper::body::{Buf, Bytes};
use hyper::header::CONTENT_ENCODING;

use super::Error;

/// Each coding holds a window, of up to 16 MiB for Brotli.
pub const MAX_CODINGS: usize = 3;
/// A body may decode to `FREE_BYTES`, and to `MAX_RATIO` more for each byte received. Text shrinks some
/// 5 to 20 times, and a bomb 1,000 times or more.
pub const FREE_BYTES: u64 = 32 << 20;
pub const MAX_RATIO: u64 = 100;

const STEP_BYTES: usize = 32 << 10;

/// The default one passes bytes through.
#[derive(Default)]
pub struct Decoder {
    /// Each one's output is the next one's input.
    stages: Vec<Stage>,
    output: Bytes,
    received: u64,
    /// By all stages, since a bomb may also sit between two.
    produced: u64,
}

impl Decoder {
    /// As the Fetch standard says, a body with a coding that we do not know is left as it is.
    pub fn new(headers: &HeaderMap) -> Result<Self, Error> {
        let names =
            headers.get_all(CONTENT_ENCODING).iter().flat_map(|value| value.as_bytes().split(|&b| b == b','));
        let codings: Option<Vec<_>> = names.map(Coding::named).collect();
        let codings = codings.unwrap_or_default();
        if codings.len() > MAX_CODINGS {
            return Err(Error::TooManyCodings);
        }
        Ok(Self { stages: codings.into_iter().rev().map(Stage::new).collect(), ..Self::default() })
    }

    /// Takes more input, once [`step`](Self::step) has run out.
    pub fn feed(&mut self, bytes: Bytes) {
        self.received += bytes.len() as u64;
        *self.input_of(0) = bytes;
    }

    /// Does a bounded amount of work and returns its output, which may be empty. `None` asks for input.
    pub fn step(&mut self) -> Result<Option<Bytes>, Error> {
        if self.output.is_empty() {
            let Some(index) = self.stages.iter().rposition(Stage::has_work) else { return Ok(None) };
            let bytes = self.stages[index].step()?;
            self.produced += bytes.len() as u64;
            if self.produced > FREE_BYTES + MAX_RATIO * self.received {
                return Err(Error::Bomb);
            }
            *self.input_of(index + 1) = bytes;
        }
        Ok(Some(mem::take(&mut self.output)))
    }

    pub fn finish(&self) -> Result<(), Error> {
        if self.stages.iter().any(|stage| stage.codec.is_some()) {
            Err(Error::CodingCutShort)
        } else {
            Ok(())
        }
    }

    fn input_of(&mut self, index: usize) -> &mut Bytes {
        self.stages.get_mut(index).map_or(&mut self.output, |stage| &mut stage.input)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Coding {
    Gzip,
    Deflate,
    Brotli,
}

impl Coding {
    fn named(name: &[u8]) -> Option<Self> {
        match &name.trim_ascii().to_ascii_lowercase()[..] {
            b"gzip" | b"x-gzip" => Some(Self::Gzip),
            b"deflate" => Some(Self::Deflate),
            b"br" => Some(Self::Brotli),
            _ => None,
        }
    }
}

struct Stage {
    coding: Coding,
    input: Bytes,
    /// `Some` in the middle of a compressed stream.
    codec: Option<Codec>,
    has_ended: bool,
    /// The last step filled its buffer, so the codec may hold more.
    overflowed: bool,
}

impl Stage {
    fn new(coding: Coding) -> Self {
        Self { coding, input: Bytes::new(), codec: None, has_ended: false, overflowed: false }
    }

    fn has_work(&self) -> bool {
        self.overflowed || !self.input.is_empty()
    }

    fn step(&mut self) -> Result<Bytes, Error> {
        let codec = match (&mut self.codec, self.input.first()) {
            (Some(codec), _) => codec,
            // One gzip member may follow another.
            (codec, Some(&first)) if !self.has_ended || (self.coding == Coding::Gzip && first == 0x1f) => {
                codec.insert(Codec::new(self.coding, first))
            }
            // Browsers ignore what trails a complete stream.
            _ => {
                self.input.clear();
                return Ok(Bytes::new());
            }
        };
        let mut output = vec![0; STEP_BYTES];
        let (read, written, ended) = codec.run(&self.input, &mut output)?;
        self.input.advance(read);
        self.overflowed = written == STEP_BYTES && !ended;
        if ended {
            (self.codec, self.has_ended) = (None, true);
        }
        output.truncate(written);
        Ok(output.into())
    }
}

enum Codec {
    Flate(Decompress),
    Brotli(Box<BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>>),
}

impl Codec {
    fn new(coding: Coding, first_byte: u8) -> Self {
        let heap = StandardAlloc::default;
        match coding {
            Coding::Gzip => Self::Flate(Decompress::new_gzip(15)),
            // Servers disagree on whether "deflate" has zlib's header, which starts with method 8.
            Coding::Deflate => Self::Flate(Decompress::new(first_byte & 0x0f == 8)),
            // The lax form would let the server ask for a window of 1 GiB.
            Coding::Brotli => Self::Brotli(Box::new(BrotliState::new_strict(heap(), heap(), heap()))),
        }
    }

    /// How many bytes were read and written, and whether the stream has ended.
    fn run(&mut self, input: &[u8], output: &mut [u8]) -> Result<(usize, usize, bool), Error> {
        match self {
            Self::Flate(state) => {
                let before = (state.total_in(), state.total_out());
                let status = state.decompress(input, output, FlushDecompress::None);
                let ended = status.map_err(|error| Error::Coding(error.to_string()))? == Status::StreamEnd;
                Ok(((state.total_in() - before.0) as usize, (state.total_out() - before.1) as usize, ended))
            }
            Self::Brotli(state) => {
                let (mut unread, mut room, mut read, mut written) = (input.len(), output.len(), 0, 0);
                match BrotliDecompressStream(
                    &mut unread,
                    &mut read,
                    input,
                    &mut room,
                    &mut written,
                    output,
                    &mut 0,
                    state,
                ) {
                    BrotliResult::ResultFailure => Err(Error::Coding("invalid Brotli data".into())),
                    result => Ok((read, written, matches!(result, BrotliResult::ResultSuccess))),
                }
            }
        }
    }
}
