//! Results: Rust values to JavaScript ones.

use std::path::PathBuf;

use super::{Js, Result, Throw, Value, key};
use crate::engine::budget;

/// A type that a native can return.
pub trait IntoJs<'s> {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>>;
}

/// Becomes a `Uint8Array` that owns these bytes.
pub struct Bytes(pub Vec<u8>);

/// Builds a plain object.
pub struct ObjectBuilder<'s>(v8::Local<'s, v8::Object>);

impl<'s> ObjectBuilder<'s> {
    pub fn new(js: &Js<'s, '_>) -> Self {
        Self(v8::Object::new(js))
    }

    /// Defines a property, which runs no setter that a script may have put on `Object.prototype`.
    pub fn with(self, js: &mut Js<'s, '_>, name: &str, value: impl IntoJs<'s>) -> Result<Self> {
        let name = key(js, name)?;
        let value = value.into_js(js)?;
        self.0.create_data_property(js, name.into(), value).ok_or(Throw::Pending)?;
        Ok(self)
    }
}

impl<'s> From<v8::Local<'s, v8::Object>> for ObjectBuilder<'s> {
    fn from(object: v8::Local<'s, v8::Object>) -> Self {
        Self(object)
    }
}

impl<'s> IntoJs<'s> for ObjectBuilder<'s> {
    fn into_js(self, _: &mut Js<'s, '_>) -> Result<Value<'s>> {
        Ok(self.0.into())
    }
}

impl<'s, T> IntoJs<'s> for v8::Local<'s, T>
where
    Self: Into<Value<'s>>,
{
    #[inline]
    fn into_js(self, _: &mut Js<'s, '_>) -> Result<Value<'s>> {
        Ok(self.into())
    }
}

impl<'s> IntoJs<'s> for () {
    #[inline]
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        Ok(v8::undefined(js).into())
    }
}

impl<'s> IntoJs<'s> for bool {
    #[inline]
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        Ok(v8::Boolean::new(js, self).into())
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl<'s> IntoJs<'s> for $number {
            #[inline]
            fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
                Ok(v8::Number::new(js, self as f64).into())
            }
        }
    )*};
}
numbers!(u8, u16, i32, u32, i64, u64, usize, f64);

impl<'s> IntoJs<'s> for &str {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        v8::String::new(js, self).map(Into::into).ok_or_else(Throw::string_too_long)
    }
}

impl<'s> IntoJs<'s> for String {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        self.as_str().into_js(js)
    }
}

impl<'s> IntoJs<'s> for PathBuf {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        self.to_string_lossy().into_js(js)
    }
}

impl<'s> IntoJs<'s> for Bytes {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let length = self.0.len();
        let store = budget::store_of(js, self.0);
        let buffer = v8::ArrayBuffer::with_backing_store(js, &store);
        v8::Uint8Array::new(js, buffer, 0, length).map(Into::into).ok_or(Throw::Pending)
    }
}

/// `None` is `undefined`.
impl<'s, T: IntoJs<'s>> IntoJs<'s> for Option<T> {
    #[inline]
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        match self {
            Some(value) => value.into_js(js),
            None => ().into_js(js),
        }
    }
}

impl<'s, T: IntoJs<'s>> IntoJs<'s> for Vec<T> {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let elements = self.into_iter().map(|element| element.into_js(js)).collect::<Result<Vec<_>>>()?;
        Ok(v8::Array::new_with_elements(js, &elements).into())
    }
}

macro_rules! tuples {
    ($(($($element:ident $index:tt),*)),*) => {$(
        impl<'s, $($element: IntoJs<'s>),*> IntoJs<'s> for ($($element,)*) {
            fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
                let elements = [$(self.$index.into_js(js)?),*];
                Ok(v8::Array::new_with_elements(js, &elements).into())
            }
        }
    )*};
}
tuples!((A 0, B 1), (A 0, B 1, C 2), (A 0, B 1, C 2, D 3));
