//! Undoes `Content-Encoding` in small steps, and refuses decompression bombs.

use std::mem;

use hyper::body::{Buf, Bytes};

use super::{HttpError, header_lines};
use crate::codec::{self, Codec, DeflateOptions, Flush, Framing};
use crate::net::{MemoryGauge, NetAccess};

/// Each coding holds a window, of up to 16 MiB for Brotli and Zstandard.
pub const MAX_CODINGS: usize = 3;
/// A body may decode to `FREE_BYTES`, and to `MAX_RATIO` more for each byte received. Text shrinks some
/// 5 to 20 times, and a bomb 1,000 times or more.
pub const FREE_BYTES: u64 = 32 << 20;
pub const MAX_RATIO: u64 = 100;

const STEP_BYTES: usize = 32 << 10;
/// The memory counted for one stage's tables and buffers.
const STAGE_BYTES: usize = 128 << 10;

/// Decodes one response's body. The default decoder passes bytes through.
#[derive(Default)]
pub struct ContentDecoder {
    /// One stage for each coding. A stage's output is the next stage's input.
    stages: Vec<DecodeStage>,
    output: Bytes,
    received: u64,
    /// The bytes produced by all stages together, since a bomb may also expand between two stages.
    produced: u64,
    gauge: Option<MemoryGauge>,
}

impl ContentDecoder {
    /// As the Fetch standard says, a body with a coding that we do not know is left as it is.
    pub fn new(content_encoding: &[u8], access: &NetAccess) -> Result<Self, HttpError> {
        if content_encoding.is_empty() {
            return Ok(Self::default());
        }
        let codings: Option<Vec<_>> = header_lines::items(content_encoding).map(Coding::named).collect();
        let codings = codings.unwrap_or_default();
        if codings.len() > MAX_CODINGS {
            return Err(HttpError::TooManyCodings);
        }
        let gauge = if codings.is_empty() { None } else { access.gauge() };
        Ok(Self {
            stages: codings.into_iter().rev().map(DecodeStage::new).collect(),
            gauge,
            ..Self::default()
        })
    }

    pub fn has_stages(&self) -> bool {
        !self.stages.is_empty()
    }

    /// Takes more input, once [`step`](Self::step) has run out.
    pub fn feed(&mut self, bytes: Bytes) {
        self.received += bytes.len() as u64;
        *self.input_of(0) = bytes;
    }

    /// Does a bounded amount of work and returns its output, which may be empty. `None` asks for input.
    pub fn step(&mut self) -> Result<Option<Bytes>, HttpError> {
        if self.output.is_empty() {
            let Some(index) = self.stages.iter().rposition(DecodeStage::has_work) else { return Ok(None) };
            let bytes = self.stages[index].step()?;
            self.produced += bytes.len() as u64;
            if self.produced > FREE_BYTES + MAX_RATIO * self.received {
                return Err(HttpError::Bomb);
            }
            if let Some(gauge) = &mut self.gauge {
                let codecs = self.stages.iter().flat_map(|stage| &stage.codec);
                gauge(codecs.map(|codec| STAGE_BYTES + codec.window_in_use()).sum())
                    .map_err(HttpError::Socket)?;
            }
            *self.input_of(index + 1) = bytes;
        }
        Ok(Some(mem::take(&mut self.output)))
    }

    pub fn finish(&self) -> Result<(), HttpError> {
        if self.stages.iter().any(|stage| stage.codec.is_some()) {
            Err(HttpError::CodingCutShort)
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
    Zstd,
}

impl Coding {
    fn named(name: &[u8]) -> Option<Self> {
        match &name.to_ascii_lowercase()[..] {
            b"gzip" | b"x-gzip" => Some(Self::Gzip),
            b"deflate" => Some(Self::Deflate),
            b"br" => Some(Self::Brotli),
            b"zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// Whether this byte, after a complete stream, begins another gzip member or Zstandard frame.
    fn continues_with(self, byte: u8) -> bool {
        match self {
            Self::Gzip => byte == 0x1f,
            Self::Zstd => codec::begins_zstd_frame(byte),
            Self::Deflate | Self::Brotli => false,
        }
    }

    fn decoder(self, first_byte: u8) -> Result<Codec, codec::CodecError> {
        let framing = match self {
            Self::Brotli => return Ok(codec::brotli_decoder()),
            Self::Zstd => return codec::zstd_decoder(),
            Self::Gzip => Framing::GzipMember,
            // Servers disagree on whether "deflate" has zlib's header, which starts with method 8.
            Self::Deflate if first_byte & 0x0f == 8 => Framing::Zlib,
            Self::Deflate => Framing::Raw,
        };
        codec::inflater(framing, DeflateOptions::default())
    }
}

struct DecodeStage {
    coding: Coding,
    input: Bytes,
    /// `Some` in the middle of a compressed stream.
    codec: Option<Codec>,
    has_ended: bool,
    /// Set once other bytes have followed a complete stream. All further input is then ignored.
    is_trailing: bool,
    /// The last step filled its buffer, so the codec may hold more.
    overflowed: bool,
}

impl DecodeStage {
    fn new(coding: Coding) -> Self {
        Self {
            coding,
            input: Bytes::new(),
            codec: None,
            has_ended: false,
            is_trailing: false,
            overflowed: false,
        }
    }

    fn has_work(&self) -> bool {
        self.overflowed || !self.input.is_empty()
    }

    fn step(&mut self) -> Result<Bytes, HttpError> {
        let codec = match (&mut self.codec, self.input.first()) {
            (Some(codec), _) => codec,
            (codec, Some(&first))
                if !self.has_ended || (!self.is_trailing && self.coding.continues_with(first)) =>
            {
                codec.insert(self.coding.decoder(first)?)
            }
            // Browsers ignore what trails a complete stream.
            _ => {
                self.is_trailing = true;
                self.input.clear();
                return Ok(Bytes::new());
            }
        };
        let step = codec.step(&self.input, Flush::None, STEP_BYTES)?;
        self.input.advance(step.read);
        self.overflowed = step.output.len() == STEP_BYTES && !step.ended;
        if step.ended {
            self.codec = None;
            self.has_ended = true;
        }
        Ok(step.output.into())
    }
}

impl From<codec::CodecError> for HttpError {
    fn from(error: codec::CodecError) -> Self {
        Self::Coding(error.to_string())
    }
}
