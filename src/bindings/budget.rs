//! The parts of a budget that need the help of `js/`: timers, idle sockets, JSON bodies, and WebAssembly modules.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

use super::room::try_copy;
use super::wasm_types::WasmTypes;
use crate::engine::budget::{self, Budget, Counted, QuotaPermit, ShortageHooks, end_if_json_is_too_large};
use crate::engine::contexts::ContextSlot;
use crate::engine::native::{Binding, Bytes, IntoJs, Js, Resource, Result, Throw, Value, natives};
use crate::engine::realm::{Realm, RealmState, state};
use crate::engine::v8_internals::callbacks::set_wasm_module_callback;
use crate::messaging::wasm_charge_key;
use crate::program::IsolateInfo;

pub const BINDING: Binding = Binding {
    name: "budget",
    natives: natives! {
        "addTimer" => add_timer(),
        "removeTimer" => remove_timer(),
        "onSocketShortage" => on_socket_shortage(hook),
        "isShortOfSockets" => is_short_of_sockets(),
        "socketLimit" => socket_limit(),
        "onCollection" => on_collection(hook),
        "collectSoon" => collect_soon(),
        "countModules" => count_modules(constructor),
        "endIfJsonIsTooLarge" => end_if_json_is_too_large(text),
    },
};

/// A permit for each of the isolate's active timers.
#[derive(Default)]
struct Timers(RefCell<Vec<QuotaPermit>>);

impl RealmState for Timers {
    fn release(&self) {
        let _ = self.0.try_borrow_mut().map(|mut permits| permits.clear());
    }
}

fn add_timer(js: &mut Js) -> Result<()> {
    let permit = budget::take(js, Counted::Timers)?;
    state::<Timers>(js).0.borrow_mut().push(permit);
    Ok(())
}

fn remove_timer(js: &mut Js) -> Result<()> {
    state::<Timers>(js).0.borrow_mut().pop();
    Ok(())
}

fn on_socket_shortage(js: &mut Js, hook: v8::Local<v8::Function>) -> Result<()> {
    state::<ShortageHooks>(js).idle_hooks.borrow_mut().push(v8::Global::new(js, hook));
    Ok(())
}

fn is_short_of_sockets(js: &mut Js) -> Result<bool> {
    Ok(Budget::of(js).is_some_and(|budget| budget.waiting_since(Counted::Sockets).is_some()))
}

fn socket_limit(js: &mut Js) -> Result<f64> {
    Ok(Budget::of(js).map_or(f64::INFINITY, |budget| budget.most(Counted::Sockets) as f64))
}

fn on_collection(js: &mut Js, hook: v8::Local<v8::Function>) -> Result<()> {
    state::<ShortageHooks>(js).collection_hook.get_or_init(|| v8::Global::new(js, hook));
    Ok(())
}

fn collect_soon(js: &mut Js) -> Result<()> {
    Realm::of(js).handle.post(budget::collect);
    Ok(())
}

/// V8 keeps a module's bytes, and compiles each function on its first call and again when it is hot, partly
/// on threads that no budget sees. So a module pays in advance, this many times its size.
const COMPILED_PER_BYTE: usize = 4;
/// What each module pays beyond that, since its code space takes one of the process's mappings.
const PER_MODULE: usize = 64 << 10;

/// The state of the hook that charges the budget for WebAssembly modules.
#[derive(Default)]
struct ModuleCharging {
    /// Set while `construct` calls V8's constructor for a module that it has paid for, so that the hook lets it by.
    is_paid: Cell<bool>,
}

impl RealmState for ModuleCharging {}

/// Makes the current context's `new WebAssembly.Module` charge the budget. V8 calls no hook that sees the other ways to compile.
fn count_modules(js: &mut Js, constructor: v8::Local<v8::Function>) -> Result<()> {
    /// Returns true if it has made the module or thrown, and false if V8 is to go on.
    unsafe extern "C" fn intercept(info: *const v8::FunctionCallbackInfo) -> bool {
        // SAFETY: V8 passes call information that stays valid until this returns.
        let info = unsafe { &*info };
        v8::callback_scope!(unsafe js, info);
        let arguments = v8::FunctionCallbackArguments::from_function_callback_info(info);
        let Some(modules) = Realm::of(js).find::<ModuleCharging>() else { return false };
        if modules.is_paid.take() || arguments.new_target().is_undefined() {
            return false;
        }
        let context = js.get_current_context();
        // The slot cannot be read while V8 is terminating, and then nothing may be compiled.
        let Some(constructor) = ContextSlot::WasmModule.get(js, context) else { return true };
        match construct(js, &modules, constructor.cast(), &arguments) {
            Ok(module) => v8::ReturnValue::from_function_callback_info(info).set(module.into()),
            Err(throw) => throw.raise(js),
        }
        true
    }
    let context = js.get_current_context();
    ContextSlot::WasmModule.set(js, context, constructor.into())?;
    state::<ModuleCharging>(js);
    set_wasm_module_callback(js, intercept);
    Ok(())
}

/// Charges the budget for a module, and then compiles it. The charge lasts as long as the module.
fn construct<'s>(
    js: &mut Js<'s, '_>,
    modules: &ModuleCharging,
    constructor: v8::Local<'s, v8::Function>,
    arguments: &v8::FunctionCallbackArguments<'s>,
) -> Result<v8::Local<'s, v8::Object>> {
    let mut source = arguments.get(0);
    // SAFETY: no JavaScript may run while `bytes` is in use. Charging may collect garbage, but runs no script.
    let (bytes, is_shared) = unsafe { bytes_of(js, source) };
    let price = PER_MODULE + bytes.len() * COMPILED_PER_BYTE;
    let mut charge = budget::try_charge(js, price)?;
    // Another isolate could change shared memory, or grow it, once it has been paid for.
    let copy = is_shared.then(|| try_copy(bytes)).transpose()?;
    IsolateInfo::of(js)
        .program
        .state
        .get_or_default::<WasmTypes>()
        .pay_for(js, copy.as_deref().unwrap_or(bytes))?;
    if let Some(copy) = copy {
        source = Bytes(copy).into_js(js)?;
    }

    let before = js.adjust_amount_of_external_allocated_memory(0);
    modules.is_paid.set(true);
    let module = constructor.new_instance(js, &[source, arguments.get(1)]);
    modules.is_paid.set(false);
    let module = module.ok_or(Throw::Pending)?;
    // Add V8's estimate of the module's metadata, which for many tiny functions are the larger part.
    charge.resize(price + (js.adjust_amount_of_external_allocated_memory(0) - before).max(0) as usize);

    let held_charge = Resource::new(charge).into_js(js)?;
    let key = wasm_charge_key(js)?;
    let prototype: Value = arguments.this().get_prototype(js).ok_or(Throw::Pending)?;
    module
        .set_private(js, key, held_charge)
        .and_then(|_| module.set_prototype(js, prototype))
        .ok_or(Throw::Pending)?;
    Ok(module)
}

/// The bytes of a buffer or view, and whether they are in shared memory. Empty for any other value, which V8 refuses.
///
/// # Safety
/// No JavaScript may run while the slice is in use.
unsafe fn bytes_of<'s>(js: &mut Js<'s, '_>, source: Value<'s>) -> (&'s [u8], bool) {
    let of_store = |store: v8::SharedRef<v8::BackingStore>| {
        (store.data().map_or(std::ptr::null_mut(), NonNull::as_ptr), store.byte_length(), store.is_shared())
    };
    let (data, length, is_shared) = if let Ok(view) = source.try_cast::<v8::ArrayBufferView>() {
        (
            view.data(),
            view.byte_length(),
            view.buffer(js).is_some_and(|buffer| buffer.is_shared_array_buffer()),
        )
    } else if let Ok(buffer) = source.try_cast::<v8::ArrayBuffer>() {
        of_store(buffer.get_backing_store())
    } else if let Ok(buffer) = source.try_cast::<v8::SharedArrayBuffer>() {
        of_store(buffer.get_backing_store())
    } else {
        return (&[], false);
    };
    if length == 0 {
        return (&[], is_shared);
    }
    // SAFETY: the bytes must outlive the slice. The handle keeps them alive, and only a script could detach or shrink
    // them, which the caller rules out.
    (unsafe { std::slice::from_raw_parts(data.cast(), length) }, is_shared)
}
