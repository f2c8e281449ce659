//! Native values that count against a budget for as long as they live.

use std::ops::Deref;

use crate::engine::budget::Charge;
use crate::engine::native::{IntoJs, Js, Result, Value};

pub struct Charged<T>(pub T, pub Charge);

impl<T> Deref for Charged<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl AsRef<[u8]> for Charged<Vec<u8>> {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// The charge ends when the value goes to JavaScript, where V8's own accounting counts it.
impl<'s, T: IntoJs<'s>> IntoJs<'s> for Charged<T> {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        drop(self.1);
        self.0.into_js(js)
    }
}
