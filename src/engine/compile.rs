//! Compiling users' code. The text and the compiled code are shared by every isolate that loads the
//! same content.

use std::ffi::c_char;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use v8::script_compiler::{self, CachedData, CompileOptions, NoCacheReason};

use super::native::{IntoJs, Js, ObjectBuilder, Result, Throw, Value, key};
use crate::loader::{Format, ModuleSource};

/// A CommonJS module, as a function of `exports, require, module, __filename, __dirname`.
pub fn commonjs<'s>(
    js: &mut Js<'s, '_>,
    source: &ModuleSource,
    name: &str,
) -> Result<v8::Local<'s, v8::Function>> {
    let parameters = ["exports", "require", "module", "__filename", "__dirname"].map(|name| key(js, name));
    let parameters = parameters.into_iter().collect::<Result<Vec<_>>>()?;
    let (mut input, options) = input(js, source, name, false)?;
    let function =
        script_compiler::compile_function(js, &mut input, &parameters, &[], options, NoCacheReason::NoReason);
    let function = function.ok_or(Throw::Pending)?;
    share(source, || function.create_code_cache());
    Ok(function)
}

pub fn module<'s>(
    js: &mut Js<'s, '_>,
    source: &ModuleSource,
    name: &str,
) -> Result<v8::Local<'s, v8::Module>> {
    let (mut input, options) = input(js, source, name, true)?;
    let module = script_compiler::compile_module2(js, &mut input, options, NoCacheReason::NoReason)
        .ok_or(Throw::Pending)?;
    share(source, || module.get_unbound_module_script(js).create_code_cache());
    Ok(module)
}

/// A classic script, whose declarations are global.
pub fn script<'s>(
    js: &mut Js<'s, '_>,
    source: &ModuleSource,
    name: &str,
) -> Result<v8::Local<'s, v8::Script>> {
    let (mut input, options) = input(js, source, name, false)?;
    script_compiler::compile(js, &mut input, options, NoCacheReason::NoReason).ok_or(Throw::Pending)
}

/// Calls `compile`, and gives `None` if the source is ambiguous and turns out to be an ES module.
///
/// As in Node, that is a source which is not valid otherwise, because it has `import`, `export`,
/// `import.meta` or top-level `await`, or redeclares a parameter of the CommonJS wrapper.
pub fn unless_module<'s, T>(
    js: &mut Js<'s, '_>,
    source: &ModuleSource,
    compile: impl FnOnce(&mut Js<'s, '_>) -> Result<T>,
) -> Result<Option<T>> {
    const MODULE_ONLY: [&str; 3] =
        ["Cannot use import statement", "Unexpected token 'export'", "Cannot use 'import.meta'"];
    if source.format != Format::Ambiguous {
        return compile(js).map(Some);
    }
    if source.compiled.is_module.get() == Some(&true) {
        return Ok(None);
    }
    let error = {
        v8::tc_scope!(let js, js);
        let failure = match compile(js) {
            Ok(compiled) => return Ok(Some(compiled)),
            Err(failure) => failure,
        };
        let (Some(error), Some(message)) = (js.exception(), js.message()) else { return Err(failure) };
        let message = message.get(js).to_rust_string_lossy(js);
        // `is_module` is shared with other isolates, so a stack overflow must not be taken for a syntax error.
        let is_syntax = message.starts_with("Uncaught SyntaxError");
        if is_syntax
            && (MODULE_ONLY.iter().any(|start| message.contains(start)) || is_valid_module(js, source)?)
        {
            let _ = source.compiled.is_module.set(true);
            return Ok(None);
        }
        error
    };
    js.throw_exception(error);
    Err(Throw::Pending)
}

fn is_valid_module(js: &mut Js, source: &ModuleSource) -> Result<bool> {
    let (mut input, _) = input(js, source, "", true)?;
    Ok(script_compiler::compile_module(js, &mut input).is_some())
}

fn input(
    js: &mut Js,
    source: &ModuleSource,
    name: &str,
    is_module: bool,
) -> Result<(script_compiler::Source, CompileOptions)> {
    let text = text(js, &source.text)?;
    let name = name.into_js(js)?;
    let origin = v8::ScriptOrigin::new(js, name, 0, 0, false, -1, None, false, false, is_module, None);
    Ok(match source.compiled.code.get() {
        Some(code) => {
            let input =
                script_compiler::Source::new_with_cached_data(text, Some(&origin), CachedData::new(code));
            (input, CompileOptions::ConsumeCodeCache)
        }
        None => (script_compiler::Source::new(text, Some(&origin)), CompileOptions::NoCompileOptions),
    })
}

/// Saves a source's code cache on its second compilation, since most programs compile each source only once.
fn share(source: &ModuleSource, code: impl FnOnce() -> Option<v8::UniqueRef<CachedData<'static>>>) {
    if source.compiled.uses.fetch_add(1, Relaxed) == 1
        && let Some(code) = code()
    {
        let _ = source.compiled.code.set(Box::from(&**code));
    }
}

/// The text as a V8 string. If it is ASCII, the string refers to it instead of holding a copy.
pub fn text<'s>(js: &mut Js<'s, '_>, text: &Arc<str>) -> Result<v8::Local<'s, v8::String>> {
    unsafe extern "C" fn release(start: *mut c_char, length: usize) {
        // SAFETY: the pointer must come from `Arc::into_raw`, and be used once. V8 passes back the start and length
        // that `text` gave it, when it frees the string.
        drop(unsafe { Arc::from_raw(std::ptr::slice_from_raw_parts(start, length) as *const str) });
    }
    let string = if text.is_ascii() && (1..=v8::String::MAX_LENGTH).contains(&text.len()) {
        // SAFETY: the bytes are Latin-1, never change, and live until V8 calls `release`.
        unsafe {
            v8::String::new_external_onebyte_raw(
                js,
                Arc::into_raw(text.clone()) as *mut c_char,
                text.len(),
                release,
            )
        }
    } else {
        v8::String::new(js, text)
    };
    string.ok_or_else(Throw::string_too_long)
}

/// Where a message points: `{ file, line, text, start, end }`.
pub fn place_of<'s>(js: &mut Js<'s, '_>, message: v8::Local<v8::Message>) -> Result<Value<'s>> {
    let file = message.get_script_resource_name(js);
    let line = message.get_line_number(js);
    let text = message.get_source_line(js);
    ObjectBuilder::new(js)
        .with(js, "file", file)?
        .with(js, "line", line)?
        .with(js, "text", text)?
        .with(js, "start", message.get_start_column())?
        .with(js, "end", message.get_end_column())?
        .into_js(js)
}
