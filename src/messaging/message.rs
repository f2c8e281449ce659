//! The structured clone: a value, outside any isolate.
//!
//! The simplest values are written by `flat.rs`. V8 writes the rest, and asks `host.rs` about what it does not know.

use std::any::Any;
use std::cell::RefCell;
use std::sync::Arc;

use v8::{ValueDeserializerHelper, ValueSerializerHelper};

use super::channel::MessagePort;
use super::flat::{Flat, Primitive};
use super::host::{CloneReader, CloneWriter, host_kind_key};
use super::{PortId, Ports};
use crate::engine::budget::{self, Charge};
use crate::engine::native::{FromJs, IntoJs, Js, Resource, Result, Throw, Value, get};
use crate::engine::realm::Realm;

pub struct Message {
    payload: Payload,
    /// `None` for a message without attachments, which is the usual case.
    attachments: Option<Box<Attachments>>,
    /// Charged to the sender until the message has been read.
    charge: Charge,
}

/// The bytes charged for a message's entry in a queue, and for the record of a task or a waiting sender.
const OVERHEAD: usize = 192;

#[derive(Clone)]
enum Payload {
    Primitive(Primitive),
    Flat(Flat),
    Wire(Vec<u8>),
}

impl Payload {
    fn size(&self) -> usize {
        match self {
            Self::Primitive(primitive) => primitive.size(),
            Self::Flat(flat) => flat.size(),
            Self::Wire(bytes) => bytes.len(),
        }
    }
}

#[derive(Default)]
pub struct Attachments {
    buffers: Vec<SendableStore>,
    ports: Vec<MessagePort>,
    pub shared_buffers: Vec<SendableStore>,
    /// WebAssembly modules, each with the resource that keeps its charge alive if a budget paid for the module.
    pub wasm: Vec<(Arc<v8::CompiledWasmModule>, Option<SharedResource>)>,
    pub resources: Vec<SharedResource>,
}

pub type SharedResource = Arc<dyn Any + Send + Sync>;

#[derive(Clone)]
pub struct SendableStore(pub v8::SharedRef<v8::BackingStore>);

// SAFETY: this is a `std::shared_ptr`, and V8 lets a backing store be released on any thread.
unsafe impl Send for SendableStore {}

/// A transfer list that `internal/messaging/clone` has checked and sorted.
pub struct Transfer<'s> {
    buffers: Vec<v8::Local<'s, v8::ArrayBuffer>>,
    /// The whole transfer list, for the JavaScript hooks, which handle everything other than the buffers.
    list: Value<'s>,
}

impl<'s> FromJs<'s> for Transfer<'s> {
    const EXPECTED: &'static str = "a transfer list";

    fn from_js(js: &mut Js<'s, '_>, list: Value<'s>) -> Option<Self> {
        Some(Self { buffers: get(js, list.try_cast().ok()?, "buffers").ok()?, list })
    }
}

impl Message {
    /// Serializes `value` with the structured clone. Nothing is transferred unless everything in `transfer` can be.
    pub fn serialize<'s>(
        js: &mut Js<'s, '_>,
        value: Value<'s>,
        transfer: Option<Transfer<'s>>,
    ) -> Result<Self> {
        Self::write(js, value, transfer, false)
    }

    /// Departs from the standard for typed arrays and signals: see `views` and `signals` in `internal/messaging`.
    pub fn serialize_compact<'s>(
        js: &mut Js<'s, '_>,
        value: Value<'s>,
        transfer: Option<Transfer<'s>>,
    ) -> Result<Self> {
        Self::write(js, value, transfer, true)
    }

    /// The value, if it is a primitive that needs no serializer.
    pub fn simple(js: &mut Js, value: Value) -> Result<Option<Self>> {
        Primitive::of(js, value, usize::MAX).map(|it| Self::new(js, Payload::Primitive(it), None)).transpose()
    }

    #[inline]
    fn new(js: &mut Js, payload: Payload, attachments: Option<Box<Attachments>>) -> Result<Self> {
        let attached = attachments.as_ref().map_or(0, |attachments| attachments.size());
        Ok(Self {
            charge: budget::try_charge(js, OVERHEAD + payload.size() + attached)?,
            payload,
            attachments,
        })
    }

    fn write<'s>(
        js: &mut Js<'s, '_>,
        value: Value<'s>,
        transfer: Option<Transfer<'s>>,
        is_compact: bool,
    ) -> Result<Self> {
        if transfer.is_none() {
            if let Some(flat) = Flat::of(js, value) {
                return Self::new(js, Payload::Flat(flat), None);
            }
            if let Some(message) = Self::simple(js, value)? {
                return Ok(message);
            }
        }
        let attachments = RefCell::new(None);
        let writer = CloneWriter {
            attachments: &attachments,
            host_key: host_kind_key(js),
            is_compact,
            list: transfer.as_ref().map(|transfer| transfer.list),
        };
        let serializer = v8::ValueSerializer::new(js, Box::new(writer));
        for (index, buffer) in transfer.iter().flat_map(|transfer| &transfer.buffers).enumerate() {
            serializer.transfer_array_buffer(index as u32, *buffer);
        }
        serializer.set_treat_array_buffer_views_as_host_objects(is_compact);
        serializer.write_header();
        serializer.write_value(js.get_current_context(), value).ok_or(Throw::Pending)?;
        let mut message = Self::new(js, Payload::Wire(serializer.release()), attachments.take())?;
        if let Some(transfer) = transfer {
            message.attachments.get_or_insert_default().take_over(js, &transfer)?;
        }
        Ok(message)
    }

    /// The value, and an array of the ports that came with it if there were any.
    pub fn deserialize<'s>(self, js: &mut Js<'s, '_>) -> Result<(Value<'s>, Option<Value<'s>>)> {
        let wire = match self.payload {
            Payload::Primitive(primitive) => return Ok((primitive.revive(js)?, None)),
            Payload::Flat(flat) => return Ok((flat.revive(js)?, None)),
            Payload::Wire(wire) => wire,
        };
        let mut attachments = self.attachments.map(|boxed| *boxed).unwrap_or_default();
        if !attachments.buffers.is_empty() && !self.charge.belongs_with(js) {
            for SendableStore(store) in &mut attachments.buffers {
                *store = budget::move_store(js, store)?;
            }
        }
        let ports = adopt_ports(js, std::mem::take(&mut attachments.ports))?;
        let deserializer =
            v8::ValueDeserializer::new(js, Box::new(CloneReader { attachments: &attachments, ports }), &wire);
        for (index, store) in attachments.buffers.iter().enumerate() {
            deserializer
                .transfer_array_buffer(index as u32, v8::ArrayBuffer::with_backing_store(js, &store.0));
        }
        let context = js.get_current_context();
        deserializer.read_header(context).ok_or(Throw::Pending)?;
        Ok((deserializer.read_value(context).ok_or(Throw::Pending)?, ports))
    }

    /// Copies a message. The message must transfer nothing, since transferred buffers and ports are not copied.
    pub fn copy(&self) -> Result<Self> {
        let attachments = self.attachments.as_ref().map(|own| {
            Box::new(Attachments {
                shared_buffers: own.shared_buffers.clone(),
                wasm: own.wasm.clone(),
                resources: own.resources.clone(),
                ..Attachments::default()
            })
        });
        Ok(Self { charge: self.charge.try_clone()?, payload: self.payload.clone(), attachments })
    }

    pub fn shares_memory(&self) -> bool {
        self.attachments.as_ref().is_some_and(|attachments| !attachments.shared_buffers.is_empty())
    }

    pub fn ports(&self) -> &[MessagePort] {
        self.attachments.as_ref().map_or(&[], |attachments| &attachments.ports)
    }
}

impl Attachments {
    /// The bytes to charge for the attachments. Buffers, ports and modules are left out, since they have charges of
    /// their own.
    fn size(&self) -> usize {
        size_of::<Self>()
            + self.resources.len() * Resource::<()>::PRICE
            + size_of_val(&self.shared_buffers[..])
    }

    fn take_over<'s>(&mut self, js: &mut Js<'s, '_>, transfer: &Transfer<'s>) -> Result<()> {
        let ports = Ports::of(js);
        // The buffers are checked after serializing, since the value's getters may have detached one.
        if transfer.buffers.iter().any(|buffer| !buffer.is_detachable() || buffer.was_detached()) {
            let message = "An ArrayBuffer is detached or cannot be transferred".into_js(js)?;
            return ports.call_hook(js, "throwCloneError", &[message]).map(drop);
        }
        let ids = ports.call_hook(js, "releasePorts", &[transfer.list])?;
        self.ports =
            Vec::<PortId>::from_js(js, ids).into_iter().flatten().filter_map(|id| ports.disown(id)).collect();
        for buffer in &transfer.buffers {
            self.buffers.push(SendableStore(budget::note_shared(js, buffer.get_backing_store())));
            buffer.detach(None).ok_or(Throw::Pending)?;
        }
        Ok(())
    }
}

fn adopt_ports<'s>(js: &mut Js<'s, '_>, arrived: Vec<MessagePort>) -> Result<Option<Value<'s>>> {
    if arrived.is_empty() {
        return Ok(None);
    }
    let ports = Ports::of(js);
    let realm = Realm::of(js);
    let ids = arrived.into_iter().map(|port| ports.adopt(&realm, port)).collect::<Vec<_>>().into_js(js)?;
    ports.call_hook(js, "adoptPorts", &[ids]).map(Some)
}
