//! A lexer that ends its input early once the parser has used too much stack or asked for too many tokens.
//! Every level of recursion and every retry takes a token, so this bounds both.

use std::cell::Cell;

use swc_common::{BytePos, Span};
use swc_ecma_ast::EsVersion;
use swc_ecma_parser::error::Error;
use swc_ecma_parser::input::Tokens;
use swc_ecma_parser::unstable::{Token, TokenAndSpan, TokenFlags, TokenValue};
use swc_ecma_parser::{Context, Lexer, SyntaxFlags};

/// Room for the deepest nesting that is allowed, in a debug build's large frames or a release build's.
pub const MAX_STACK_BYTES: usize = if cfg!(debug_assertions) { 80 << 20 } else { 40 << 20 };
pub const MAX_TOKENS: usize = 1_000_000;
/// The parser takes quadratic time over a chain of `else if`, with no more stack or tokens to show for it.
pub const MAX_ELSES: usize = 10_000;

/// The parser may read each token this often on average, after an allowance that covers one
/// pass over the largest file.
const READS_PER_TOKEN: usize = 8;
const FREE_READS: usize = 200_000;
/// A long string or comment counts as many reads.
const BYTES_PER_READ: usize = 64;

#[derive(Clone, Copy)]
pub enum ExceededLimit {
    Depth,
    Length,
    Elses,
    Backtracking,
}

/// Counts the parser's work. It must live on the stack of the parser's caller, so that its address marks where the
/// parser's frames begin.
#[derive(Default)]
pub struct ParseMeter {
    reads: Cell<usize>,
    distinct: Cell<usize>,
    elses: Cell<usize>,
    furthest: Cell<BytePos>,
    excess: Cell<Option<ExceededLimit>>,
}

impl ParseMeter {
    pub fn attach<'a>(&'a self, lexer: Lexer<'a>) -> MeteredLexer<'a> {
        MeteredLexer { lexer, position: BytePos(0), meter: self }
    }

    /// The limit that was passed, and where.
    pub fn excess(&self) -> Option<(ExceededLimit, BytePos)> {
        self.excess.get().map(|excess| (excess, self.furthest.get()))
    }

    fn count(&self, token: &TokenAndSpan, bytes: u32) {
        self.reads.update(|reads| reads + 1 + bytes as usize / BYTES_PER_READ);
        if token.span.lo > self.furthest.get() {
            self.furthest.set(token.span.lo);
            self.distinct.update(|distinct| distinct + 1);
            self.elses.update(|elses| elses + usize::from(token.token == Token::Else));
        }
        if std::ptr::from_ref(self).addr().abs_diff(std::ptr::from_ref(token).addr()) > MAX_STACK_BYTES {
            self.excess.set(Some(ExceededLimit::Depth));
        } else if self.distinct.get() > MAX_TOKENS {
            self.excess.set(Some(ExceededLimit::Length));
        } else if self.elses.get() > MAX_ELSES {
            self.excess.set(Some(ExceededLimit::Elses));
        } else if self.reads.get() > FREE_READS + READS_PER_TOKEN * self.distinct.get() {
            self.excess.set(Some(ExceededLimit::Backtracking));
        }
    }
}

#[derive(Clone)]
pub struct MeteredLexer<'a> {
    lexer: Lexer<'a>,
    /// The end of the last token. Backtracking rewinds it.
    position: BytePos,
    meter: &'a ParseMeter,
}

impl MeteredLexer<'_> {
    fn counted(&mut self, token: TokenAndSpan) -> TokenAndSpan {
        self.meter.count(&token, token.span.hi.0.saturating_sub(self.position.0));
        self.position = token.span.hi;
        token
    }
}

macro_rules! forward {
    ($(fn $name:ident(&self $(, $argument:ident: $type:ty)*) $(-> $output:ty)?;)*) => {$(
        fn $name(&self $(, $argument: $type)*) $(-> $output)? {
            Tokens::$name(&self.lexer $(, $argument)*)
        }
    )*};
    ($(fn $name:ident(&mut self $(, $argument:ident: $type:ty)*) $(-> $output:ty)?;)*) => {$(
        fn $name(&mut self $(, $argument: $type)*) $(-> $output)? {
            Tokens::$name(&mut self.lexer $(, $argument)*)
        }
    )*};
}

impl<'a> Tokens for MeteredLexer<'a> {
    type Checkpoint = (<Lexer<'a> as Tokens>::Checkpoint, BytePos);

    fn next_token(&mut self) -> TokenAndSpan {
        if self.meter.excess().is_some() {
            let end = Tokens::end_pos(&self.lexer);
            return TokenAndSpan::new(Token::Eof, Span::new(end, end), true);
        }
        let token = Tokens::next_token(&mut self.lexer);
        self.counted(token)
    }

    fn rescan_template_token(&mut self, start: BytePos, start_with_back_tick: bool) -> TokenAndSpan {
        let token = self.lexer.rescan_template_token(start, start_with_back_tick);
        self.counted(token)
    }

    fn add_error(&mut self, error: Error) {
        // Errors count as reads, because one token can raise many: a label raises one for each enclosing label of the
        // same name.
        self.meter.reads.update(|reads| reads + 1);
        self.lexer.add_error(error);
    }

    fn checkpoint_save(&self) -> Self::Checkpoint {
        (self.lexer.checkpoint_save(), self.position)
    }

    fn checkpoint_load(&mut self, (checkpoint, position): Self::Checkpoint) {
        self.lexer.checkpoint_load(checkpoint);
        self.position = position;
    }

    forward! {
        fn clone_token_value(&self) -> Option<TokenValue>;
        fn ctx(&self) -> Context;
        fn diagnostic_checkpoint_save(&self) -> (usize, usize);
        fn end_pos(&self) -> BytePos;
        fn get_token_value(&self) -> Option<&TokenValue>;
        fn has_errors(&self) -> bool;
        fn read_string(&self, span: Span) -> &str;
        fn start_pos(&self) -> BytePos;
        fn syntax(&self) -> SyntaxFlags;
        fn target(&self) -> EsVersion;
        fn token_flags(&self) -> TokenFlags;
    }

    forward! {
        fn add_module_mode_error(&mut self, error: Error);
        fn ctx_mut(&mut self) -> &mut Context;
        fn diagnostic_checkpoint_load(&mut self, checkpoint: (usize, usize));
        fn first_token(&mut self) -> TokenAndSpan;
        fn rescan_jsx_open_el_terminal_token(&mut self, reset: BytePos) -> TokenAndSpan;
        fn rescan_jsx_token(&mut self, reset: BytePos) -> TokenAndSpan;
        fn rescan_type_gt(&mut self, span: Span) -> TokenAndSpan;
        fn scan_jsx_attribute_value(&mut self) -> TokenAndSpan;
        fn scan_jsx_identifier(&mut self, start: BytePos) -> TokenAndSpan;
        fn scan_jsx_open_el_terminal_token(&mut self) -> TokenAndSpan;
        fn scan_jsx_token(&mut self) -> TokenAndSpan;
        fn set_ctx(&mut self, ctx: Context);
        fn set_expr_allowed(&mut self, allow: bool);
        fn set_next_regexp(&mut self, start: Option<BytePos>);
        fn set_token_value(&mut self, token_value: Option<TokenValue>);
        fn take_errors(&mut self) -> Vec<Error>;
        fn take_script_module_errors(&mut self) -> Vec<Error>;
        fn take_token_value(&mut self) -> Option<TokenValue>;
        fn update_token_flags(&mut self, update: impl FnOnce(&mut TokenFlags));
    }
}
