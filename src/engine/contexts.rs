//! What the engine keeps for each of an isolate's V8 contexts: the main one, and those that `node:vm` makes.
//!
//! The values are private properties of the context's extras object, so they are collected with the context.

use super::native::{Js, Result, Throw, Value, key};

#[derive(Clone, Copy)]
pub enum ContextSlot {
    /// Set if the context may not compile WebAssembly.
    RefusesWasm,
    /// The context's original `WebAssembly.Module`, in an isolate with a budget.
    WasmModule,
    /// The context's original `Error`. The main context has none.
    ErrorClass,
    /// The import key of code that belongs to no script. The main context has none.
    ImportKey,
}

impl ContextSlot {
    pub fn get<'s>(self, js: &mut Js<'s, '_>, context: v8::Local<v8::Context>) -> Option<Value<'s>> {
        let key = self.key(js).ok()?;
        context.get_extras_binding_object(js).get_private(js, key).filter(|value| !value.is_undefined())
    }

    pub fn set(self, js: &mut Js, context: v8::Local<v8::Context>, value: Value) -> Result<()> {
        let key = self.key(js)?;
        context.get_extras_binding_object(js).set_private(js, key, value).map(drop).ok_or(Throw::Pending)
    }

    fn key<'s>(self, js: &mut Js<'s, '_>) -> Result<v8::Local<'s, v8::Private>> {
        let name = match self {
            Self::RefusesWasm => "refusesWasm",
            Self::WasmModule => "wasmModule",
            Self::ErrorClass => "errorClass",
            Self::ImportKey => "importKey",
        };
        Ok(v8::Private::for_api(js, Some(key(js, name)?)))
    }
}
