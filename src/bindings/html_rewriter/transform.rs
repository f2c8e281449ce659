//! One document on its way through both passes, and the memory that it is charged for.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use lol_html::{AsciiCompatibleEncoding, MemorySettings};

use super::edits::Edit;
use super::footprint::RewriterFootprint;
use super::passes::{Pass, SharedPass, settings};
use super::rules::Rule;
use super::tokens::Token;
use super::{encoding_of, parser_error};
use crate::engine::budget::{self, Charge};
use crate::engine::native::{Bytes, Js, Result, Throw};
use crate::program::Charged;

/// The memory limit of each pass, for an unfinished token and the stack of open elements. Cloudflare Workers has
/// the same limit.
const PARSER_LIMIT: usize = 3 << 20;

type OutputSink = Box<dyn FnMut(&[u8]) + Send>;
type Rewriter = lol_html::send::HtmlRewriter<'static, OutputSink>;

pub struct Transform {
    reader: RewriterStage,
    writer: RewriterStage,
    /// The input that the reader has parsed and the writer has not. `None` is the end of the document.
    piece: Option<Vec<u8>>,
    unfinished: Unfinished,
    output: Arc<Mutex<Result<Charged<Vec<u8>>>>>,
    charge: Charge,
}

struct RewriterStage {
    /// `None` after the end of the document.
    rewriter: Option<Rewriter>,
    pass: SharedPass,
}

/// The input that lol_html keeps because the token has not ended.
#[derive(Default)]
struct Unfinished {
    /// The reader changes nothing, so its output is the input that it has finished with.
    finished: Arc<AtomicUsize>,
    received: usize,
    /// An upper bound on the number of attributes in the unfinished token.
    separators: usize,
    /// The largest size that lol_html's input buffer has had. The buffer never shrinks.
    most_bytes: usize,
}

impl Transform {
    pub fn new(js: &mut Js, rules: &[Rule], charset: &str) -> Result<Self> {
        let encoding = encoding_of(charset)?;
        let charge = budget::try_charge(js, 2 * RewriterFootprint::new(rules).bytes())?;
        let unfinished = Unfinished::default();
        let finished = unfinished.finished.clone();
        let count = Box::new(move |bytes: &[u8]| _ = finished.fetch_add(bytes.len(), Relaxed));
        let output = Arc::new(Mutex::new(Ok(Charged(Vec::new(), budget::charge(js, 0)))));
        let collected = output.clone();
        let collect = Box::new(move |bytes: &[u8]| append(&mut collected.lock().unwrap(), bytes));
        Ok(Self {
            reader: RewriterStage::new(rules, encoding, Pass::new(rules, Some(Vec::new())), count)?,
            writer: RewriterStage::new(rules, encoding, Pass::new(rules, None), collect)?,
            piece: None,
            unfinished,
            output,
            charge,
        })
    }

    pub fn read(&mut self, piece: Option<&[u8]>) -> Result<Vec<Token>> {
        // Copy the piece, because another isolate could change shared memory between the passes.
        self.piece = piece.map(Vec::from);
        self.reader.feed(self.piece.as_deref())?;
        self.unfinished.update(self.piece.as_deref().unwrap_or_default());
        for stage in [&self.reader, &self.writer] {
            stage.pass.lock().unwrap().footprint.note_attributes(self.unfinished.separators);
        }
        self.update_charge()?;
        Ok(self.reader.pass.lock().unwrap().tokens.replace(Vec::new()).unwrap_or_default())
    }

    pub fn write(&mut self, edits: VecDeque<Edit>) -> Result<Charged<Bytes>> {
        self.writer.pass.lock().unwrap().edits = edits;
        self.writer.feed(self.piece.take().as_deref())?;
        let unapplied = std::mem::take(&mut self.writer.pass.lock().unwrap().edits);
        let [read, written] = [&self.reader, &self.writer].map(|stage| stage.pass.lock().unwrap().count);
        if read != written || !unapplied.is_empty() {
            return Err(parser_error("The edits do not fit the document."));
        }
        self.update_charge()?;
        let mut output = self.output.lock().unwrap();
        let Charged(bytes, charge) =
            output.as_mut().map_err(|error| std::mem::replace(error, Throw::Pending))?;
        let taken = Charged(Bytes(std::mem::take(bytes)), charge.try_clone()?);
        charge.resize(0);
        Ok(taken)
    }

    fn update_charge(&mut self) -> Result<()> {
        let passes = [&self.reader, &self.writer].map(|stage| stage.pass.lock().unwrap().footprint.bytes());
        let buffers = 2 * self.unfinished.most_bytes + self.piece.as_ref().map_or(0, Vec::len);
        self.charge.try_resize(passes.iter().sum::<usize>() + buffers)
    }
}

/// Appends to the output. lol_html's sink cannot fail, so if the budget refuses the memory, the error replaces the
/// output.
fn append(output: &mut Result<Charged<Vec<u8>>>, more: &[u8]) {
    let Ok(Charged(bytes, charge)) = output else { return };
    if more.len() > bytes.capacity() - bytes.len() {
        let capacity = (bytes.len() + more.len()).max(bytes.len() / 2 * 3).max(4096);
        if let Err(refusal) = charge.try_resize(capacity) {
            *output = Err(refusal);
            return;
        }
        bytes.reserve_exact(capacity - bytes.len());
    }
    bytes.extend_from_slice(more);
}

impl RewriterStage {
    fn new(
        rules: &[Rule],
        encoding: AsciiCompatibleEncoding,
        pass: SharedPass,
        sink: OutputSink,
    ) -> Result<Self> {
        let memory = MemorySettings::new().with_max_allowed_memory_usage(PARSER_LIMIT);
        let settings = settings(rules, &pass)?.with_encoding(encoding).with_memory_settings(memory);
        Ok(Self { rewriter: Some(Rewriter::new(settings, sink)), pass })
    }

    fn feed(&mut self, piece: Option<&[u8]>) -> Result<()> {
        let outcome = match piece {
            Some(piece) => self.rewriter.as_mut().map(|rewriter| rewriter.write(piece)),
            None => self.rewriter.take().map(Rewriter::end),
        };
        outcome.ok_or_else(|| parser_error("The document has ended."))?.map_err(parser_error)
    }
}

impl Unfinished {
    fn update(&mut self, piece: &[u8]) {
        self.received += piece.len();
        let length = self.received.saturating_sub(self.finished.load(Relaxed));
        if length <= piece.len() {
            self.separators = 0;
        }
        let added = &piece[piece.len().saturating_sub(length)..];
        self.separators += added.iter().filter(|byte| b" \t\n\x0c\r/\"'".contains(byte)).count();
        self.most_bytes = self.most_bytes.max(length + piece.len()).min(PARSER_LIMIT);
    }
}
