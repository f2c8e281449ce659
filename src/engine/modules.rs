//! V8's module objects, by number. What to load, and when, is decided in `js/internal/modules/`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::num::NonZeroI32;

use super::contexts::ContextSlot;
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
    find_id(js, module).expect("the loader links only modules that are registered")
}

fn find_id(js: &mut Js, module: v8::Local<v8::Module>) -> Option<ModuleId> {
    let modules = state::<ModuleRegistry>(js);
    let table = modules.0.borrow();
    let candidates = table.by_hash.get(&module.get_identity_hash())?;
    candidates.iter().copied().find(|&id| table.entries[id].module == module)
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

/// The host-defined options of code from `node:vm`, whose `import()` goes to `internal/vm/imports` with the symbol
/// `key`. Other code has no options.
pub fn import_options<'s>(js: &mut Js<'s, '_>, key: Value) -> Result<v8::Local<'s, v8::Data>> {
    let key =
        key.try_cast().map_err(|_| Throw::type_error("ERR_INVALID_ARG_TYPE", "The key must be a symbol"))?;
    let options = v8::PrimitiveArray::new(js, 1);
    options.set(js, 0, key);
    Ok(options.into())
}

/// Fills in the `import.meta` of a module that is not registered here.
pub struct ForeignImportMeta(pub fn(&mut Js, v8::Local<v8::Module>, v8::Local<v8::Object>) -> Result<()>);

impl RealmState for ForeignImportMeta {}

pub(super) fn install_callbacks(isolate: &mut v8::Isolate) {
    fn import_dynamically<'s>(
        js: &mut Js<'s, '_>,
        options: v8::Local<'s, v8::Data>,
        referrer: Value<'s>,
        specifier: v8::Local<'s, v8::String>,
        attributes: v8::Local<'s, v8::FixedArray>,
    ) -> Option<v8::Local<'s, v8::Promise>> {
        let context = js.get_current_context();
        let options = options.try_cast::<v8::FixedArray>().ok().filter(|options| options.length() > 0);
        let own_key = options.and_then(|options| options.get(js, 0)?.try_cast::<v8::Value>().ok());
        let key = own_key.or_else(|| ContextSlot::ImportKey.get(js, context)).into_js(js).ok()?;
        let attributes = attribute_list(js, attributes, 2).into_js(js).ok()?;
        Realm::of(js)
            .call_regardless(js, RealmHook::ImportDynamically, &[specifier.into(), referrer, attributes, key])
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
        let realm = Realm::of(js);
        let _ = match find_id(js, module) {
            Some(id) => id
                .into_js(js)
                .and_then(|id| realm.call(js, RealmHook::InitImportMeta, &[id, meta.into()]).map(drop)),
            None => realm.find::<ForeignImportMeta>().map_or(Ok(()), |foreign| foreign.0(js, module, meta)),
        };
    }

    isolate.set_host_import_module_dynamically_callback(import_dynamically);
    isolate.set_host_initialize_import_meta_object_callback(init_import_meta);
}

/// A module's requests, each as `[specifier, attributes]`.
pub fn requests_of<'s>(js: &mut Js<'s, '_>, module: v8::Local<v8::Module>) -> Result<Vec<Value<'s>>> {
    let requests = module.get_module_requests();
    let requests = (0..requests.length()).map(|index| {
        let request = requests.get(js, index).ok_or(Throw::Pending)?.cast::<v8::ModuleRequest>();
        (request.get_specifier(), attribute_list(js, request.get_import_attributes(), 3)).into_js(js)
    });
    requests.collect()
}

/// Import attributes as `[key, value]` pairs. In V8's array each attribute takes `width` elements.
fn attribute_list<'s>(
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
