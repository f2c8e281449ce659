//! The commonest message: a small object whose values are all primitives.
//!
//! V8's serializer costs some microseconds to set up, at each end. A flat object goes without it. Once the receiver
//! has seen a list of keys a few times, it compiles an object literal for them, and passes it the values.

use std::cell::RefCell;

use v8::script_compiler::{CompileOptions, NoCacheReason, Source, compile_function};

use crate::engine::native::{IntoJs, Js, Result, Throw, Value, key, latin1, plain_fields};
use crate::engine::realm::{Realm, RealmState, state};

const MAX_FIELDS: usize = 32;
const MAX_KEY: usize = 64;
const MAX_TEXT: usize = 4 << 10;

/// How many lists of keys an isolate remembers, and how often it must see one to compile it.
const SHAPES: usize = 32;
const COMPILE_THRESHOLD: u8 = 8;

#[derive(Clone)]
pub struct Flat {
    /// The keys, each followed by a comma. No key needs an escape between quotes.
    keys: Vec<u8>,
    values: Vec<Primitive>,
}

#[derive(Clone)]
pub enum Primitive {
    Undefined,
    Null,
    Boolean(bool),
    Number(f64),
    Latin1(Box<[u8]>),
}

impl Flat {
    /// Copies `value` if it is a flat object. No JavaScript runs, so after `None` the caller can still use V8's
    /// serializer.
    pub fn of<'s>(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let mut keys = Vec::new();
        let mut values = Vec::new();
        plain_fields(js, value, MAX_FIELDS, |js, key, value| {
            values.push(Primitive::of(js, value, MAX_TEXT)?);
            let key = as_latin1(key, MAX_KEY)?;
            let start = keys.len();
            keys.resize(start + key.length() + 1, b',');
            let name = &mut keys[start..][..key.length()];
            key.write_one_byte_v2(js, 0, name, v8::WriteFlags::empty());
            let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$-".contains(byte);
            (name.iter().all(is_plain) && name != b"__proto__").then_some(())
        })?;
        Some(Self { keys, values })
    }

    pub fn size(&self) -> usize {
        self.keys.capacity()
            + self.values.capacity() * size_of::<Primitive>()
            + self.values.iter().map(Primitive::size).sum::<usize>()
    }

    pub fn revive<'s>(&self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        let mut values = [().into_js(js)?; MAX_FIELDS];
        for (slot, value) in values.iter_mut().zip(&self.values) {
            *slot = value.revive(js)?;
        }
        if let Some(literal) = self.literal(js)? {
            return Realm::of(js).invoke(js, literal, &values[..self.values.len()]);
        }
        let object = v8::Object::new(js);
        for (name, value) in self.names().zip(values) {
            object.create_data_property(js, key(js, name)?.into(), value).ok_or(Throw::Pending)?;
        }
        Ok(object.into())
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        str::from_utf8(&self.keys).expect("keys are ASCII").split_terminator(',')
    }

    /// A function that makes an object with these keys, if they are common enough to have one.
    fn literal<'s>(&self, js: &mut Js<'s, '_>) -> Result<Option<v8::Local<'s, v8::Function>>> {
        let shapes = state::<Shapes>(js);
        let mut shapes = shapes.0.borrow_mut();
        let Some(shape) = shapes.iter_mut().find(|shape| *shape.keys == self.keys) else {
            if shapes.len() == SHAPES {
                shapes.swap_remove(fastrand::usize(..SHAPES));
            }
            shapes.push(Shape { keys: self.keys[..].into(), times_seen: 1, literal: None });
            return Ok(None);
        };
        shape.times_seen = shape.times_seen.saturating_add(1);
        if shape.literal.is_none() && shape.times_seen >= COMPILE_THRESHOLD {
            let literal = self.compile(js)?;
            shape.literal = Some(v8::Global::new(js, literal));
        }
        Ok(shape.literal.as_ref().map(|literal| v8::Local::new(js, literal)))
    }

    #[cold]
    fn compile<'s>(&self, js: &mut Js<'s, '_>) -> Result<v8::Local<'s, v8::Function>> {
        let members = self.names().enumerate().map(|(index, name)| format!("'{name}': ${index},"));
        let mut body = Source::new(key(js, &format!("return {{{}}}", String::from_iter(members)))?, None);
        let parameters = (0..self.values.len()).map(|index| key(js, &format!("${index}")));
        let parameters = parameters.collect::<Result<Vec<_>>>()?;
        let options = CompileOptions::NoCompileOptions;
        compile_function(js, &mut body, &parameters, &[], options, NoCacheReason::NoReason)
            .ok_or(Throw::Pending)
    }
}

#[derive(Default)]
struct Shapes(RefCell<Vec<Shape>>);

impl RealmState for Shapes {}

struct Shape {
    keys: Box<[u8]>,
    times_seen: u8,
    literal: Option<v8::Global<v8::Function>>,
}

impl Primitive {
    /// A string must be Latin-1, and at most `longest` characters.
    #[inline]
    pub fn of(js: &mut Js, value: Value, longest: usize) -> Option<Self> {
        Some(if let Ok(number) = value.try_cast::<v8::Number>() {
            Self::Number(number.value())
        } else if let Some(text) = as_latin1(value, longest) {
            let mut bytes = vec![0; text.length()];
            text.write_one_byte_v2(js, 0, &mut bytes, v8::WriteFlags::empty());
            Self::Latin1(bytes.into())
        } else if value.is_undefined() {
            Self::Undefined
        } else if value.is_boolean() {
            Self::Boolean(value.is_true())
        } else {
            value.is_null().then_some(Self::Null)?
        })
    }

    /// The bytes that the value holds on the heap.
    pub fn size(&self) -> usize {
        if let Self::Latin1(bytes) = self { bytes.len() } else { 0 }
    }

    #[inline]
    pub fn revive<'s>(&self, js: &mut Js<'s, '_>) -> Result<Value<'s>> {
        match self {
            Self::Undefined => ().into_js(js),
            Self::Null => Ok(v8::null(js).into()),
            Self::Boolean(value) => value.into_js(js),
            Self::Number(number) => number.into_js(js),
            Self::Latin1(bytes) => latin1(js, bytes).map(Into::into),
        }
    }
}

fn as_latin1(value: Value, longest: usize) -> Option<v8::Local<v8::String>> {
    value.try_cast::<v8::String>().ok().filter(|text| text.is_onebyte() && text.length() <= longest)
}
