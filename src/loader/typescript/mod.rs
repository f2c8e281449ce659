//! Strips TypeScript's types by replacing them with spaces, so that every line and column stays where it was.

mod limits;
mod metered;

use std::path::Path;
use std::sync::mpsc::{self, Sender};
use std::thread;

use swc_common::errors::{DiagnosticBuilder, Emitter, HANDLER, Handler};
use swc_common::sync::Lrc;
use swc_common::{GLOBALS, Globals, SourceMap};
use swc_ecma_parser::TsSyntax;
use swc_ts_fast_strip::{ErrorCode, Options};

use super::{LoadError, LoadErrorClass, LoadResult};

const MAX_BYTES: usize = 4 << 20;

const INVALID: &str = "ERR_INVALID_TYPESCRIPT_SYNTAX";
const UNSUPPORTED: &str = "ERR_UNSUPPORTED_TYPESCRIPT_SYNTAX";

/// Why a text was refused.
struct StripError {
    code: &'static str,
    message: String,
    /// The position of the error, in bytes.
    offset: usize,
}

pub fn strip(path: &Path, text: &str) -> LoadResult<String> {
    let refuse = |code, reason: &str| {
        LoadError::new(code, format!("Cannot strip the types from {}: {reason}", path.display()))
    };
    if path.iter().any(|name| name == "node_modules") {
        return Err(refuse("ERR_UNSUPPORTED_NODE_MODULES_TYPE_STRIPPING", "it is under node_modules"));
    }
    if text.len() > MAX_BYTES {
        return Err(refuse(
            "ERR_FS_FILE_TOO_LARGE",
            &format!("it is over the limit of {} MiB", MAX_BYTES >> 20),
        ));
    }
    // The parser recurses, and the caller may have little stack left, so the parser gets a thread with a large stack.
    // Only the pages that it touches cost memory.
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("typescript".into()).stack_size(limits::stack_bytes(text));
        let parser = builder
            .spawn_scoped(scope, || GLOBALS.set(&Globals::new(), || erase_types(text)))
            .map_err(|error| refuse("ERR_SYSTEM_ERROR", &error.to_string()))?;
        let outcome = parser.join().map_err(|_| refuse(INVALID, "the parser failed on it"))?;
        outcome.map_err(|problem| problem.report(path, text))
    })
}

fn erase_types(text: &str) -> Result<String, StripError> {
    let parser = TsSyntax { decorators: true, ..TsSyntax::default() };
    let options = Options { parser, deprecated_ts_module_as_error: Some(true), ..Options::default() };
    limits::check(text, parser)?;

    let (sender, diagnostics) = mpsc::channel();
    let handler = Handler::with_emitter(false, false, Box::new(Collector(sender)));
    let files = Lrc::new(SourceMap::default());
    let outcome =
        HANDLER.set(&handler, || swc_ts_fast_strip::operate(&files, &handler, text.to_owned(), options));
    outcome.map(|output| output.code).map_err(|error| {
        let code = if matches!(error.code, ErrorCode::UnsupportedSyntax) { UNSUPPORTED } else { INVALID };
        let (message, offset) = diagnostics.try_recv().unwrap_or((error.message, 0));
        StripError { code, message, offset }
    })
}

/// Passes on the message and byte offset of each diagnostic.
struct Collector(Sender<(String, usize)>);

impl Emitter for Collector {
    fn emit(&mut self, diagnostic: &mut DiagnosticBuilder<'_>) {
        // Positions count from 1.
        let offset = diagnostic.span.primary_span().map_or(0, |span| span.lo.0.saturating_sub(1));
        let _ = self.0.send((diagnostic.message(), offset as usize));
    }
}

impl StripError {
    /// Shows the place as an uncaught error does: the file and line, the source, and a caret.
    fn report(&self, path: &Path, text: &str) -> LoadError {
        /// Characters shown on each side, since a generated file may be one long line.
        const CONTEXT: usize = 120;
        let (before, after) = text.split_at(text.floor_char_boundary(self.offset));
        let line = before.matches('\n').count() + 1;
        let left = before.rsplit('\n').next().unwrap_or_default();
        let left = &left[left.char_indices().nth_back(CONTEXT).map_or(0, |(at, _)| at)..];
        let right: String = after.chars().take_while(|c| !matches!(c, '\r' | '\n')).take(CONTEXT).collect();
        let indent: String = left.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let message = format!("{}\n{}:{line}\n{left}{right}\n{indent}^", self.message, path.display());
        LoadError { class: LoadErrorClass::Syntax, ..LoadError::new(self.code, message) }
    }
}
