//! Deflate, bare or inside a zlib or gzip frame.

use zlib_rs::{Deflate, DeflateConfig, DeflateFlush, Inflate, InflateError, InflateFlush, Status, Strategy};

use super::{Codec, CodecBackend, CodecError, CodecProgress, Flush};

const GZIP_MAGIC: u8 = 0x1f;

#[derive(Clone, Copy, PartialEq)]
pub enum Framing {
    Raw,
    Zlib,
    Gzip,
    /// Gzip, where a decoder stops after the first of several members.
    GzipMember,
    /// For a decoder: zlib or gzip, whichever comes.
    Detect,
}

/// The options of deflate, as zlib defines them. A decoder uses only the window and the dictionary.
pub struct DeflateOptions {
    pub window_bits: u8,
    pub level: i32,
    pub memory_level: i32,
    pub strategy: i32,
    pub dictionary: Vec<u8>,
}

impl Default for DeflateOptions {
    fn default() -> Self {
        Self { window_bits: 15, level: -1, memory_level: 8, strategy: 0, dictionary: Vec::new() }
    }
}

pub fn deflater(framing: Framing, options: DeflateOptions) -> Result<Codec, CodecError> {
    let DeflateOptions { window_bits, level, memory_level, strategy, dictionary } = options;
    // The library panics on what is out of range.
    let (8..=15, -1..=9, 1..=9, Ok(strategy)) =
        (window_bits, level, memory_level, Strategy::try_from(strategy))
    else {
        return Err(CodecError::stream());
    };
    // zlib's encoder has no 8-bit window. With 9 bits it refers no further back than an 8-bit decoder allows.
    let bits = i32::from(window_bits.max(9));
    let window_bits = match framing {
        Framing::Raw => -bits,
        Framing::Zlib => bits,
        _ => bits + 16,
    };
    let config =
        DeflateConfig { level, window_bits, mem_level: memory_level, strategy, ..Default::default() };
    let mut state = Deflate::new_with_config(config);
    // A gzip header cannot name a dictionary.
    if !dictionary.is_empty() && window_bits < 16 {
        state.set_dictionary(&dictionary).map_err(|_| CodecError::stream())?;
    }
    Ok(Codec(Box::new(Deflater { state, ended: false })))
}

/// A decoder. With `window_bits` of 0, it accepts whatever window the stream's header names.
pub fn inflater(framing: Framing, options: DeflateOptions) -> Result<Codec, CodecError> {
    let window_bits = match options.window_bits {
        0 => 15,
        bits @ 8..=15 => bits,
        _ => return Err(CodecError::stream()),
    };
    let mut state = inflate_state(framing, window_bits);
    if framing == Framing::Raw && !options.dictionary.is_empty() {
        state.set_dictionary(&options.dictionary).map_err(|_| CodecError::stream())?;
    }
    Ok(Codec(Box::new(Inflater { state, framing, window_bits, dictionary: options.dictionary })))
}

struct Deflater {
    state: Deflate,
    ended: bool,
}

impl CodecBackend for Deflater {
    fn run(&mut self, input: &[u8], output: &mut [u8], flush: Flush) -> Result<CodecProgress, CodecError> {
        if self.ended {
            return Ok(CodecProgress { read: 0, written: 0, ended: true });
        }
        let flush = match flush {
            Flush::None => DeflateFlush::NoFlush,
            Flush::Partial => DeflateFlush::PartialFlush,
            Flush::Sync => DeflateFlush::SyncFlush,
            Flush::Full => DeflateFlush::FullFlush,
            Flush::Finish => DeflateFlush::Finish,
            Flush::Block => DeflateFlush::Block,
        };
        let in_before = self.state.total_in();
        let out_before = self.state.total_out();
        let status = self.state.compress(input, output, flush).map_err(|_| CodecError::stream())?;
        self.ended = status == Status::StreamEnd;
        let read = self.state.total_in() - in_before;
        let written = self.state.total_out() - out_before;
        Ok(CodecProgress { read: read as usize, written: written as usize, ended: self.ended })
    }

    fn set_level(&mut self, level: i32) -> Result<(), CodecError> {
        self.state.set_level(level).map(drop).map_err(|_| CodecError::stream())
    }
}

struct Inflater {
    state: Inflate,
    framing: Framing,
    window_bits: u8,
    dictionary: Vec<u8>,
}

/// zlib's way to ask for a framing is to add to the size of the window.
fn inflate_state(framing: Framing, window_bits: u8) -> Inflate {
    match framing {
        Framing::Raw | Framing::Zlib => Inflate::new(framing == Framing::Zlib, window_bits),
        Framing::Gzip | Framing::GzipMember => Inflate::new(true, window_bits + 16),
        Framing::Detect => Inflate::new(true, window_bits + 32),
    }
}

impl CodecBackend for Inflater {
    fn run(&mut self, input: &[u8], output: &mut [u8], _: Flush) -> Result<CodecProgress, CodecError> {
        let in_before = self.state.total_in();
        let out_before = self.state.total_out();
        if self.framing == Framing::Detect && in_before == 0 && input.first() == Some(&GZIP_MAGIC) {
            self.framing = Framing::Gzip;
        }
        let ended = match self.state.decompress(input, output, InflateFlush::NoFlush) {
            Ok(status) => status == Status::StreamEnd,
            Err(InflateError::NeedDict { .. }) if self.dictionary.is_empty() => {
                return Err(CodecError::new("Z_NEED_DICT", 2, "Missing dictionary"));
            }
            Err(InflateError::NeedDict { .. }) => {
                let set = self.state.set_dictionary(&self.dictionary);
                set.map(|_| false).map_err(|_| CodecError::new("Z_NEED_DICT", 2, "Bad dictionary"))?
            }
            Err(InflateError::DataError) => {
                return Err(CodecError::new(
                    "Z_DATA_ERROR",
                    -3,
                    self.state.error_message().unwrap_or("data error"),
                ));
            }
            Err(_) => return Err(CodecError::stream()),
        };
        let read = self.state.total_in() - in_before;
        let written = self.state.total_out() - out_before;
        Ok(CodecProgress { read: read as usize, written: written as usize, ended })
    }

    /// Zeroes after a gzip member are padding, as on tape. Anything else must be another member.
    fn restart(&mut self, rest: &[u8]) -> bool {
        let more = self.framing == Framing::Gzip && rest.first().is_some_and(|&byte| byte != 0);
        if more {
            self.state = inflate_state(self.framing, self.window_bits);
        }
        more
    }
}
