//! What a codec is charged for: an estimate of its tables, and of the buffers that fill as data passes.

use crate::codec::CodecStep;
use crate::engine::budget::{self, Charge};
use crate::engine::native::{Js, Result};

pub struct CodecFootprint {
    tables: usize,
    buffers: Buffers,
    /// How many bytes of input the codec has taken.
    taken: usize,
    charge: Charge,
}

enum Buffers {
    None,
    /// For each buffer, its length in bytes of input, and the memory that it takes for each byte of input.
    FilledByInput([(usize, usize); 2]),
    /// Brotli's window, which a few bytes of input can fill. The first byte gives its size.
    Window(Option<usize>),
}

impl CodecFootprint {
    pub fn of_deflate(js: &mut Js, encode: bool, dictionary: usize) -> Result<Self> {
        Self::new(js, dictionary + if encode { 384 << 10 } else { 48 << 10 }, Buffers::None)
    }

    /// Parameters 1 to 3 are the quality, and the logarithms of the window and of the block.
    pub fn of_brotli_encoder(js: &mut Js, parameters: &[[i64; 2]], dictionary: usize) -> Result<Self> {
        let value = |number, default, most| {
            let given = parameters.iter().rfind(|[name, _]| *name == number);
            given.map_or(default, |&[_, value]| (value as u32).min(most))
        };
        let quality = value(1, 11, 11);
        let window = value(2, 22, 24).max(18);
        let block = value(3, 0, 24).max(18);
        let (tables, per_window, per_block) = match quality {
            ..=4 => (1 << 20, 4, 8),
            5..=9 => (1 << (16 + quality), 4, 8),
            _ => (2 << 20, 12, 64),
        };
        let buffers = Buffers::FilledByInput([(1 << window, per_window), (1 << block, per_block)]);
        // The encoder takes the dictionary into its window, as it does input.
        Self::new(js, tables + per_window * dictionary.min(1 << window), buffers)
    }

    pub fn of_brotli_decoder(js: &mut Js, dictionary: usize) -> Result<Self> {
        Self::new(js, dictionary + (256 << 10), Buffers::Window(None))
    }

    /// The codec itself reports all but the dictionary: see [`Self::before_step`].
    pub fn of_zstd(js: &mut Js, dictionary: usize) -> Result<Self> {
        Self::new(js, 2 * dictionary + (96 << 10), Buffers::None)
    }

    fn new(js: &mut Js, tables: usize, buffers: Buffers) -> Result<Self> {
        Ok(Self { tables, buffers, taken: 0, charge: budget::try_charge(js, tables)? })
    }

    /// Charges for the memory that the next step may need, and fails if the budget refuses. `reported` is the
    /// part that the codec knows of.
    pub fn before_step(&mut self, input: &[u8], reported: usize) -> Result<()> {
        let buffers = match &mut self.buffers {
            Buffers::None => 0,
            Buffers::FilledByInput(buffers) => {
                buffers.iter().map(|&(length, each)| each * length.min(self.taken + input.len())).sum()
            }
            Buffers::Window(window) => {
                // RFC 7932, section 9.1. Every other code is for 17 bits or fewer.
                let bits = |first: &u8| if first & 1 == 1 { 17 + (first >> 1 & 7) } else { 16 };
                *window = window.or(input.first().map(|first| 1 << bits(first)));
                window.unwrap_or(0)
            }
        };
        self.charge.try_resize(self.tables + buffers + reported)
    }

    pub fn after_step(&mut self, step: &CodecStep) {
        self.taken += step.read;
    }
}
