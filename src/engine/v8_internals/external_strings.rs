//! Strings that V8 reads in place from a [`SourceText`]. The `v8` crate can make a two-byte one only from memory that
//! is never freed, so this file has a subclass of V8's two resource classes, which have the same layout.

use std::ffi::c_void;
use std::sync::Arc;

use crate::engine::native::Js;
use crate::loader::{SourceText, TextUnits};

#[allow(
    improper_ctypes,
    reason = "a `MaybeLocal` is a pointer that may be null, and so is an `Option<Local>`"
)]
unsafe extern "C" {
    #[link_name = "_ZN2v86String18NewExternalOneByteEPNS_7IsolateEPNS0_29ExternalOneByteStringResourceE"]
    fn new_one_byte<'s>(isolate: *mut c_void, resource: *mut c_void) -> Option<v8::Local<'s, v8::String>>;
    #[link_name = "_ZN2v86String18NewExternalTwoByteEPNS_7IsolateEPNS0_22ExternalStringResourceE"]
    fn new_two_byte<'s>(isolate: *mut c_void, resource: *mut c_void) -> Option<v8::Local<'s, v8::String>>;
}

/// A subclass of `v8::String::ExternalStringResource` or `ExternalOneByteStringResource`. V8 asks for no run-time type
/// information, so the table needs no header.
#[repr(C)]
struct StringResource {
    methods: &'static StringResourceMethods,
    /// The base class's one field, which V8 writes.
    cached_data: *const c_void,
    data: *const c_void,
    length: usize,
    _text: Arc<SourceText>,
}

type StringMethod<T = ()> = unsafe extern "C" fn(*mut StringResource) -> T;

/// In the order of `include/v8-primitive.h`. The C calling convention lets a function ignore its last arguments.
#[repr(C)]
struct StringResourceMethods {
    destroy: StringMethod,
    delete: StringMethod,
    is_cacheable: StringMethod<bool>,
    unaccount: StringMethod,
    estimate_memory_usage: StringMethod<usize>,
    estimate_shared_memory_usage: StringMethod,
    dispose: StringMethod,
    lock: StringMethod,
    unlock: StringMethod,
    data: StringMethod<*const c_void>,
    length: StringMethod<usize>,
}

/// A string that refers to `text`, and keeps it alive. `None` if V8 cannot read this text in place.
pub fn external_string<'s>(js: &mut Js<'s, '_>, text: &Arc<SourceText>) -> Option<v8::Local<'s, v8::String>> {
    static METHODS: StringResourceMethods = StringResourceMethods {
        destroy: do_nothing,
        delete: dispose,
        is_cacheable,
        unaccount: do_nothing,
        estimate_memory_usage: leave_estimate_to_v8,
        estimate_shared_memory_usage: do_nothing,
        dispose,
        lock: do_nothing,
        unlock: do_nothing,
        data,
        length,
    };
    let (data, length, new): (_, _, unsafe extern "C" fn(_, _) -> _) = match text.units()? {
        TextUnits::Ascii(units) => (units.as_ptr().cast(), units.len(), new_one_byte),
        TextUnits::Utf16(units) => (units.as_ptr().cast(), units.len(), new_two_byte),
    };
    if !(1..=v8::String::MAX_LENGTH).contains(&length) {
        return None;
    }
    let resource = StringResource {
        methods: &METHODS,
        cached_data: std::ptr::null(),
        data,
        length,
        _text: text.clone(),
    };
    // SAFETY: the units must neither change nor move until V8 disposes of the resource, which holds their text. `js`
    // has an open handle scope. V8 takes the resource unless it is too long, which has been ruled out.
    unsafe { new(super::isolate::address(js), Box::into_raw(Box::new(resource)).cast()) }
}

extern "C" fn do_nothing(_: *mut StringResource) {}

extern "C" fn is_cacheable(_: *mut StringResource) -> bool {
    true
}

/// Returns `kDefaultMemoryEstimate`.
extern "C" fn leave_estimate_to_v8(_: *mut StringResource) -> usize {
    usize::MAX
}

unsafe extern "C" fn dispose(this: *mut StringResource) {
    // SAFETY: `external_string` boxed the resource, and V8 disposes of it once.
    drop(unsafe { Box::from_raw(this) });
}

unsafe extern "C" fn data(this: *mut StringResource) -> *const c_void {
    // SAFETY: V8 passes a resource that it has not disposed of.
    unsafe { (*this).data }
}

unsafe extern "C" fn length(this: *mut StringResource) -> usize {
    // SAFETY: V8 passes a resource that it has not disposed of.
    unsafe { (*this).length }
}
