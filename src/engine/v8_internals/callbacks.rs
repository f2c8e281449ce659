//! Setters of callbacks that are in V8's public API, but that the `v8` crate does not bind, or binds too narrowly.
//! They are linked by their mangled names, so a change of signature in V8 fails the link.

use std::marker::PhantomData;

use crate::engine::native::Value;

/// Runs in place of `new WebAssembly.Module`. Returns true if it has done the constructor's work.
pub type WasmModuleCallback = unsafe extern "C" fn(*const v8::FunctionCallbackInfo) -> bool;

/// Makes the `stack` of an error from the context, the error and its call sites. The result is empty if it has thrown.
pub type PrepareStackTraceCallback =
    for<'s> extern "C" fn(v8::Local<'s, v8::Context>, Value<'s>, v8::Local<'s, v8::Array>) -> MaybeValue<'s>;

/// V8's `MaybeLocal<Value>`: a handle, or null. It is made from an `Option<Value>`.
#[repr(transparent)]
pub struct MaybeValue<'s>(*const v8::Value, PhantomData<Value<'s>>);

impl<'s> From<Option<Value<'s>>> for MaybeValue<'s> {
    fn from(value: Option<Value<'s>>) -> Self {
        Self(value.map_or(std::ptr::null(), |value| &raw const *value), PhantomData)
    }
}

unsafe extern "C" {
    #[link_name = "_ZN2v82V827SetFatalMemoryErrorCallbackEPFvPKcRKNS_10OOMDetailsEE"]
    fn v8_set_fatal_memory_error(callback: v8::OomErrorCallback);
    #[link_name = "_ZN2v87Isolate21SetWasmModuleCallbackEPFbRKNS_20FunctionCallbackInfoINS_5ValueEEEE"]
    fn v8_set_wasm_module(isolate: v8::UnsafeRawIsolatePtr, callback: WasmModuleCallback);
    #[link_name = "_ZN2v87Isolate28SetPrepareStackTraceCallbackEPFNS_10MaybeLocalINS_5ValueEEENS_5LocalINS_7ContextEEENS4_IS2_EENS4_INS_5ArrayEEEE"]
    fn v8_set_prepare_stack_trace(isolate: v8::UnsafeRawIsolatePtr, callback: PrepareStackTraceCallback);
}

/// Sets the out-of-memory handler of the process. The crate binds only the handler of one isolate, which misses errors
/// during that isolate's creation.
pub(in crate::engine) fn set_fatal_memory_error_callback(callback: v8::OomErrorCallback) {
    // SAFETY: the declaration must match V8's, which the mangled name states.
    unsafe { v8_set_fatal_memory_error(callback) };
}

/// Has V8 call `callback`, with valid call information, for each `new WebAssembly.Module` in the isolate.
pub fn set_wasm_module_callback(isolate: &mut v8::Isolate, callback: WasmModuleCallback) {
    // SAFETY: the declaration must match V8's, which the mangled name states. `&mut` shows that the isolate is alive
    // and that no other thread uses it.
    unsafe { v8_set_wasm_module(isolate.as_raw_isolate_ptr(), callback) };
}

/// Unlike the crate's binding, this one lets the callback throw.
pub fn set_prepare_stack_trace_callback(isolate: &mut v8::Isolate, callback: PrepareStackTraceCallback) {
    // SAFETY: the declaration must match V8's, and `MaybeValue` has the layout of a `MaybeLocal`. `&mut` shows that the
    // isolate is alive and that no other thread uses it.
    unsafe { v8_set_prepare_stack_trace(isolate.as_raw_isolate_ptr(), callback) };
}
