//! What `util.inspect` shows of a value and JavaScript cannot read.

use crate::engine::native::{Binding, Js, Result, Throw, Value, natives};

pub const BINDING: Binding = Binding {
    name: "inspect",
    natives: natives! {
        "constructorName" => constructor_name(object),
        "nonIndexKeys" => non_index_keys(object, only_enumerable),
        "previewEntries" => preview_entries(collection),
        "promiseDetails" => promise_details(promise),
        "proxyDetails" => proxy_details(value),
    },
};

type InspectedObject<'s> = v8::Local<'s, v8::Object>;
type Array<'s> = v8::Local<'s, v8::Array>;

/// The name that V8 recorded, which outlives a change of prototype.
fn constructor_name<'s>(
    js: &mut Js<'s, '_>,
    object: InspectedObject<'s>,
) -> Result<v8::Local<'s, v8::String>> {
    Ok(v8::Local::new(js, object.get_constructor_name()))
}

/// Own keys, without making a string for each element of a large array.
fn non_index_keys<'s>(
    js: &mut Js<'s, '_>,
    object: InspectedObject<'s>,
    only_enumerable: bool,
) -> Result<Array<'s>> {
    let query = v8::GetPropertyNamesArgs {
        mode: v8::KeyCollectionMode::OwnOnly,
        property_filter: match only_enumerable {
            true => v8::PropertyFilter::ONLY_ENUMERABLE,
            false => v8::PropertyFilter::ALL_PROPERTIES,
        },
        index_filter: v8::IndexFilter::SkipIndices,
        key_conversion: v8::KeyConversionMode::ConvertToString,
    };
    object.get_property_names(js, query).ok_or(Throw::Pending)
}

/// What a weak collection holds or an iterator has left, and whether keys and values alternate.
fn preview_entries<'s>(
    js: &mut Js<'s, '_>,
    collection: InspectedObject<'s>,
) -> Result<(Option<Array<'s>>, bool)> {
    // For other kinds of object, V8 leaves its key-value flag uninitialised, and the `v8` crate would still read
    // the flag.
    let has_entries = collection.is_weak_map()
        || collection.is_weak_set()
        || collection.is_map_iterator()
        || collection.is_set_iterator();
    Ok(if has_entries { collection.preview_entries(js) } else { (None, false) })
}

fn promise_details<'s>(
    js: &mut Js<'s, '_>,
    promise: v8::Local<'s, v8::Promise>,
) -> Result<(&'static str, Option<Value<'s>>)> {
    Ok(match promise.state() {
        v8::PromiseState::Pending => ("pending", None),
        v8::PromiseState::Fulfilled => ("fulfilled", Some(promise.result(js))),
        v8::PromiseState::Rejected => ("rejected", Some(promise.result(js))),
    })
}

/// A proxy's target and handler. Both are `null` once it is revoked.
fn proxy_details<'s>(js: &mut Js<'s, '_>, value: Value<'s>) -> Result<Option<(Value<'s>, Value<'s>)>> {
    Ok(value.try_cast::<v8::Proxy>().ok().map(|proxy| (proxy.get_target(js), proxy.get_handler(js))))
}
