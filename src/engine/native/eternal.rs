//! A handle that a realm or a binding keeps between turns.

use super::Js;

/// A `v8::Global` that is set once and read often.
pub struct Eternal<T>(v8::Global<T>);

impl<T> Eternal<T> {
    pub fn new(js: &Js, value: v8::Local<T>) -> Self {
        Self(v8::Global::new(js, value))
    }

    #[inline]
    pub fn get<'s>(&self, scope: &v8::PinScope<'s, '_, ()>) -> v8::Local<'s, T> {
        v8::Local::new(scope, &self.0)
    }
}
