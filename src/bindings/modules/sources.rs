//! The sources that an isolate has loaded. JavaScript names them by key: a path or a URL.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use slab::Slab;

use crate::bindings::source_maps;
use crate::engine::compile::Compilation;
use crate::engine::native::{Bytes, Js, Result, Throw, Value};
use crate::engine::realm::{RealmState, state};
use crate::engine::{budget, compile};
use crate::loader::{DenoUse, Format, ModuleSource};
use crate::program::{Charged, IsolateInfo};
use crate::sched::{Wait, blocking};

#[derive(Default)]
struct Sources(RefCell<HashMap<String, Charged<Arc<ModuleSource>>>>);

impl RealmState for Sources {}

const FORMATS: [(Format, &str); 8] = [
    (Format::CommonJs, "commonjs"),
    (Format::Module, "module"),
    (Format::Json, "json"),
    (Format::Wasm, "wasm"),
    (Format::Ambiguous, "ambiguous"),
    (Format::CompiledWasm, "compiled-wasm"),
    (Format::Text, "text"),
    (Format::Data, "data"),
];

pub fn name_of(format: Format) -> &'static str {
    FORMATS.iter().find(|(known, _)| *known == format).expect("every format has a name").1
}

/// Stores a source under `key`, and returns the name of the source's format.
pub fn keep(js: &mut Js, key: String, source: Arc<ModuleSource>) -> &'static str {
    let format = name_of(source.format);
    source_maps::note_module(js, &source.text);
    // V8 refers to the text as an external string, and does not count it in the heap.
    let text_size = if source.format.is_script() { source.text.size_with_units() } else { source.text.len() };
    let charge = budget::charge(js, key.len() + text_size + source.bytes.len());
    state::<Sources>(js).0.borrow_mut().insert(key, Charged(source, charge));
    format
}

pub fn loaded_source(js: &Js, key: &str) -> Option<Arc<ModuleSource>> {
    state::<Sources>(js).0.borrow().get(key).map(|source| source.0.clone())
}

pub fn find(js: &mut Js, key: &str) -> Result<Arc<ModuleSource>> {
    loaded_source(js, key)
        .ok_or_else(|| Throw::error("ERR_INVALID_STATE", format!("{key} has not been loaded")))
}

/// Stores a source that comes from no file.
pub fn define(js: &mut Js, key: String, text: String, format: String) -> Result<()> {
    let format =
        FORMATS.iter().find(|(_, name)| *name == format).map_or(Format::Ambiguous, |(format, _)| *format);
    keep(js, key, Arc::new(ModuleSource::text(&text, format)));
    Ok(())
}

pub fn text<'s>(js: &mut Js<'s, '_>, key: String) -> Result<Option<v8::Local<'s, v8::String>>> {
    let Ok(source) = find(js, &key) else { return Ok(None) };
    // JSON is parsed once, so a second form of its text would outlive its use.
    if source.format.is_script() || source.text.is_ascii() {
        compile::text(js, &source.text).map(Some)
    } else {
        v8::String::new(js, &source.text).map(Some).ok_or_else(Throw::string_too_long)
    }
}

/// Whether the program's own modules, as far as they are loaded, were written for Deno.
pub fn uses_deno(js: &mut Js) -> Result<bool> {
    let sources = state::<Sources>(js);
    let sources = sources.0.borrow();
    let own = sources.iter().filter(|(key, _)| !key.contains("/node_modules/"));
    Ok(own.map(|(_, source)| source.deno_use()).max().is_some_and(DenoUse::needs_global))
}

/// The content of a module in a binary format.
pub fn bytes(js: &mut Js, key: String) -> Result<Bytes> {
    Ok(Bytes(find(js, &key)?.bytes.to_vec()))
}

/// `undefined` if the source turns out to be an ES module.
pub fn compile_commonjs<'s>(
    js: &mut Js<'s, '_>,
    key: String,
    filename: String,
) -> Result<Option<v8::Local<'s, v8::Function>>> {
    compiling(js, &key, &filename, |js, compilation| {
        compile::unless_module(js, compilation, compile::commonjs)
    })
}

/// Calls `compile` for the source that is stored under `key`.
pub fn compiling<'s, T>(
    js: &mut Js<'s, '_>,
    key: &str,
    name: &str,
    compile: impl FnOnce(&mut Js<'s, '_>, Compilation) -> Result<T>,
) -> Result<T> {
    let source = find(js, key)?;
    let info = IsolateInfo::of(js);
    compile(js, Compilation { source: &source, name, cache: info.program.startup.code_cache.as_ref() })
}

/// Frees the memory of this isolate's large sources, as far as the code cache's folder can take them.
pub fn page_out_sources(js: &Js) {
    let info = IsolateInfo::of(js);
    let Some(cache) = info.program.startup.code_cache.as_ref().filter(|cache| cache.folder.is_on()) else {
        return;
    };
    let sources = state::<Sources>(js);
    let sources = sources.0.borrow();
    let page_out =
        |source: &Charged<Arc<ModuleSource>>| source.0.text.page_out(|| cache.folder.unnamed_file());
    // A text that cannot be written stays in memory.
    let _ = blocking(Wait::File, || sources.values().try_for_each(page_out));
}

/// Classic scripts that are compiled and have not run.
#[derive(Default)]
struct Scripts(RefCell<Slab<v8::Global<v8::Script>>>);

impl RealmState for Scripts {}

/// A number for `run_script`, or `undefined` if the source turns out to be an ES module.
pub fn compile_script(js: &mut Js, key: String) -> Result<Option<usize>> {
    let script = compiling(js, &key, &key, |js, compilation| {
        compile::unless_module(js, compilation, compile::script)
    })?;
    Ok(script.map(|script| state::<Scripts>(js).0.borrow_mut().insert(v8::Global::new(js, script))))
}

pub fn run_script<'s>(js: &mut Js<'s, '_>, script: usize) -> Result<Value<'s>> {
    let script = state::<Scripts>(js).0.borrow_mut().try_remove(script);
    let script = script.ok_or_else(|| Throw::error("ERR_INVALID_STATE", "The script has run already"))?;
    v8::Local::new(js, script).run(js).ok_or(Throw::Pending)
}
