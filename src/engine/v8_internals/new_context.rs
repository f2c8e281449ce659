//! Making a context where that may fail. The `v8` crate's `Context::new` panics then, as it can near the end of the
//! stack, so this calls the function behind it.

use std::ptr::NonNull;

use crate::engine::native::Js;

unsafe extern "C" {
    #[link_name = "v8__Context__New"]
    fn v8_new_context(
        isolate: v8::UnsafeRawIsolatePtr,
        global_template: Option<&v8::ObjectTemplate>,
        global_object: Option<&v8::Value>,
        microtasks: Option<&mut v8::MicrotaskQueue>,
    ) -> Option<NonNull<v8::Context>>;
}

/// A context with only the language's own globals. Without `microtasks` it uses the isolate's queue.
///
/// # Safety
/// `microtasks` must be kept until the context has been collected, or the isolate has run its last JavaScript.
pub unsafe fn new_context<'s>(
    js: &mut Js<'s, '_>,
    global_template: Option<v8::Local<v8::ObjectTemplate>>,
    microtasks: Option<&mut v8::MicrotaskQueue>,
) -> Option<v8::Local<'s, v8::Context>> {
    // SAFETY: the declaration must match the crate's, and a handle has the layout of a pointer. The new handle
    // belongs to the innermost scope, which is `js`.
    unsafe {
        let context = v8_new_context(js.as_raw_isolate_ptr(), global_template.as_deref(), None, microtasks)?;
        Some(std::mem::transmute::<NonNull<v8::Context>, v8::Local<'s, v8::Context>>(context))
    }
}
