//! What `js/internal/closures/` needs to copy a function with its variables, and JavaScript cannot see.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::engine::native::{Binding, Js, ObjectBuilder, Resource, Result, Throw, Value, natives};
use crate::engine::realm::{RealmState, state};
use crate::engine::v8_internals::scopes::{self, Closure};
use crate::messaging::Message;

pub const BINDING: Binding = Binding {
    name: "closures",
    natives: natives! {
        "siteNumber" => site_number(function),
        "scriptName" => script_name(function),
        "describe" => describe(function),
        "variable" => variable(function, name, absent, uninitialised),
        "isSameVariable" => is_same_variable(function, other, name),
        "isSameScope" => is_same_scope(function, other),
        "boundParts" => bound_parts(function),
        "privateField" => private_field(class, name, object, absent),
        "setPrivateField" => set_private_field(class, name, object, value),
        "share" => share(value),
        "readShared" => read_shared(message),
    },
};

type LocalFunction<'s> = v8::Local<'s, v8::Function>;
type LocalObject<'s> = v8::Local<'s, v8::Object>;

/// The number of each function's definition site. The key is the script, line and column, which all closures of one
/// function share.
#[derive(Default)]
struct SiteNumbers(RefCell<BTreeMap<(i32, u32, u32), usize>>);

impl RealmState for SiteNumbers {}

/// Bounds `SiteNumbers`, which a program that makes functions from strings could otherwise grow without end.
const MAX_SITES: usize = 1 << 16;

/// A small number for the place at which the function was written. Numbers are used again once there are too many,
/// so one that has just been given out comes with its bits inverted.
fn site_number(js: &mut Js, function: LocalFunction) -> Result<Option<i32>> {
    let Some((line, column)) = position(function) else { return Ok(None) };
    let numbers = state::<SiteNumbers>(js);
    let mut numbers = numbers.0.borrow_mut();
    let place = (function.script_id(), line, column);
    if let Some(&number) = numbers.get(&place) {
        return Ok(Some(number as i32));
    }
    if numbers.len() == MAX_SITES {
        numbers.clear();
    }
    let number = numbers.len();
    numbers.insert(place, number);
    Ok(Some(!(number as i32)))
}

fn position(function: LocalFunction) -> Option<(u32, u32)> {
    Closure::of(function)?;
    function.get_script_line_number().zip(function.get_script_column_number())
}

/// The name of the function's script: empty if the function was made from a string, and `undefined` if it has no
/// source.
fn script_name(js: &mut Js, function: LocalFunction) -> Result<Option<String>> {
    Ok(Closure::of(function).map(|_| {
        let origin = function.get_script_origin();
        let name = origin.resource_name().filter(|name| name.is_string());
        name.map(|name| name.to_rust_string_lossy(js)).unwrap_or_default()
    }))
}

/// The function's position, counted from zero, and whether it is strict or a named expression.
fn describe<'s>(js: &mut Js<'s, '_>, function: LocalFunction<'s>) -> Result<ObjectBuilder<'s>> {
    let closure = closure(function)?;
    let (line, column) = position(function).unwrap_or_default();
    ObjectBuilder::new(js)
        .with(js, "line", line)?
        .with(js, "column", column)?
        .with(js, "isStrict", closure.is_strict())?
        .with(js, "isNamedExpression", closure.is_named_expression())
}

fn closure(function: LocalFunction) -> Result<Closure> {
    Closure::of(function)
        .ok_or_else(|| Throw::type_error("ERR_INVALID_ARG_VALUE", "The function has no source"))
}

/// The value of an outer variable of the function, or else the marker `absent` or `uninitialised`.
fn variable<'s>(
    js: &mut Js<'s, '_>,
    function: LocalFunction<'s>,
    name: String,
    absent: Value<'s>,
    uninitialised: Value<'s>,
) -> Result<Value<'s>> {
    let variable = closure(function)?.variable(js, &name)?;
    Ok(variable.map_or(absent, |variable| variable.value.unwrap_or(uninitialised)))
}

fn is_same_variable<'s>(
    js: &mut Js<'s, '_>,
    function: LocalFunction<'s>,
    other: LocalFunction<'s>,
    name: String,
) -> Result<bool> {
    let variable = closure(function)?.variable(js, &name)?;
    let other = closure(other)?.variable(js, &name)?;
    Ok(variable.zip(other).is_some_and(|(variable, other)| variable.is_same(&other)))
}

fn is_same_scope<'s>(
    _: &mut Js<'s, '_>,
    function: LocalFunction<'s>,
    other: LocalFunction<'s>,
) -> Result<bool> {
    Ok(closure(function)?.has_scope_of(closure(other)?))
}

fn bound_parts<'s>(js: &mut Js<'s, '_>, function: LocalFunction<'s>) -> Result<Option<Vec<Value<'s>>>> {
    Ok(scopes::bound_parts(js, function))
}

/// The name of the pseudo-field that lets an object use its class's private methods. The field's value is `true`.
const BRAND: &str = ".brand";

fn private_field<'s>(
    js: &mut Js<'s, '_>,
    class: LocalFunction<'s>,
    name: String,
    object: LocalObject<'s>,
    absent: Value<'s>,
) -> Result<Value<'s>> {
    let Some(private) = closure(class)?.private_name(js, &name)? else { return Ok(absent) };
    match object.has_private(js, private.key).ok_or(Throw::Pending)? {
        false => Ok(absent),
        true if name == BRAND => Ok(v8::Boolean::new(js, true).into()),
        true => object.get_private(js, private.key).ok_or(Throw::Pending),
    }
}

fn set_private_field<'s>(
    js: &mut Js<'s, '_>,
    class: LocalFunction<'s>,
    name: String,
    object: LocalObject<'s>,
    value: Value<'s>,
) -> Result<()> {
    let unknown =
        || Throw::type_error("ERR_INVALID_ARG_VALUE", format!("The class has no private field {name}"));
    let private = closure(class)?.private_name(js, &name)?.ok_or_else(unknown)?;
    let done =
        if name == BRAND { private.brand(js, object) } else { object.set_private(js, private.key, value) };
    done.map(drop).ok_or(Throw::Pending)
}

/// A value that is serialised once, and that any number of isolates may read.
struct SharedMessage(Mutex<Message>);

/// Returns the message, and a name for it. The name is random, since a counter would tell of other programs.
fn share<'s>(js: &mut Js<'s, '_>, value: Value<'s>) -> Result<(Resource<SharedMessage>, String)> {
    let message = Message::serialize_compact(js, value, None)?;
    Ok((Resource::new(SharedMessage(Mutex::new(message))), format!("{:x}", fastrand::u128(..))))
}

fn read_shared<'s>(js: &mut Js<'s, '_>, message: Resource<SharedMessage>) -> Result<Value<'s>> {
    let copy = message.0.0.lock().unwrap().copy()?;
    Ok(copy.deserialize(js)?.0)
}
