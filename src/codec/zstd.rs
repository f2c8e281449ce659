//! Zstandard (RFC 8878).

use std::ffi::{c_int, c_uint, c_ulonglong};

use zstd::zstd_safe::zstd_sys::{ZSTD_EndDirective, ZSTD_getErrorCode};
use zstd::zstd_safe::{CCtx, CParameter, DCtx, DParameter, InBuffer, OutBuffer, Strategy, get_error_name};

use super::{Codec, CodecBackend, CodecError, CodecProgress, Flush};

/// The largest window in HTTP: 16 MiB, as for Brotli. RFC 9659 allows 8 MiB.
const MAX_HTTP_WINDOW_LOG: u32 = 24;
/// The decoder's tables, with one block of input and one of output.
const WORKING_BYTES: usize = 384 << 10;
/// The most that an encoder may need. The highest level takes under half of this.
const MAX_ENCODER_BYTES: usize = 2 << 30;

// The library's numbers for parameters.
const LEVEL: u32 = 100;
const WINDOW_LOG: u32 = 101;
const LONG_MATCHING: u32 = 160;
const LONG_HASH_LOG: u32 = 161;
const WINDOW_LOG_MAX: u32 = 100;

#[derive(Default)]
pub struct ZstdOptions {
    /// The library's number for each parameter, and its value.
    pub parameters: Vec<(u32, i32)>,
    pub dictionary: Vec<u8>,
    /// The exact length of an encoder's input.
    pub pledged_size: Option<u64>,
}

pub fn zstd_encoder(options: ZstdOptions) -> Result<Codec, CodecError> {
    let mut context = CCtx::try_create().ok_or_else(|| cannot_start("Initialization failed"))?;
    for &(number, value) in &options.parameters {
        let set =
            encoder_parameter(number, value).and_then(|parameter| context.set_parameter(parameter).ok());
        set.ok_or_else(|| cannot_start("Setting parameter failed"))?;
    }
    context.load_dictionary(&options.dictionary).map_err(|_| cannot_start("Failed to load dictionary"))?;
    context.set_pledged_src_size(options.pledged_size).map_err(failure)?;
    Ok(Codec(Box::new(ZstdEncoder { context, options, is_in_frame: false, has_ended: false })))
}

/// Decodes one frame of an HTTP body.
pub fn zstd_decoder() -> Result<Codec, CodecError> {
    let parameters = vec![(WINDOW_LOG_MAX, MAX_HTTP_WINDOW_LOG as i32)];
    decoder(ZstdOptions { parameters, ..ZstdOptions::default() }, false)
}

/// Decodes any number of frames. Their windows may be up to 128 MiB, unless a parameter says otherwise.
pub fn zstd_frames_decoder(options: ZstdOptions) -> Result<Codec, CodecError> {
    decoder(options, true)
}

fn decoder(options: ZstdOptions, takes_more_frames: bool) -> Result<Codec, CodecError> {
    let mut context = DCtx::try_create().ok_or_else(|| cannot_start("Initialization failed"))?;
    for (number, value) in options.parameters {
        if number != WINDOW_LOG_MAX || context.set_parameter(DParameter::WindowLogMax(value as u32)).is_err()
        {
            return Err(cannot_start("Setting parameter failed"));
        }
    }
    context.load_dictionary(&options.dictionary).map_err(|_| cannot_start("Failed to load dictionary"))?;
    Ok(Codec(Box::new(ZstdDecoder { context, written: 0, takes_more_frames, has_ended: false })))
}

/// Whether a frame, ordinary or skippable, can begin with this byte.
pub fn begins_zstd_frame(byte: u8) -> bool {
    matches!(byte, 0x28 | 0x50..=0x5f)
}

struct ZstdEncoder {
    context: CCtx<'static>,
    options: ZstdOptions,
    is_in_frame: bool,
    has_ended: bool,
}

impl CodecBackend for ZstdEncoder {
    /// The library sizes its tables at the start of a frame, by the frame's length if it knows that.
    fn memory_for_step(&self, input: usize, flush: Flush) -> usize {
        if self.is_in_frame || (self.has_ended && input == 0) {
            return self.context.sizeof();
        }
        let pledged = self.options.pledged_size.filter(|_| !self.has_ended);
        encoder_size(&self.options, if flush == Flush::Finish { Some(input as u64) } else { pledged })
    }

    fn run(&mut self, input: &[u8], output: &mut [u8], flush: Flush) -> Result<CodecProgress, CodecError> {
        if self.has_ended && input.is_empty() {
            return Ok(CodecProgress { read: 0, written: 0, ended: true });
        }
        if self.memory_for_step(input.len(), flush) > MAX_ENCODER_BYTES {
            return Err(CodecError::new(
                "ZSTD_error_memory_allocation",
                64,
                "The parameters need over 2 GiB",
            ));
        }
        // If the first step is also the last, the library would put its length in place of the pledged one.
        let is_whole = !self.is_in_frame && !self.has_ended && flush == Flush::Finish;
        if is_whole && self.options.pledged_size.is_some_and(|size| size != input.len() as u64) {
            return Err(CodecError::new("ZSTD_error_srcSize_wrong", 72, "Src size is incorrect"));
        }
        let directive = match flush {
            Flush::None => ZSTD_EndDirective::ZSTD_e_continue,
            Flush::Finish => ZSTD_EndDirective::ZSTD_e_end,
            _ => ZSTD_EndDirective::ZSTD_e_flush,
        };
        let mut input = InBuffer::around(input);
        let mut output = OutBuffer::around(output);
        let unflushed = self.context.compress_stream2(&mut output, &mut input, directive).map_err(failure)?;
        self.has_ended = flush == Flush::Finish && unflushed == 0;
        self.is_in_frame = !self.has_ended;
        Ok(CodecProgress { read: input.pos(), written: output.pos(), ended: self.has_ended })
    }
}

struct ZstdDecoder {
    context: DCtx<'static>,
    written: usize,
    takes_more_frames: bool,
    has_ended: bool,
}

impl CodecBackend for ZstdDecoder {
    /// The library reserves the whole window at once, but touches only the part that it fills.
    fn window_in_use(&self) -> usize {
        self.context.sizeof().min(self.written.saturating_add(WORKING_BYTES))
    }

    fn memory_for_step(&self, _: usize, _: Flush) -> usize {
        self.context.sizeof().max(WORKING_BYTES)
    }

    fn run(&mut self, input: &[u8], output: &mut [u8], _: Flush) -> Result<CodecProgress, CodecError> {
        if self.has_ended {
            return Ok(CodecProgress { read: 0, written: 0, ended: true });
        }
        let mut input = InBuffer::around(input);
        let mut output = OutBuffer::around(output);
        self.has_ended = self.context.decompress_stream(&mut output, &mut input).map_err(failure)? == 0;
        self.written = self.written.saturating_add(output.pos());
        Ok(CodecProgress { read: input.pos(), written: output.pos(), ended: self.has_ended })
    }

    fn restart(&mut self, rest: &[u8]) -> bool {
        self.has_ended =
            !(self.takes_more_frames && rest.first().is_some_and(|&byte| begins_zstd_frame(byte)));
        !self.has_ended
    }
}

/// `None` for a number that names no parameter. The library checks the value.
fn encoder_parameter(number: u32, value: i32) -> Option<CParameter> {
    use CParameter as P;
    use Strategy::*;
    let strategies = [
        ZSTD_fast,
        ZSTD_dfast,
        ZSTD_greedy,
        ZSTD_lazy,
        ZSTD_lazy2,
        ZSTD_btlazy2,
        ZSTD_btopt,
        ZSTD_btultra,
        ZSTD_btultra2,
    ];
    let count = value as u32;
    Some(match number {
        LEVEL => P::CompressionLevel(value),
        WINDOW_LOG => P::WindowLog(count),
        102 => P::HashLog(count),
        103 => P::ChainLog(count),
        104 => P::SearchLog(count),
        105 => P::MinMatch(count),
        106 => P::TargetLength(count),
        107 => P::Strategy(*strategies.get(count.checked_sub(1)? as usize)?),
        LONG_MATCHING => P::EnableLongDistanceMatching(value == 1),
        LONG_HASH_LOG => P::LdmHashLog(count),
        162 => P::LdmMinMatch(count),
        163 => P::LdmBucketSizeLog(count),
        164 => P::LdmHashRateLog(count),
        200 => P::ContentSizeFlag(value != 0),
        201 => P::ChecksumFlag(value != 0),
        202 => P::DictIdFlag(value != 0),
        400 => P::NbWorkers(count),
        401 => P::JobSize(count),
        402 => P::OverlapSizeLog(count),
        _ => return None,
    })
}

/// `ZSTD_compressionParameters`: the values of parameters 101 to 107.
#[repr(C)]
struct ZstdTuning([c_uint; 7]);

// The library has these, but the crate declares them only with a feature that rebuilds it.
unsafe extern "C" {
    safe fn ZSTD_getCParams(level: c_int, size: c_ulonglong, dictionary: usize) -> ZstdTuning;
    safe fn ZSTD_adjustCParams(tuning: ZstdTuning, size: c_ulonglong, dictionary: usize) -> ZstdTuning;
    safe fn ZSTD_estimateCStreamSize_usingCParams(tuning: ZstdTuning) -> usize;
}

/// About how many bytes an encoder takes for a frame of this size.
fn encoder_size(options: &ZstdOptions, size: Option<u64>) -> usize {
    let given = |wanted| {
        let found = options.parameters.iter().rfind(|&&(number, value)| number == wanted && value != 0);
        found.map(|&(_, value)| value)
    };
    // To the library, a size of zero is unknown.
    let size = size.map_or(0, |size| size.max(1));
    let dictionary = options.dictionary.len();
    let matches_long = given(LONG_MATCHING) == Some(1);
    let mut tuning = ZSTD_getCParams(given(LEVEL).unwrap_or(0), size, dictionary);
    if matches_long {
        tuning.0[0] = 27;
    }
    for (number, value) in (WINDOW_LOG..).zip(&mut tuning.0) {
        *value = given(number).map_or(*value, |given| given as u32);
    }
    let tuning = ZSTD_adjustCParams(tuning, size, dictionary);
    let default_long_table = if matches_long { 1 << tuning.0[0] >> 1 } else { 0 };
    let long_table = given(LONG_HASH_LOG).map_or(default_long_table, |log| 9 << log);
    // A dictionary gets tables of its own.
    let tables =
        ZSTD_estimateCStreamSize_usingCParams(tuning).saturating_mul(if dictionary > 0 { 2 } else { 1 });
    tables.saturating_add(long_table + dictionary)
}

fn cannot_start(message: &'static str) -> CodecError {
    CodecError::new("ERR_ZLIB_INITIALIZATION_FAILED", -1, message)
}

fn failure(result: usize) -> CodecError {
    // SAFETY: the function only looks at the number, which the library has returned as an error.
    let code = unsafe { ZSTD_getErrorCode(result) };
    CodecError { code: format!("{code:?}").into(), errno: code as i32, message: get_error_name(result) }
}
