//! The values of a channel with `serialization: 'advanced'`, in Node's format for channels.
//!
//! That is the format of `v8.serialize`, except that a host object starts with a tag. Node writes a view of bytes after
//! one tag, and a plain copy of any other host object after the other.

use v8::{ValueDeserializerHelper, ValueSerializerHelper};

use crate::bindings::room::try_copy;
use crate::engine::native::{BufferView, Bytes, FromJs, IntoJs, Js, JsErrorClass, Result, Throw, Value};

const VIEW_TAG: u32 = 0;

/// A function of `js/` that converts views: to the number of their type, or from that number and their bytes.
struct ViewConverter<'s>(v8::Local<'s, v8::Function>);

pub fn serialize<'s>(
    js: &mut Js<'s, '_>,
    value: Value<'s>,
    view_type: v8::Local<'s, v8::Function>,
) -> Result<Bytes> {
    let out = v8::ValueSerializer::new(js, Box::new(ViewConverter(view_type)));
    out.set_treat_array_buffer_views_as_host_objects(true);
    out.write_header();
    let written = out.write_value(js.get_current_context(), value);
    written.map(|_| Bytes(out.release())).ok_or(Throw::Pending)
}

pub fn deserialize<'s>(
    js: &mut Js<'s, '_>,
    bytes: BufferView<'s>,
    revive_view: v8::Local<'s, v8::Function>,
) -> Result<Value<'s>> {
    let message = try_copy(bytes.bytes(js))?;
    let input = v8::ValueDeserializer::new(js, Box::new(ViewConverter(revive_view)), &message);
    let context = js.get_current_context();
    input.read_header(context).and_then(|_| input.read_value(context)).ok_or(Throw::Pending)
}

fn refuse<T>(js: &mut Js, message: &str) -> Option<T> {
    Throw::new(JsErrorClass::Error, message).raise(js);
    None
}

impl v8::ValueSerializerImpl for ViewConverter<'_> {
    fn throw_data_clone_error<'s>(&self, js: &mut Js<'s, '_>, message: v8::Local<'s, v8::String>) {
        let message = message.to_rust_string_lossy(js);
        refuse::<()>(js, &message);
    }

    fn write_host_object<'s>(
        &self,
        js: &mut Js<'s, '_>,
        object: v8::Local<'s, v8::Object>,
        out: &dyn ValueSerializerHelper,
    ) -> Option<bool> {
        let Some(view) = BufferView::from_js(js, object.into()) else {
            return refuse(js, "A host object cannot be sent to another process.");
        };
        let view_type = self.0.call(js, object.into(), &[object.into()])?.uint32_value(js)?;
        let Ok(length) = u32::try_from(view.bytes(js).len()) else {
            return refuse(js, "A view of 4 GiB or more cannot be sent to another process.");
        };
        [VIEW_TAG, view_type, length].into_iter().for_each(|number| out.write_uint32(number));
        out.write_raw_bytes(view.bytes(js));
        Some(true)
    }

    fn get_wasm_module_transfer_id(&self, js: &mut Js, _: v8::Local<v8::WasmModuleObject>) -> Option<u32> {
        refuse(js, "A WebAssembly module cannot be sent to another process.")
    }
}

impl v8::ValueDeserializerImpl for ViewConverter<'_> {
    fn read_host_object<'s>(
        &self,
        js: &mut Js<'s, '_>,
        input: &dyn ValueDeserializerHelper,
    ) -> Option<v8::Local<'s, v8::Object>> {
        let next_number = || {
            let mut number = 0;
            input.read_uint32(&mut number).then_some(number)
        };
        if next_number()? != VIEW_TAG {
            return input.read_value(js.get_current_context())?.try_cast().ok();
        }
        let view_type = next_number()?;
        let bytes = try_copy(input.read_raw_bytes(next_number()? as usize)?).ok()?;
        v8::allow_javascript_execution_scope!(let js, js);
        let view_type = view_type.into_js(js).ok()?;
        let bytes = Bytes(bytes).into_js(js).ok()?;
        self.0.call(js, bytes, &[view_type, bytes])?.try_cast().ok()
    }

    fn get_shared_array_buffer_from_id<'s>(
        &self,
        js: &mut Js<'s, '_>,
        _: u32,
    ) -> Option<v8::Local<'s, v8::SharedArrayBuffer>> {
        refuse(js, "Shared memory cannot come from another process.")
    }

    fn get_wasm_module_from_id<'s>(
        &self,
        js: &mut Js<'s, '_>,
        _: u32,
    ) -> Option<v8::Local<'s, v8::WasmModuleObject>> {
        refuse(js, "A WebAssembly module cannot come from another process.")
    }
}
