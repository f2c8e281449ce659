//! The codecs, for `node:zlib` and the compression streams.

mod footprint;

use std::sync::Mutex;

use footprint::CodecFootprint;

use super::job::{self, CopiedBytes, Done, exclusive};
use crate::codec::{self, Codec, DeflateOptions, Flush, Framing, ZstdOptions};
use crate::engine::native::{Binding, BufferView, Bytes, Js, Resource, Result, Throw, natives};
use crate::sched::{Wait, blocking};

pub const BINDING: Binding = Binding {
    name: "zlib",
    natives: natives! {
        "open" => open(format, encode, numbers, dictionary),
        "openZstd" => open_zstd(encode, numbers, dictionary, pledged_size),
        "step" => step(codec, input, flush, limit, done),
        "setLevel" => set_level(codec, level),
        "close" => close(codec),
        "crc32" => crc32(data, start),
    },
};

const MAX_STEP_OUTPUT: usize = 1 << 20;

type OpenCodec = Resource<Mutex<Option<(Codec, CodecFootprint)>>>;

/// `numbers` is the window, level, memory level and strategy, or for Brotli each parameter and its value.
fn open(
    js: &mut Js,
    format: String,
    encode: bool,
    numbers: Vec<i64>,
    dictionary: Option<CopiedBytes>,
) -> Result<OpenCodec> {
    let framing = match format.as_str() {
        "deflate-raw" => Some(Framing::Raw),
        "deflate" => Some(Framing::Zlib),
        "gzip" => Some(Framing::Gzip),
        "gzip-member" => Some(Framing::GzipMember),
        "unzip" => Some(Framing::Detect),
        _ => None,
    };
    let dictionary = dictionary.map(Vec::from).unwrap_or_default();
    let mut options = DeflateOptions { dictionary, ..DeflateOptions::default() };
    if let [window_bits, level, memory_level, strategy] =
        numbers.iter().map(|&number| number as i32).collect::<Vec<_>>()[..]
    {
        options = DeflateOptions { window_bits: window_bits as u8, level, memory_level, strategy, ..options };
    }
    let footprint = match (&framing, encode) {
        (Some(_), _) => CodecFootprint::of_deflate(js, encode, options.dictionary.len()),
        (None, true) => {
            CodecFootprint::of_brotli_encoder(js, numbers.as_chunks().0, options.dictionary.len())
        }
        (None, false) => CodecFootprint::of_brotli_decoder(js, options.dictionary.len()),
    }?;
    let codec = match (framing, encode) {
        (Some(framing), true) => codec::deflater(framing, options),
        (Some(framing), false) => codec::inflater(framing, options),
        (None, true) => codec::brotli_encoder(
            numbers.as_chunks().0.iter().map(|&[name, value]| (name as u32, value as u32)),
            &options.dictionary,
        ),
        (None, false) => codec::brotli_decoder_with(options.dictionary),
    };
    Ok(Resource::new(Mutex::new(Some((codec?, footprint)))))
}

/// `numbers` is each parameter and its value.
fn open_zstd(
    js: &mut Js,
    encode: bool,
    numbers: Vec<i32>,
    dictionary: Option<CopiedBytes>,
    pledged_size: Option<u64>,
) -> Result<OpenCodec> {
    let parameters = numbers.as_chunks().0.iter().map(|&[name, value]| (name as u32, value)).collect();
    let options =
        ZstdOptions { parameters, dictionary: dictionary.map(Vec::from).unwrap_or_default(), pledged_size };
    let footprint = CodecFootprint::of_zstd(js, options.dictionary.len())?;
    let codec = if encode { codec::zstd_encoder(options) } else { codec::zstd_frames_decoder(options) }?;
    Ok(Resource::new(Mutex::new(Some((codec, footprint)))))
}

/// Gives the output, how much input was taken, and whether the data has ended. `flush` is zlib's number.
fn step(
    js: &mut Js,
    codec: OpenCodec,
    input: CopiedBytes,
    flush: u8,
    limit: usize,
    done: Done,
) -> Result<Option<(Bytes, usize, bool)>> {
    let flush = match flush {
        0 => Flush::None,
        1 => Flush::Partial,
        2 => Flush::Sync,
        3 => Flush::Full,
        4 => Flush::Finish,
        _ => Flush::Block,
    };
    job::run(js, done, move || {
        let mut open = exclusive(&codec)?;
        let (codec, footprint) = open.as_mut().ok_or_else(closed)?;
        footprint.before_step(&input, codec.memory_for_step(input.len(), flush))?;
        let step = codec.step(&input, flush, limit.min(MAX_STEP_OUTPUT))?;
        footprint.after_step(&step);
        // A Zstandard decoder reserves its window in the step that reads a frame's header.
        footprint.before_step(&[], codec.memory_for_step(0, flush))?;
        Ok((Bytes(step.output), step.read, step.ended))
    })
}

fn set_level(_: &mut Js, codec: OpenCodec, level: i32) -> Result<()> {
    Ok(exclusive(&codec)?.as_mut().ok_or_else(closed)?.0.set_level(level)?)
}

/// Frees a codec at once. A codec holds from 40 KiB to many megabytes, which the garbage collector does not count.
fn close(_: &mut Js, codec: OpenCodec) -> Result<()> {
    exclusive(&codec)?.take();
    Ok(())
}

fn crc32(js: &mut Js, data: BufferView, start: u32) -> Result<u32> {
    Ok(blocking(Wait::Native, || zlib_rs::crc32::crc32(start, data.bytes(js))))
}

fn closed() -> Throw {
    Throw::error("ERR_INVALID_STATE", "zlib binding closed")
}

impl From<codec::CodecError> for Throw {
    fn from(error: codec::CodecError) -> Self {
        Self::error(&error.code, error.message).with_number("errno", error.errno)
    }
}
