//! Brotli as in RFC 7932, so with windows of at most 16 MiB.

use brotli::enc::StandardAlloc;
use brotli::enc::encode::{BrotliEncoderOperation, BrotliEncoderParameter, BrotliEncoderStateStruct};
use brotli::{BrotliDecompressStream, BrotliResult, BrotliState};

use super::{Codec, CodecBackend, CodecError, CodecProgress, Flush};

/// Each parameter is one of the `BROTLI_PARAM_` numbers up to 5, and its value.
pub fn brotli_encoder(
    parameters: impl IntoIterator<Item = (u32, u32)>,
    dictionary: &[u8],
) -> Result<Codec, CodecError> {
    use BrotliEncoderParameter::*;
    let mut state = BrotliEncoderStateStruct::new(StandardAlloc::default());
    for (number, value) in parameters {
        // Values are clamped by the library, but as signed numbers.
        let (parameter, value) = match (number, value) {
            (0, ..=2) => (BROTLI_PARAM_MODE, value),
            (1, _) => (BROTLI_PARAM_QUALITY, value.min(11)),
            (2, _) => (BROTLI_PARAM_LGWIN, value.min(24)),
            (3, _) => (BROTLI_PARAM_LGBLOCK, value.min(24)),
            (4, ..=1) => (BROTLI_PARAM_DISABLE_LITERAL_CONTEXT_MODELING, value),
            (5, _) => (BROTLI_PARAM_SIZE_HINT, value),
            _ => return Err(CodecError::new("ERR_ZLIB_INITIALIZATION_FAILED", -1, "Initialization failed")),
        };
        state.set_parameter(parameter, value);
    }
    if !dictionary.is_empty() {
        state.set_custom_dictionary(dictionary.len(), dictionary);
    }
    Ok(Codec(Box::new(BrotliEncoder(state))))
}

pub fn brotli_decoder() -> Codec {
    Codec(Box::new(BrotliDecoder::new()))
}

pub fn brotli_decoder_with(dictionary: Vec<u8>) -> Result<Codec, CodecError> {
    let mut decoder = BrotliDecoder::new();
    if !dictionary.is_empty() && !decoder.0.attach_dictionary(dictionary.into()) {
        return Err(CodecError::new("ERR_ZLIB_DICTIONARY_LOAD_FAILED", -1, "Failed to attach dictionary"));
    }
    Ok(Codec(Box::new(decoder)))
}

struct BrotliEncoder(BrotliEncoderStateStruct<StandardAlloc>);

impl CodecBackend for BrotliEncoder {
    fn run(&mut self, input: &[u8], output: &mut [u8], flush: Flush) -> Result<CodecProgress, CodecError> {
        let operation = match flush {
            Flush::None => BrotliEncoderOperation::BROTLI_OPERATION_PROCESS,
            Flush::Finish => BrotliEncoderOperation::BROTLI_OPERATION_FINISH,
            _ => BrotliEncoderOperation::BROTLI_OPERATION_FLUSH,
        };
        let mut left = input.len();
        let mut room = output.len();
        let mut read = 0;
        let mut written = 0;
        let worked = self.0.is_finished()
            || self.0.compress_stream(
                operation,
                &mut left,
                input,
                &mut read,
                &mut room,
                output,
                &mut written,
                &mut None,
                &mut |_, _, _, _| (),
            );
        if !worked {
            return Err(CodecError::new("ERR_BROTLI_COMPRESSION_FAILED", -1, "Compression failed"));
        }
        Ok(CodecProgress { read, written, ended: self.0.is_finished() })
    }
}

struct BrotliDecoder(BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>);

impl BrotliDecoder {
    fn new() -> Self {
        let heap = StandardAlloc::default();
        Self(BrotliState::new_strict(heap, heap, heap))
    }
}

impl CodecBackend for BrotliDecoder {
    fn window_in_use(&self) -> usize {
        (if self.0.rb_roundtrips > 0 { self.0.ringbuffer_size } else { self.0.pos }) as usize
    }

    fn run(&mut self, input: &[u8], output: &mut [u8], _: Flush) -> Result<CodecProgress, CodecError> {
        let mut left = input.len();
        let mut room = output.len();
        let mut read = 0;
        let mut written = 0;
        match BrotliDecompressStream(
            &mut left,
            &mut read,
            input,
            &mut room,
            &mut written,
            output,
            &mut 0,
            &mut self.0,
        ) {
            BrotliResult::ResultFailure => Err(CodecError {
                code: format!("{:?}", self.0.error_code).replace("BROTLI_DECODER", "ERR_").into(),
                errno: self.0.error_code as i32,
                message: "Decompression failed",
            }),
            result => {
                Ok(CodecProgress { read, written, ended: matches!(result, BrotliResult::ResultSuccess) })
            }
        }
    }
}
