//! Compression and decompression in bounded steps: deflate in its three framings, Brotli and Zstandard.
//!
//! A step takes as much input as gives a limited amount of output, so that the caller sets the pace and
//! a decompression bomb costs only what is read of it.

mod brotli;
mod deflate;
#[cfg(test)]
mod fuzz;
mod zstd;

use std::borrow::Cow;

pub use self::brotli::{brotli_decoder, brotli_decoder_with, brotli_encoder};
pub use self::deflate::{DeflateOptions, Framing, deflater, inflater};
pub use self::zstd::{ZstdOptions, begins_zstd_frame, zstd_decoder, zstd_encoder, zstd_frames_decoder};

/// What to do once all the input of a step has been taken.
#[derive(Clone, Copy, PartialEq)]
pub enum Flush {
    None,
    Partial,
    Sync,
    Full,
    /// No more input will come. For a decoder, data that has not ended is then an error.
    Finish,
    Block,
}

/// A failure, with the names that zlib or Brotli give it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct CodecError {
    pub code: Cow<'static, str>,
    pub errno: i32,
    pub message: &'static str,
}

pub struct CodecStep {
    pub output: Vec<u8>,
    /// How much of the input was taken.
    pub read: usize,
    /// The compressed stream has ended. Any input that is left over is not part of the stream.
    pub ended: bool,
}

/// An encoder or a decoder.
pub struct Codec(Box<dyn CodecBackend>);

impl Codec {
    /// Produces at most `limit` bytes. If a step produces that many, call `step` again with the rest of the input,
    /// even if the rest is empty. If it produces fewer, the input has been consumed and flushed, or the stream has
    /// ended.
    pub fn step(&mut self, input: &[u8], flush: Flush, limit: usize) -> Result<CodecStep, CodecError> {
        let mut step = CodecStep { output: Vec::new(), read: 0, ended: false };
        let mut written = 0;
        while written < limit {
            if written == step.output.len() {
                step.output.resize((written.max(input.len()) * 2 + 256).min(limit), 0);
            }
            let progress = self.0.run(&input[step.read..], &mut step.output[written..], flush)?;
            step.read += progress.read;
            step.ended = progress.ended;
            written += progress.written;
            let starved = step.read == input.len() && written < step.output.len();
            if step.ended && !self.0.restart(&input[step.read..]) {
                break;
            } else if starved && flush == Flush::Finish {
                return Err(CodecError::new("Z_BUF_ERROR", -5, "unexpected end of file"));
            } else if starved {
                break;
            } else if progress.read == 0 && progress.written == 0 && !step.ended {
                return Err(CodecError::stream());
            }
            step.ended = false;
        }
        step.output.truncate(written);
        Ok(step)
    }

    /// How many bytes of its window a decoder has filled, if that can be more than deflate's 32 KiB.
    pub fn window_in_use(&self) -> usize {
        self.0.window_in_use()
    }

    /// How many bytes the codec holds during a step with this much input, if its library can tell.
    pub fn memory_for_step(&self, input: usize, flush: Flush) -> usize {
        self.0.memory_for_step(input, flush)
    }

    /// Changes the level of a deflater that has just been flushed.
    pub fn set_level(&mut self, level: i32) -> Result<(), CodecError> {
        self.0.set_level(level)
    }
}

/// One compression library's encoder or decoder, as a [`Codec`] drives it.
trait CodecBackend: Send {
    fn run(&mut self, input: &[u8], output: &mut [u8], flush: Flush) -> Result<CodecProgress, CodecError>;

    /// Called at the end of a stream. If `rest` begins another stream, resets the decoder and returns true.
    fn restart(&mut self, _rest: &[u8]) -> bool {
        false
    }

    fn window_in_use(&self) -> usize {
        0
    }

    fn memory_for_step(&self, _input: usize, _flush: Flush) -> usize {
        0
    }

    fn set_level(&mut self, _level: i32) -> Result<(), CodecError> {
        Ok(())
    }
}

struct CodecProgress {
    read: usize,
    written: usize,
    ended: bool,
}

impl CodecError {
    fn new(code: &'static str, errno: i32, message: &'static str) -> Self {
        Self { code: code.into(), errno, message }
    }

    fn stream() -> Self {
        Self::new("Z_STREAM_ERROR", -2, "stream error")
    }
}
