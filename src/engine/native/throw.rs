//! A native's failure, as plain data that may cross threads before it becomes an exception.

use super::{IntoJs, Js, ObjectBuilder, Value};

pub type Result<T, E = Throw> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Throw {
    /// V8 already holds the exception, or is terminating the isolate.
    Pending,
    New(Box<NewError>),
}

#[derive(Debug)]
pub struct NewError {
    class: JsErrorClass,
    message: String,
    numbers: Vec<(&'static str, f64)>,
    strings: Vec<(&'static str, String)>,
}

#[derive(Clone, Copy, Debug)]
pub enum JsErrorClass {
    Error,
    Type,
    Range,
    Syntax,
}

impl Throw {
    /// An error without a `code`.
    pub fn new(class: JsErrorClass, message: impl Into<String>) -> Self {
        Self::New(Box::new(NewError { class, message: message.into(), numbers: vec![], strings: vec![] }))
    }

    pub fn error(code: &str, message: impl Into<String>) -> Self {
        Self::new(JsErrorClass::Error, message).with("code", code)
    }

    pub fn type_error(code: &str, message: impl Into<String>) -> Self {
        Self::new(JsErrorClass::Type, message).with("code", code)
    }

    pub fn range_error(code: &str, message: impl Into<String>) -> Self {
        Self::new(JsErrorClass::Range, message).with("code", code)
    }

    pub fn string_too_long() -> Self {
        let limit = v8::String::MAX_LENGTH;
        Self::error(
            "ERR_STRING_TOO_LONG",
            format!("Cannot create a string longer than {limit:#x} characters"),
        )
    }

    /// Adds a string property to the error.
    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        if let Self::New(error) = &mut self {
            error.strings.push((name, value.into()));
        }
        self
    }

    /// Adds a number property to the error.
    pub fn with_number(mut self, name: &'static str, value: impl Into<f64>) -> Self {
        if let Self::New(error) = &mut self {
            error.numbers.push((name, value.into()));
        }
        self
    }

    /// Makes this the isolate's pending exception.
    #[cold]
    pub fn raise(self, js: &mut Js) {
        match self.into_js(js) {
            Ok(error) => drop(js.throw_exception(error)),
            Err(Self::Pending) => {}
            Err(too_long) => too_long.raise(js),
        }
    }
}

impl<'s> IntoJs<'s> for Throw {
    fn into_js(self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let Self::New(error) = self else { return Err(Self::Pending) };
        let construct = match error.class {
            JsErrorClass::Error => v8::Exception::error,
            JsErrorClass::Type => v8::Exception::type_error,
            JsErrorClass::Range => v8::Exception::range_error,
            JsErrorClass::Syntax => v8::Exception::syntax_error,
        };
        let message = error.message.into_js(js)?.cast();
        let mut record = ObjectBuilder::from(construct(js, message).cast::<v8::Object>());
        for (name, number) in error.numbers {
            record = record.with(js, name, number)?;
        }
        for (name, string) in error.strings {
            record = record.with(js, name, string)?;
        }
        record.into_js(js)
    }
}
