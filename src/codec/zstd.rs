//! Decodes one frame of Zstandard (RFC 8878).

use zstd::zstd_safe::{DCtx, DParameter, InBuffer, OutBuffer, get_error_name};

use super::{Codec, CodecBackend, CodecError, CodecProgress, Flush};

/// The largest window: 16 MiB, as for Brotli. RFC 9659 limits HTTP to 8 MiB.
const MAX_WINDOW_LOG: u32 = 24;
/// The decoder's tables, with one block of input and one of output.
const WORKING_BYTES: usize = 384 << 10;

pub fn zstd_decoder() -> Result<Codec, CodecError> {
    let mut context = DCtx::try_create()
        .ok_or_else(|| CodecError::new("ERR_ZLIB_INITIALIZATION_FAILED", -1, "Initialization failed"))?;
    context.set_parameter(DParameter::WindowLogMax(MAX_WINDOW_LOG)).map_err(failure)?;
    Ok(Codec(Box::new(ZstdDecoder { context, written: 0 })))
}

/// Whether a frame, ordinary or skippable, can begin with this byte.
pub fn begins_zstd_frame(byte: u8) -> bool {
    matches!(byte, 0x28 | 0x50..=0x5f)
}

struct ZstdDecoder {
    context: DCtx<'static>,
    written: usize,
}

impl CodecBackend for ZstdDecoder {
    /// The library reserves the whole window at once, but touches only the part that it fills.
    fn window_in_use(&self) -> usize {
        self.context.sizeof().min(self.written.saturating_add(WORKING_BYTES))
    }

    fn run(&mut self, input: &[u8], output: &mut [u8], _: Flush) -> Result<CodecProgress, CodecError> {
        let mut input = InBuffer::around(input);
        let mut output = OutBuffer::around(output);
        let wanted = self.context.decompress_stream(&mut output, &mut input).map_err(failure)?;
        self.written = self.written.saturating_add(output.pos());
        Ok(CodecProgress { read: input.pos(), written: output.pos(), ended: wanted == 0 })
    }
}

fn failure(code: usize) -> CodecError {
    CodecError::new("ERR_ZSTD_DECOMPRESSION_FAILED", -1, get_error_name(code))
}
