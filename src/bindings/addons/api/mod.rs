//! The functions of Node-API, by subject. Node's manual describes each, so only what is particular to ours is noted.

mod buffers;
mod calls;
mod classes;
pub mod cleanup;
mod errors;
mod numbers;
mod properties;
mod references;
mod runtime;
mod scopes;
mod strings;
pub mod threadsafe;
mod values;
mod views;
mod work;
mod wrapping;

/// What every file here uses.
mod prelude {
    pub use super::super::env::{EnvArg, NapiEnv};
    pub use super::super::ffi::{
        AUTO_LENGTH, In, NapiFinalize, NapiResult, NapiStatus, NapiValue, Opaque, OrFail, Out,
    };
    pub use super::super::lifetimes::{Finalizer, NapiRef};
    pub use crate::engine::native::{Js, Throw, Value};
}
