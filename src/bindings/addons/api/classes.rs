//! Defining classes and properties.

use super::calls::{NapiCallback, call_addon, function_data, new_function};
use super::prelude::*;
use super::strings::name;

/// `napi_property_descriptor`.
#[repr(C)]
struct NapiProperty {
    text: In<u8>,
    name: NapiValue,
    method: Option<NapiCallback>,
    getter: Option<NapiCallback>,
    setter: Option<NapiCallback>,
    value: NapiValue,
    attributes: u32,
    data: Opaque,
}

const WRITABLE: u32 = 1 << 0;
const ENUMERABLE: u32 = 1 << 1;
const CONFIGURABLE: u32 = 1 << 2;
const STATIC: u32 = 1 << 10;

impl NapiProperty {
    fn replaces(&self, earlier: &Self) -> bool {
        let name = self.text.text(AUTO_LENGTH);
        name.is_ok()
            && name == earlier.text.text(AUTO_LENGTH)
            && (self.attributes ^ earlier.attributes) & STATIC == 0
    }

    /// With `class`, V8 refuses to call a method on anything but an instance, which the addon would take for its own.
    fn define(
        &self,
        env: &NapiEnv,
        js: &mut Js,
        object: v8::Local<v8::Object>,
        class: Option<v8::Local<v8::Signature>>,
    ) -> NapiResult {
        let key: v8::Local<v8::Name> = if self.text.is_null() {
            self.name.cast(NapiStatus::NameExpected)?
        } else {
            name(js, self.text, AUTO_LENGTH)?.into()
        };
        let mut descriptor = if self.getter.is_some() || self.setter.is_some() {
            let [getter, setter] = [self.getter, self.setter].map(|callback| match callback {
                Some(callback) => new_function(env, js, callback, self.data).map(Value::from),
                None => Ok(v8::undefined(js).into()),
            });
            v8::PropertyDescriptor::new_from_get_set(getter?, setter?)
        } else {
            let value = match (self.method, class) {
                (Some(method), Some(class)) => {
                    let data = function_data(env, js, method, self.data);
                    let template =
                        v8::FunctionTemplate::builder_raw(call_addon).data(data).signature(class).build(js);
                    let function = template.get_function(js).or_fail()?;
                    if let Ok(name) = key.try_cast() {
                        function.set_name(name);
                    }
                    function.into()
                }
                (Some(method), None) => new_function(env, js, method, self.data)?.into(),
                (None, _) => self.value.get()?,
            };
            v8::PropertyDescriptor::new_from_value_writable(value, self.attributes & WRITABLE != 0)
        };
        descriptor.set_enumerable(self.attributes & ENUMERABLE != 0);
        descriptor.set_configurable(self.attributes & CONFIGURABLE != 0);
        if object.define_property(js, key, &descriptor).or_fail()? {
            Ok(())
        } else {
            Err(NapiStatus::InvalidArg)
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn napi_define_properties(
    env: EnvArg,
    object: NapiValue,
    count: usize,
    properties: In<NapiProperty>,
) -> NapiStatus {
    env.scripted(|env, js| {
        let object = object.cast(NapiStatus::ObjectExpected)?;
        properties.array(count)?.iter().try_for_each(|property| property.define(env, js, object, None))
    })
}

#[unsafe(no_mangle)]
extern "C" fn napi_define_class(
    env: EnvArg,
    text: In<u8>,
    length: usize,
    constructor: Option<NapiCallback>,
    data: Opaque,
    count: usize,
    properties: In<NapiProperty>,
    result: Out<NapiValue>,
) -> NapiStatus {
    env.scripted(|env, js| {
        let data = function_data(env, js, constructor.ok_or(NapiStatus::InvalidArg)?, data);
        let template = v8::FunctionTemplate::builder_raw(call_addon).data(data).build(js);
        template.set_class_name(name(js, text, length)?);
        let class = template.get_function(js).or_fail()?;
        let prototype = crate::engine::native::get(js, class.into(), "prototype").ok().or_fail()?;
        let signature = v8::Signature::new(js, template);
        // An addon may list a name twice. The last definition holds, as in a class of JavaScript's.
        let properties = properties.array(count)?;
        for (index, property) in properties.iter().enumerate() {
            if properties[index + 1..].iter().any(|later| later.replaces(property)) {
                continue;
            }
            match property.attributes & STATIC {
                0 => property.define(env, js, prototype, Some(signature))?,
                _ => property.define(env, js, class.into(), None)?,
            }
        }
        result.set(class)
    })
}
