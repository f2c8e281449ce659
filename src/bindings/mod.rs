//! Native builtins: what `internalBinding(name)` returns, one file per subject.

use crate::engine::native::Binding;

/// Every native builtin.
pub const BINDINGS: &[Binding] = &[];
