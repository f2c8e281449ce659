//! Refuses TypeScript that would overflow the stripper's stack, or keep it busy for good.
//!
//! swc has no limits of its own: it recurses as deep as the input nests, and backtracks exponentially on some
//! ambiguous prefixes. So the text is parsed once beforehand, by the same parser on a metered lexer.
//! Rejected: counting brackets, which misses `a = b = c = ...`, and which a regular expression can deceive.

use swc_common::{BytePos, Spanned};
use swc_ecma_ast::{EsVersion, Expr, Pat, Stmt, TsEntityName, TsNamespaceBody, TsType};
use swc_ecma_parser::{Lexer, Parser, StringInput, Syntax, TsSyntax};
use swc_ecma_visit::{Visit, VisitWith};

use super::metered::{ExceededLimit, MAX_ELSES, MAX_STACK_BYTES, MAX_TOKENS, ParseMeter};
use super::{StripError, UNSUPPORTED};

/// Levels of statements, expressions, patterns and types. Each link of `a + b + c` or `a.b.c` is one.
const MAX_DEPTH: usize = 2000;

/// swc's lexer skips a line with one of these markers by recursing, which `ParseMeter` cannot see.
const MARKERS: [&str; 6] = ["<!--", "-->", "<<<<<<<", "=======", ">>>>>>>", "|||||||"];
const MAX_MARKED_LINES: usize = 10_000;

/// Stack for dropping the syntax tree, which recurses too. Each token can add a level.
const DROP_BYTES_PER_TOKEN: usize = 256;

/// The stack that [`check`] needs, and that is then enough for stripping.
pub fn stack_bytes(text: &str) -> usize {
    2 * MAX_STACK_BYTES + DROP_BYTES_PER_TOKEN * text.len().min(MAX_TOKENS)
}

/// Refuses a text that is over a limit. Syntax errors pass: the stripper will stop at the same place, and report
/// them.
pub fn check(text: &str, syntax: TsSyntax) -> Result<(), StripError> {
    let lines = text.split(['\n', '\r', '\u{2028}', '\u{2029}']);
    if lines.filter(|line| MARKERS.iter().any(|marker| line.contains(marker))).count() > MAX_MARKED_LINES {
        let message =
            format!("Over the limit of {MAX_MARKED_LINES} lines with HTML comments or merge markers");
        return Err(StripError { code: UNSUPPORTED, message, offset: 0 });
    }

    let input = StringInput::new(text, BytePos(1), BytePos(1 + text.len() as u32));
    let lexer = Lexer::new(Syntax::Typescript(syntax), EsVersion::latest(), input, None);
    let meter = ParseMeter::default();
    let program = Parser::new_from(meter.attach(lexer)).parse_program();
    let mut gauge = DepthGauge::default();
    if let Ok(program) = program {
        program.visit_with(&mut gauge);
    }

    let Some((excess, position)) = meter.excess().or(gauge.too_deep.map(|at| (ExceededLimit::Depth, at)))
    else {
        return Ok(());
    };
    let message = match excess {
        ExceededLimit::Depth => format!("TypeScript nested deeper than the limit of {MAX_DEPTH} levels"),
        ExceededLimit::Length => format!("TypeScript longer than the limit of {MAX_TOKENS} tokens"),
        ExceededLimit::Elses => format!("TypeScript with more than the limit of {MAX_ELSES} else branches"),
        ExceededLimit::Backtracking => {
            "TypeScript with too many ambiguous or faulty constructs inside one another".to_owned()
        }
    };
    Err(StripError { code: UNSUPPORTED, message, offset: position.0.saturating_sub(1) as usize })
}

/// Measures the tree, which is deeper than the parser's stack was wherever a loop built a chain.
#[derive(Default)]
struct DepthGauge {
    depth: usize,
    too_deep: Option<BytePos>,
}

macro_rules! count_levels {
    ($($visit:ident: $node:ty),*) => {$(
        fn $visit(&mut self, node: &$node) {
            if self.depth == MAX_DEPTH {
                self.too_deep.get_or_insert_with(|| node.span_lo());
                return;
            }
            self.depth += 1;
            node.visit_children_with(self);
            self.depth -= 1;
        }
    )*};
}

impl Visit for DepthGauge {
    count_levels! {
        visit_expr: Expr,
        visit_pat: Pat,
        visit_stmt: Stmt,
        visit_ts_entity_name: TsEntityName,
        visit_ts_namespace_body: TsNamespaceBody,
        visit_ts_type: TsType
    }
}
