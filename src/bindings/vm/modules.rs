//! `vm.SourceTextModule` and `vm.SyntheticModule`. Unlike the loader's modules, these can be collected.
//!
//! V8 aborts if a module is asked for something that its status does not allow, so each call checks first.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroI32;

use v8::ModuleStatus;
use v8::script_compiler::{self, NoCacheReason};

use super::cached_data::{self, CachedKind};
use super::contexts::ContextOfGlobal;
use super::opaque::HeldModule;
use super::scripts::{VmCode, compile_code};
use super::watchdog::watched;
use crate::engine::modules::{ForeignImportMeta, requests_of};
use crate::engine::native::{Bytes, FromJs, Js, Result, Throw, Value, key};
use crate::engine::realm::{Realm, RealmState, state};
use crate::engine::v8_internals::unbound::has_top_level_await;

/// Leads from a module that V8 passes to a callback to the object that holds the module.
#[derive(Default)]
struct ModuleHolders {
    /// By the module's hash, and a serial number.
    holders: RefCell<BTreeMap<(NonZeroI32, u64), v8::Weak<v8::Object>>>,
    last_serial: Cell<u64>,
    /// While a graph is being instantiated: what each request of each of its modules leads to.
    links: RefCell<HashMap<v8::Global<v8::Module>, Vec<v8::Global<v8::Module>>>>,
}

impl RealmState for ModuleHolders {}

fn register<'s>(
    js: &mut Js<'s, '_>,
    module: v8::Local<'s, v8::Module>,
    callback: v8::Local<v8::Function>,
) -> Result<v8::Local<'s, v8::Object>> {
    let holder = HeldModule::new(js, module, callback)?.holder;
    let modules = state::<ModuleHolders>(js);
    modules.last_serial.update(|serial| serial + 1);
    let key = (module.get_identity_hash(), modules.last_serial.get());
    let forget = move |isolate: &mut v8::Isolate| {
        let _weak = state::<ModuleHolders>(isolate).holders.borrow_mut().remove(&key);
    };
    let weak = v8::Weak::with_finalizer(js, holder, Box::new(forget));
    modules.holders.borrow_mut().insert(key, weak);
    Ok(holder)
}

/// Calls the function that the module was registered with.
fn call_back<'s>(js: &mut Js<'s, '_>, module: v8::Local<v8::Module>, arguments: &[Value]) -> Result<()> {
    let hash = module.get_identity_hash();
    let modules = state::<ModuleHolders>(js);
    let holders: Vec<_> = modules
        .holders
        .borrow()
        .range((hash, 0)..=(hash, u64::MAX))
        .filter_map(|(_, weak)| weak.to_local(js))
        .collect();
    let mut candidates = holders.into_iter().filter_map(|holder| HeldModule::from_js(js, holder.into()));
    let held = candidates.find(|held| held.module == module);
    let Some(callback) = held.and_then(|held| held.callback(js)) else { return Ok(()) };
    callback.call(js, v8::undefined(js).into(), arguments).map(drop).ok_or(Throw::Pending)
}

/// Gives the module, whether the cached data was taken, its requests, and the URL of its source map.
pub fn compile_module<'s>(
    js: &mut Js<'s, '_>,
    code: VmCode<'s>,
    context: ContextOfGlobal<'s>,
    init_meta: v8::Local<'s, v8::Function>,
) -> Result<(v8::Local<'s, v8::Object>, bool, Vec<Value<'s>>, Value<'s>)> {
    let (module, is_cached) = compile_code(js, code, context, CachedKind::Module, |js, source, options| {
        script_compiler::compile_module2(js, source, options, NoCacheReason::NoReason)
    })?;
    let realm = Realm::of(js);
    if realm.find::<ForeignImportMeta>().is_none() {
        realm.insert(ForeignImportMeta(|js, module, meta| call_back(js, module, &[meta.into()])));
    }
    let map_url = module.get_unbound_module_script(js).get_source_mapping_url(js);
    Ok((register(js, module, init_meta)?, is_cached, requests_of(js, module)?, map_url))
}

pub fn synthetic_module<'s>(
    js: &mut Js<'s, '_>,
    name: v8::Local<'s, v8::String>,
    context: ContextOfGlobal<'s>,
    mut exports: Vec<String>,
    evaluate: v8::Local<'s, v8::Function>,
) -> Result<v8::Local<'s, v8::Object>> {
    fn run_steps<'s>(
        context: v8::Local<'s, v8::Context>,
        module: v8::Local<'s, v8::Module>,
    ) -> Option<Value<'s>> {
        v8::callback_scope!(unsafe js, context);
        call_back(js, module, &[]).ok()?;
        let resolver = v8::PromiseResolver::new(js)?;
        resolver.resolve(js, v8::undefined(js).into())?;
        Some(resolver.get_promise(js).into())
    }
    exports.sort_unstable();
    exports.dedup();
    let exports = exports.iter().map(|name| key(js, name)).collect::<Result<Vec<_>>>()?;
    let module = context.enter(js, |js| v8::Module::create_synthetic_module(js, name, &exports, run_steps));
    register(js, module, evaluate)
}

/// Instantiates the first of `modules`, which are all that it needs and that are not instantiated yet. `links` has, for
/// each of them, the target of each of its requests.
pub fn instantiate_module<'s>(
    js: &mut Js<'s, '_>,
    modules: Vec<HeldModule<'s>>,
    links: Vec<Vec<HeldModule<'s>>>,
    context: ContextOfGlobal<'s>,
) -> Result<()> {
    let root = modules.first().map(|held| held.module);
    let Some(root) = root.filter(|root| root.get_status() == ModuleStatus::Uninstantiated) else {
        return Ok(());
    };
    let global = |held: &HeldModule| v8::Global::new(js, held.module);
    let links =
        modules.iter().map(global).zip(links.iter().map(|targets| targets.iter().map(global).collect()));
    let state = state::<ModuleHolders>(js);
    state.links.replace(links.collect());
    let outcome = context.enter(js, |js| root.instantiate_module(js, resolve));
    state.links.take();
    outcome.map(drop).ok_or(Throw::Pending)
}

fn resolve<'s>(
    context: v8::Local<'s, v8::Context>,
    specifier: v8::Local<'s, v8::String>,
    _attributes: v8::Local<'s, v8::FixedArray>,
    referrer: v8::Local<'s, v8::Module>,
) -> Option<v8::Local<'s, v8::Module>> {
    v8::callback_scope!(unsafe js, context);
    let requests = referrer.get_module_requests();
    let index = (0..requests.length()).find(|&index| {
        requests
            .get(js, index)
            .is_some_and(|request| request.cast::<v8::ModuleRequest>().get_specifier() == specifier)
    });
    let modules = state::<ModuleHolders>(js);
    let target = modules
        .links
        .borrow()
        .get(&v8::Global::new(js, referrer))
        .and_then(|targets| targets.get(index?).cloned());
    if target.is_none() {
        let message = format!("The request for '{}' is not linked", specifier.to_rust_string_lossy(js));
        Throw::error("ERR_VM_MODULE_LINK_FAILURE", message).raise(js);
    }
    target.map(|target| v8::Local::new(js, target))
}

/// A promise for the module's evaluation.
pub fn evaluate_module<'s>(
    js: &mut Js<'s, '_>,
    held: HeldModule<'s>,
    context: ContextOfGlobal<'s>,
    limits: v8::Local<'s, v8::Object>,
) -> Result<Value<'s>> {
    let module = instantiated(held)?;
    if module.get_status() == ModuleStatus::Evaluating {
        return Err(wrong_status("must not be evaluating"));
    }
    watched(js, limits, |js| {
        let promise = context.enter(js, |js| module.evaluate(js)).ok_or(Throw::Pending)?;
        context.run_own_microtasks(js);
        Ok(promise)
    })
}

pub fn set_module_export<'s>(
    js: &mut Js<'s, '_>,
    held: HeldModule<'s>,
    name: v8::Local<'s, v8::String>,
    value: Value<'s>,
) -> Result<()> {
    let module = instantiated(held)?;
    if !module.is_synthetic_module() {
        return Err(wrong_status("must be synthetic"));
    }
    module.set_synthetic_module_export(js, name, value).map(drop).ok_or(Throw::Pending)
}

pub fn module_status(_: &mut Js, held: HeldModule) -> Result<&'static str> {
    Ok(match held.module.get_status() {
        ModuleStatus::Uninstantiated => "unlinked",
        ModuleStatus::Instantiating => "linking",
        ModuleStatus::Instantiated => "linked",
        ModuleStatus::Evaluating => "evaluating",
        ModuleStatus::Evaluated => "evaluated",
        ModuleStatus::Errored => "errored",
    })
}

pub fn module_error<'s>(js: &mut Js<'s, '_>, held: HeldModule<'s>) -> Result<Value<'s>> {
    if held.module.get_status() != ModuleStatus::Errored {
        return Err(wrong_status("must be errored"));
    }
    Ok(v8::Local::new(js, held.module.get_exception()))
}

pub fn module_namespace<'s>(_: &mut Js<'s, '_>, held: HeldModule<'s>) -> Result<Value<'s>> {
    Ok(instantiated(held)?.get_module_namespace())
}

pub fn module_awaits(_: &mut Js, held: HeldModule) -> Result<bool> {
    Ok(has_top_level_await(held.module))
}

pub fn module_is_async(_: &mut Js, held: HeldModule) -> Result<bool> {
    Ok(instantiated(held)?.is_graph_async())
}

pub fn module_cached_data(js: &mut Js, held: HeldModule, text: v8::Local<v8::String>) -> Result<Bytes> {
    let has_run =
        !matches!(held.module.get_status(), ModuleStatus::Uninstantiated | ModuleStatus::Instantiated);
    if has_run || !held.module.is_source_text_module() {
        let message = "Cached data cannot be created for a module which has been evaluated";
        return Err(Throw::error("ERR_VM_MODULE_CANNOT_CREATE_CACHED_DATA", message));
    }
    let script = held.module.get_unbound_module_script(js);
    Ok(cached_data::produce(js, CachedKind::Module, text, || script.create_code_cache()))
}

fn instantiated(held: HeldModule<'_>) -> Result<v8::Local<'_, v8::Module>> {
    match held.module.get_status() {
        ModuleStatus::Uninstantiated | ModuleStatus::Instantiating => {
            Err(wrong_status("must not be unlinked or linking"))
        }
        _ => Ok(held.module),
    }
}

fn wrong_status(rule: &str) -> Throw {
    Throw::error("ERR_VM_MODULE_STATUS", format!("Module status {rule}"))
}
