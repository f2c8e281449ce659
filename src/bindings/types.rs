//! V8's own type checks, which no prototype or `Symbol.toStringTag` can fool.

use crate::engine::native::{Binding, Js, Result, Value, natives};

macro_rules! checks {
    ($($name:literal => $check:ident),* $(,)?) => {
        pub const BINDING: Binding = Binding { name: "types", natives: natives! { $($name => $check(value)),* } };

        $(fn $check(_: &mut Js, value: Value) -> Result<bool> {
            Ok(value.$check())
        })*
    };
}

checks! {
    "isArgumentsObject" => is_arguments_object,
    "isArrayBuffer" => is_array_buffer,
    "isAsyncFunction" => is_async_function,
    "isBigIntObject" => is_big_int_object,
    "isBooleanObject" => is_boolean_object,
    "isDate" => is_date,
    "isExternal" => is_external,
    "isGeneratorFunction" => is_generator_function,
    "isGeneratorObject" => is_generator_object,
    "isMap" => is_map,
    "isMapIterator" => is_map_iterator,
    "isModuleNamespaceObject" => is_module_namespace_object,
    "isNativeError" => is_native_error,
    "isNumberObject" => is_number_object,
    "isPromise" => is_promise,
    "isProxy" => is_proxy,
    "isRegExp" => is_reg_exp,
    "isSet" => is_set,
    "isSetIterator" => is_set_iterator,
    "isSharedArrayBuffer" => is_shared_array_buffer,
    "isStringObject" => is_string_object,
    "isSymbolObject" => is_symbol_object,
    "isWeakMap" => is_weak_map,
    "isWeakSet" => is_weak_set,
}
