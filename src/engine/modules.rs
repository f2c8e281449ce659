//! V8's module objects, by number. What to load, and when, is decided in `js/internal/modules/`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::num::NonZeroI32;

use super::native::{IntoJs, Js, Result, Throw, Value};
use super::realm::{Realm, RealmHook, RealmState, state};

pub type ModuleId = usize;

#[derive(Default)]
struct ModuleRegistry(RefCell<ModuleTable>);

impl RealmState for ModuleRegistry {}

#[derive(Default)]
struct ModuleTable {
    entries: Vec<RegisteredModule>,
    by_hash: HashMap<NonZeroI32, Vec<ModuleId>>,
}

struct RegisteredModule {
    module: v8::Global<v8::Module>,
    /// What each specifier means, from `link` until the module is instantiated.
    links: HashMap<String, ModuleId>,
}

pub fn register(js: &mut Js, module: v8::Local<v8::Module>) -> ModuleId {
    let modules = state::<ModuleRegistry>(js);
    let mut table = modules.0.borrow_mut();
    let id = table.entries.len();
    table.entries.push(RegisteredModule { module: v8::Global::new(js, module), links: HashMap::new() });
    table.by_hash.entry(module.get_identity_hash()).or_default().push(id);
    id
}

pub fn get<'s>(js: &mut Js<'s, '_>, id: ModuleId) -> Result<v8::Local<'s, v8::Module>> {
    let modules = state::<ModuleRegistry>(js);
    let table = modules.0.borrow();
    let entry =
        table.entries.get(id).ok_or_else(|| Throw::range_error("ERR_OUT_OF_RANGE", "no such module"))?;
    Ok(v8::Local::new(js, &entry.module))
}

/// A module whose exports are set by the `evaluateSynthetic` hook. No name may come twice.
pub fn synthetic(js: &mut Js, url: v8::Local<v8::String>, names: &[v8::Local<v8::String>]) -> ModuleId {
    let module = v8::Module::create_synthetic_module(js, url, names, evaluate_synthetic);
    register(js, module)
}

pub fn link(js: &mut Js, id: ModuleId, links: impl Iterator<Item = (String, ModuleId)>) {
    if let Some(entry) = state::<ModuleRegistry>(js).0.borrow_mut().entries.get_mut(id) {
        entry.links = links.collect();
    }
}

/// Instantiates a module. [`link`] must have been called for every module in its graph.
pub fn instantiate(js: &mut Js, id: ModuleId) -> Result<()> {
    get(js, id)?.instantiate_module(js, resolve).map(drop).ok_or(Throw::Pending)
}

fn id_of(js: &mut Js, module: v8::Local<v8::Module>) -> ModuleId {
    let modules = state::<ModuleRegistry>(js);
    let table = modules.0.borrow();
    let candidates = &table.by_hash[&module.get_identity_hash()];
    *candidates.iter().find(|&&id| table.entries[id].module == module).expect("every module is registered")
}

fn resolve<'s>(
    context: v8::Local<'s, v8::Context>,
    specifier: v8::Local<'s, v8::String>,
    _attributes: v8::Local<'s, v8::FixedArray>,
    referrer: v8::Local<'s, v8::Module>,
) -> Option<v8::Local<'s, v8::Module>> {
    v8::callback_scope!(unsafe js, context);
    let referrer = id_of(js, referrer);
    let specifier = specifier.to_rust_string_lossy(js);
    let target = state::<ModuleRegistry>(js).0.borrow().entries[referrer].links.get(&specifier).copied();
    get(js, target.unwrap_or(ModuleId::MAX)).map_err(|throw| throw.raise(js)).ok()
}

fn evaluate_synthetic<'s>(
    context: v8::Local<'s, v8::Context>,
    module: v8::Local<'s, v8::Module>,
) -> Option<Value<'s>> {
    v8::callback_scope!(unsafe js, context);
    let id = id_of(js, module).into_js(js).ok()?;
    Realm::of(js).call_regardless(js, RealmHook::EvaluateSynthetic, &[id]).ok()?;
    let resolver = v8::PromiseResolver::new(js)?;
    resolver.resolve(js, v8::undefined(js).into());
    Some(resolver.get_promise(js).into())
}

/// The host-defined options of a script in which `import()` rejects. Other scripts have no options.
pub fn without_imports<'s>(js: &mut Js<'s, '_>) -> v8::Local<'s, v8::Data> {
    v8::PrimitiveArray::new(js, 1).into()
}

pub(super) fn install_callbacks(isolate: &mut v8::Isolate) {
    fn import_dynamically<'s>(
        js: &mut Js<'s, '_>,
        options: v8::Local<'s, v8::Data>,
        referrer: Value<'s>,
        specifier: v8::Local<'s, v8::String>,
        attributes: v8::Local<'s, v8::FixedArray>,
    ) -> Option<v8::Local<'s, v8::Promise>> {
        if options.try_cast::<v8::FixedArray>().is_ok_and(|options| options.length() > 0) {
            let message = "A dynamic import callback was not specified.";
            let error =
                Throw::type_error("ERR_VM_DYNAMIC_IMPORT_CALLBACK_MISSING", message).into_js(js).ok()?;
            let resolver = v8::PromiseResolver::new(js)?;
            resolver.reject(js, error)?;
            return Some(resolver.get_promise(js));
        }
        let attributes = attribute_list(js, attributes, 2).into_js(js).ok()?;
        Realm::of(js)
            .call_regardless(js, RealmHook::ImportDynamically, &[specifier.into(), referrer, attributes])
            .ok()?
            .try_cast()
            .ok()
    }

    extern "C" fn init_import_meta(
        context: v8::Local<v8::Context>,
        module: v8::Local<v8::Module>,
        meta: v8::Local<v8::Object>,
    ) {
        v8::callback_scope!(unsafe js, context);
        let _ = id_of(js, module)
            .into_js(js)
            .and_then(|id| Realm::of(js).call(js, RealmHook::InitImportMeta, &[id, meta.into()]));
    }

    isolate.set_host_import_module_dynamically_callback(import_dynamically);
    isolate.set_host_initialize_import_meta_object_callback(init_import_meta);
}

/// Import attributes as `[key, value]` pairs. In V8's array each attribute takes `width` elements.
pub fn attribute_list<'s>(
    js: &mut Js<'s, '_>,
    attributes: v8::Local<v8::FixedArray>,
    width: usize,
) -> Vec<(Value<'s>, Value<'s>)> {
    let element = |index| attributes.get(js, index)?.try_cast::<v8::Value>().ok();
    (0..attributes.length())
        .step_by(width)
        .filter_map(|index| element(index).zip(element(index + 1)))
        .collect()
}
