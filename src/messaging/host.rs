//! What V8's serializer leaves to its embedder.
//!
//! An object that `js/` has marked is a *host object*: the `describeHost` hook turns it into plain data, and
//! `reviveHost` turns that back. Shared buffers and WebAssembly modules travel as a message's attachments.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use v8::{ValueDeserializerHelper, ValueSerializerHelper};

use super::Ports;
use super::message::{Attachments, SendableStore};
use crate::engine::native::{Eternal, FromJs, IntoJs, Js, Resource, Result, Value, key};
use crate::engine::realm::{Realm, RealmState};
use crate::engine::{budget, builtins};

/// The private property that marks a host object.
pub fn host_kind_key<'s>(js: &mut Js<'s, '_>) -> v8::Local<'s, v8::Private> {
    struct HostKindKey(Eternal<v8::Private>);
    impl RealmState for HostKindKey {}

    let realm = Realm::of(js);
    let key =
        realm.find().unwrap_or_else(|| realm.insert(HostKindKey(Eternal::new(js, builtins::host_key(js)))));
    key.0.get(js)
}

pub struct CloneWriter<'a, 's> {
    pub attachments: &'a RefCell<Option<Box<Attachments>>>,
    pub host_key: v8::Local<'s, v8::Private>,
    pub is_compact: bool,
    pub list: Option<Value<'s>>,
}

impl CloneWriter<'_, '_> {
    /// Adds to one of the attachments' lists, and returns the index.
    fn attach<T>(&self, list: impl FnOnce(&mut Attachments) -> &mut Vec<T>, item: T) -> Option<u32> {
        let mut attachments = self.attachments.borrow_mut();
        let list = list(attachments.get_or_insert_default());
        list.push(item);
        Some(list.len() as u32 - 1)
    }
}

impl v8::ValueSerializerImpl for CloneWriter<'_, '_> {
    fn throw_data_clone_error<'s>(&self, js: &mut Js<'s, '_>, message: v8::Local<'s, v8::String>) {
        v8::allow_javascript_execution_scope!(let js, js);
        if let Err(throw) = Ports::of(js).call_hook(js, "throwCloneError", &[message.into()]) {
            throw.raise(js);
        }
    }

    fn has_custom_host_object(&self, _: &v8::Isolate) -> bool {
        true
    }

    fn is_host_object<'s>(&self, js: &mut Js<'s, '_>, object: v8::Local<'s, v8::Object>) -> Option<bool> {
        // A mark in an array counts only for the compact clone: see `markCloneable`.
        Some(
            object.has_private(js, self.host_key)?
                && (self.is_compact || !object.get_private(js, self.host_key)?.is_array()),
        )
    }

    fn write_host_object<'s>(
        &self,
        js: &mut Js<'s, '_>,
        object: v8::Local<'s, v8::Object>,
        out: &dyn ValueSerializerHelper,
    ) -> Option<bool> {
        let arguments = [
            object.into(),
            object.get_private(js, self.host_key)?,
            self.list.unwrap_or(v8::undefined(js).into()),
        ];
        let pair =
            Ports::of(js).call_hook(js, "describeHost", &arguments).map_err(|throw| throw.raise(js)).ok()?;
        let [data, resource] = Vec::<Value>::from_js(js, pair)?.try_into().ok()?;
        let resource = Resource::<dyn Any + Send + Sync>::from_js(js, resource);
        out.write_uint32(
            resource
                .and_then(|resource| self.attach(|all| &mut all.resources, resource.0))
                .map_or(0, |index| index + 1),
        );
        out.write_value(js.get_current_context(), data)
    }

    fn get_shared_array_buffer_id<'s>(
        &self,
        js: &mut Js<'s, '_>,
        buffer: v8::Local<'s, v8::SharedArrayBuffer>,
    ) -> Option<u32> {
        self.attach(
            |all| &mut all.shared_buffers,
            SendableStore(budget::note_shared(js, buffer.get_backing_store())),
        )
    }

    fn get_wasm_module_transfer_id(
        &self,
        js: &mut Js,
        module: v8::Local<v8::WasmModuleObject>,
    ) -> Option<u32> {
        let charge = wasm_charge_key(js).ok().and_then(|key| module.get_private(js, key))?;
        let charge = Resource::<dyn Any + Send + Sync>::from_js(js, charge).map(|charge| charge.0);
        self.attach(|all| &mut all.wasm, (Arc::new(module.get_compiled_module()), charge))
    }
}

pub struct CloneReader<'a, 's> {
    pub attachments: &'a Attachments,
    pub ports: Option<Value<'s>>,
}

impl v8::ValueDeserializerImpl for CloneReader<'_, '_> {
    fn read_host_object<'s>(
        &self,
        js: &mut Js<'s, '_>,
        input: &dyn ValueDeserializerHelper,
    ) -> Option<v8::Local<'s, v8::Object>> {
        let mut number = 0;
        input.read_uint32(&mut number);
        let resource = number.checked_sub(1).and_then(|index| self.attachments.resources.get(index as usize));
        let resource = resource.cloned().map(Resource).into_js(js).ok()?;
        let data = input.read_value(js.get_current_context())?;
        v8::allow_javascript_execution_scope!(let js, js);
        let ports = self.ports.unwrap_or(v8::undefined(js).into());
        Ports::of(js)
            .call_hook(js, "reviveHost", &[data, ports, resource])
            .map_err(|throw| throw.raise(js))
            .ok()?
            .try_cast()
            .ok()
    }

    fn get_shared_array_buffer_from_id<'s>(
        &self,
        js: &mut Js<'s, '_>,
        id: u32,
    ) -> Option<v8::Local<'s, v8::SharedArrayBuffer>> {
        Some(v8::SharedArrayBuffer::with_backing_store(
            js,
            &self.attachments.shared_buffers.get(id as usize)?.0,
        ))
    }

    fn get_wasm_module_from_id<'s>(
        &self,
        js: &mut Js<'s, '_>,
        id: u32,
    ) -> Option<v8::Local<'s, v8::WasmModuleObject>> {
        let (compiled, charge) = self.attachments.wasm.get(id as usize)?;
        let module = v8::WasmModuleObject::from_compiled_module(js, compiled)?;
        if let Some(charge) = charge.clone() {
            let key = wasm_charge_key(js).ok()?;
            let charge = Resource(charge).into_js(js).ok()?;
            module.set_private(js, key, charge)?;
        }
        Some(module)
    }
}

/// The private property by which a WebAssembly module, and so each of its instances, keeps its charge alive.
pub fn wasm_charge_key<'s>(js: &mut Js<'s, '_>) -> Result<v8::Local<'s, v8::Private>> {
    let name = key(js, "isoproc:receipt")?;
    Ok(v8::Private::for_api(js, Some(name)))
}
