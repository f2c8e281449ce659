//! How a Rust function becomes a JavaScript one.
//!
//! A native is a plain function that takes the scope and typed arguments, and returns a [`Result`]. [`natives!`] lists
//! natives under their JavaScript names and generates the glue. Natives are reachable only from `js/`, which checks
//! users' arguments first. If `js/` misses a check, the conversions here throw instead of crashing.

mod eternal;
mod from_js;
mod into_js;
mod resource;
mod throw;
mod view;

pub use eternal::Eternal;
pub use from_js::FromJs;
pub use into_js::{Bytes, IntoJs, ObjectBuilder};
pub use resource::Resource;
pub use throw::{JsErrorClass, Result, Throw};
pub use view::BufferView;

pub use super::v8_internals::fields::plain_fields;
pub use super::v8_internals::trees::is_plain_tree;

/// The right to touch V8: a handle scope inside an entered isolate and its context.
pub type Js<'s, 'i> = v8::PinScope<'s, 'i>;

/// A handle to any JavaScript value.
pub type Value<'s> = v8::Local<'s, v8::Value>;

/// What `internalBinding(name)` returns.
pub struct Binding {
    pub name: &'static str,
    pub natives: &'static [Native],
}

/// One function of a [`Binding`].
pub struct Native {
    pub name: &'static str,
    pub callback: v8::FunctionCallback,
}

impl Native {
    pub fn instantiate<'s>(&self, js: &mut Js<'s, '_>) -> Result<v8::Local<'s, v8::Function>> {
        let builder =
            v8::Function::builder_raw(self.callback).constructor_behavior(v8::ConstructorBehavior::Throw);
        builder.build(js).ok_or(Throw::Pending)
    }
}

/// Builds a `&[Native]` from entries like `"readFile" => read_file(path, flags)`.
macro_rules! natives {
    ($($name:literal => $function:ident($($argument:ident),*)),* $(,)?) => {
        &[$($crate::engine::native::Native {
            name: $name,
            callback: {
                unsafe extern "C" fn callback(info: *const v8::FunctionCallbackInfo) {
                    // SAFETY: V8 passes call information that stays valid until this returns.
                    let info = unsafe { &*info };
                    v8::callback_scope!(unsafe js, info);
                    #[allow(unused_mut, unused_variables)]
                    let mut arguments = $crate::engine::native::NativeArguments::new(info);
                    #[allow(clippy::redundant_closure_call)]
                    let result = (|| {
                        $(let $argument = arguments.next(js, stringify!($argument))?;)*
                        $crate::engine::native::IntoJs::into_js($function(js, $($argument),*)?, js)
                    })();
                    match result {
                        Ok(value) => v8::ReturnValue::from_function_callback_info(info).set(value),
                        Err(throw) => $crate::engine::native::Throw::raise(throw, js),
                    }
                }
                callback
            },
        }),*]
    };
}
pub(crate) use natives;

/// The arguments of a call, taken from left to right.
pub struct NativeArguments<'s> {
    all: v8::FunctionCallbackArguments<'s>,
    taken: i32,
}

impl<'s> NativeArguments<'s> {
    #[inline]
    pub fn new(info: &'s v8::FunctionCallbackInfo) -> Self {
        Self { all: v8::FunctionCallbackArguments::from_function_callback_info(info), taken: 0 }
    }

    #[inline]
    pub fn next<T: FromJs<'s>>(&mut self, js: &mut Js<'s, '_>, name: &str) -> Result<T> {
        self.taken += 1;
        convert(js, self.all.get(self.taken - 1), name)
    }
}

/// Reads and converts one property of an object.
pub fn get<'s, T: FromJs<'s>>(js: &mut Js<'s, '_>, object: v8::Local<v8::Object>, name: &str) -> Result<T> {
    let key = key(js, name)?;
    let value = object.get(js, key.into()).ok_or(Throw::Pending)?;
    convert(js, value, name)
}

/// Runs `body`, and gives its exception as a value. Fails only if the isolate is being terminated.
pub fn caught<'s, T>(
    js: &mut Js<'s, '_>,
    body: impl FnOnce(&mut Js<'s, '_>) -> Result<T>,
) -> Result<Result<T, Value<'s>>> {
    v8::tc_scope!(let js, js);
    body(js).map(Ok).or_else(|throw| {
        throw.raise(js);
        js.exception().filter(|_| !js.has_terminated()).map(Err).ok_or(Throw::Pending)
    })
}

/// An internalized string, for use as a property name.
pub fn key<'s>(js: &Js<'s, '_>, name: &str) -> Result<v8::Local<'s, v8::String>> {
    v8::String::new_from_utf8(js, name.as_bytes(), v8::NewStringType::Internalized)
        .ok_or_else(Throw::string_too_long)
}

/// A string with one character for each byte.
pub fn latin1<'s>(js: &Js<'s, '_>, bytes: &[u8]) -> Result<v8::Local<'s, v8::String>> {
    v8::String::new_from_one_byte(js, bytes, v8::NewStringType::Normal).ok_or_else(Throw::string_too_long)
}

#[inline]
fn convert<'s, T: FromJs<'s>>(js: &mut Js<'s, '_>, value: Value<'s>, name: &str) -> Result<T> {
    T::from_js(js, value).ok_or_else(|| {
        Throw::type_error("ERR_INVALID_ARG_TYPE", format!("The \"{name}\" argument must be {}", T::EXPECTED))
    })
}
