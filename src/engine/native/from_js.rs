//! NativeArguments: JavaScript values to Rust ones. Nothing is coerced.

use std::path::PathBuf;

use super::{Js, Value};

/// A type that a native can take as an argument.
pub trait FromJs<'s>: Sized {
    /// Completes the sentence "The argument must be ...".
    const EXPECTED: &'static str;

    /// `None` when the value has another type.
    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self>;

    /// How many bytes the conversion has copied out of V8.
    fn copied_bytes(&self) -> usize {
        0
    }
}

impl<'s> FromJs<'s> for Value<'s> {
    const EXPECTED: &'static str = "a value";

    #[inline]
    fn from_js(_: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        Some(value)
    }
}

macro_rules! handles {
    ($($kind:ident: $expected:literal),*) => {$(
        impl<'s> FromJs<'s> for v8::Local<'s, v8::$kind> {
            const EXPECTED: &'static str = $expected;

            #[inline]
            fn from_js(_: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
                value.try_into().ok()
            }
        }
    )*};
}
handles!(String: "a string", Object: "an object", Function: "a function", Array: "an array");
handles!(ArrayBuffer: "an ArrayBuffer", Promise: "a promise");

impl<'s> FromJs<'s> for bool {
    const EXPECTED: &'static str = "a boolean";

    #[inline]
    fn from_js(_: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        value.is_boolean().then(|| value.is_true())
    }
}

impl<'s> FromJs<'s> for f64 {
    const EXPECTED: &'static str = "a number";

    #[inline]
    fn from_js(_: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        Some(value.try_cast::<v8::Number>().ok()?.value())
    }
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        impl<'s> FromJs<'s> for $integer {
            const EXPECTED: &'static str = "an integer in range";

            #[inline]
            fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
                let number = f64::from_js(js, value)?;
                (number as Self as f64 == number).then_some(number as Self)
            }
        }
    )*};
}
integers!(u8, u16, i32, u32, i64, u64, usize);

impl<'s> FromJs<'s> for String {
    const EXPECTED: &'static str = "a string";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        Some(value.try_cast::<v8::String>().ok()?.to_rust_string_lossy(js))
    }

    fn copied_bytes(&self) -> usize {
        self.len()
    }
}

impl<'s> FromJs<'s> for PathBuf {
    const EXPECTED: &'static str = "a string or a Buffer";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        use std::os::unix::ffi::OsStrExt;
        match super::BufferView::from_js(js, value) {
            Some(view) => Some(std::ffi::OsStr::from_bytes(view.bytes(js)).into()),
            None => String::from_js(js, value).map(PathBuf::from),
        }
    }

    fn copied_bytes(&self) -> usize {
        self.as_os_str().len()
    }
}

/// `undefined` and `null` are `None`.
impl<'s, T: FromJs<'s>> FromJs<'s> for Option<T> {
    const EXPECTED: &'static str = T::EXPECTED;

    #[inline]
    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        if value.is_null_or_undefined() { Some(None) } else { T::from_js(js, value).map(Some) }
    }
}

/// An array can hold one long string many times, and no budget is charged for the copies.
const MAX_COPIED_BYTES: usize = 64 << 20;

impl<'s, T: FromJs<'s>> FromJs<'s> for Vec<T> {
    const EXPECTED: &'static str = "an array of the right elements, with at most 64 MiB of text";

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let array = value.try_cast::<v8::Array>().ok()?;
        let mut room = MAX_COPIED_BYTES;
        let convert = |index| {
            let element = T::from_js(js, array.get_index(js, index)?)?;
            room = room.checked_sub(element.copied_bytes())?;
            Some(element)
        };
        (0..array.length()).map(convert).collect()
    }
}
