//! Native builtins: what `internalBinding(name)` returns, one file per subject.

mod buffer;
mod os_error;

use crate::engine::native::Binding;

/// Every native builtin.
pub const BINDINGS: &[Binding] = &[buffer::BINDING];
