//! ES modules: compile, link, evaluate. V8 aborts if a module is asked for something that its status
//! does not allow, so each call checks first.

use v8::ModuleStatus;

use super::sources;
use crate::engine::compile;
use crate::engine::modules::{self, ModuleId};
use crate::engine::native::{Js, Result, Throw, Value, key};

/// `[id, requests]`, where each request is `[specifier, attributes]`.
pub fn compile_module<'s>(
    js: &mut Js<'s, '_>,
    key: String,
    url: String,
) -> Result<(ModuleId, Vec<Value<'s>>)> {
    let module = sources::compiling(js, &key, &url, compile::module)?;
    let requests = modules::requests_of(js, module)?;
    Ok((modules::register(js, module), requests))
}

pub fn synthetic_module(js: &mut Js, url: v8::Local<v8::String>, mut names: Vec<String>) -> Result<ModuleId> {
    names.sort_unstable();
    names.dedup();
    let names = names.iter().map(|name| key(js, name)).collect::<Result<Vec<_>>>()?;
    Ok(modules::synthetic(js, url, &names))
}

pub fn set_export<'s>(
    js: &mut Js<'s, '_>,
    id: ModuleId,
    name: v8::Local<'s, v8::String>,
    value: Value<'s>,
) -> Result<()> {
    let module = instantiated(js, id)?;
    if !module.is_synthetic_module() {
        return Err(Throw::error("ERR_INVALID_STATE", "The module sets its own exports"));
    }
    module.set_synthetic_module_export(js, name, value).map(drop).ok_or(Throw::Pending)
}

pub fn link(js: &mut Js, id: ModuleId, specifiers: Vec<String>, targets: Vec<ModuleId>) -> Result<()> {
    modules::link(js, id, specifiers.into_iter().zip(targets));
    Ok(())
}

pub fn instantiate(js: &mut Js, id: ModuleId) -> Result<()> {
    match modules::get(js, id)?.get_status() {
        ModuleStatus::Uninstantiated => modules::instantiate(js, id),
        _ => Ok(()),
    }
}

/// A promise, which for a graph without top-level `await` is settled already.
pub fn evaluate<'s>(js: &mut Js<'s, '_>, id: ModuleId) -> Result<Value<'s>> {
    let module = instantiated(js, id)?;
    if module.get_status() == ModuleStatus::Evaluating {
        return Err(Throw::error("ERR_INVALID_STATE", "The module is being evaluated"));
    }
    module.evaluate(js).ok_or(Throw::Pending)
}

pub fn status(js: &mut Js, id: ModuleId) -> Result<&'static str> {
    Ok(match modules::get(js, id)?.get_status() {
        ModuleStatus::Uninstantiated | ModuleStatus::Instantiating => "new",
        ModuleStatus::Instantiated => "instantiated",
        ModuleStatus::Evaluating => "evaluating",
        ModuleStatus::Evaluated | ModuleStatus::Errored => "evaluated",
    })
}

pub fn is_async(js: &mut Js, id: ModuleId) -> Result<bool> {
    Ok(instantiated(js, id)?.is_graph_async())
}

/// Throws what the module threw, if it did.
pub fn namespace<'s>(js: &mut Js<'s, '_>, id: ModuleId) -> Result<Value<'s>> {
    let module = instantiated(js, id)?;
    if module.get_status() == ModuleStatus::Errored {
        js.throw_exception(module.get_exception());
        return Err(Throw::Pending);
    }
    Ok(module.get_module_namespace())
}

fn instantiated<'s>(js: &mut Js<'s, '_>, id: ModuleId) -> Result<v8::Local<'s, v8::Module>> {
    if status(js, id)? == "new" {
        return Err(Throw::error("ERR_INVALID_STATE", "The module has not been instantiated"));
    }
    modules::get(js, id)
}
