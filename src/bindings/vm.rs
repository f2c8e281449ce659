//! Compiling strings in the isolate's own context, for `node:vm`.

use v8::script_compiler::{self, CompileOptions, NoCacheReason, Source};

use crate::engine::modules::without_imports;
use crate::engine::native::{Binding, Js, Result, Throw, Value, get, natives};

pub const BINDING: Binding = Binding {
    name: "vm",
    natives: natives! {
        "compileFunction" => compile_function(code, parameters, extensions),
        "checkScript" => check_script(code),
        "runScript" => run_script(code),
    },
};

/// A `VmCode` of `js/types/bindings/vm.d.ts`.
type Code<'s> = v8::Local<'s, v8::Object>;

/// V8 throws nothing and gives `undefined` if a parameter is no identifier, or an extension is a proxy.
fn compile_function<'s>(
    js: &mut Js<'s, '_>,
    code: Code<'s>,
    parameters: Vec<v8::Local<'s, v8::String>>,
    extensions: Vec<v8::Local<'s, v8::Object>>,
) -> Result<v8::Local<'s, v8::Function>> {
    let mut source = source(js, code)?;
    let options = CompileOptions::NoCompileOptions;
    let reason = NoCacheReason::NoReason;
    script_compiler::compile_function(js, &mut source, &parameters, &extensions, options, reason)
        .ok_or(Throw::Pending)
}

/// Throws the script's syntax error, or gives the URL in its `sourceMappingURL` comment.
fn check_script<'s>(js: &mut Js<'s, '_>, code: Code<'s>) -> Result<Value<'s>> {
    Ok(script(js, code)?.get_unbound_script(js).get_source_mapping_url(js))
}

fn run_script<'s>(js: &mut Js<'s, '_>, code: Code<'s>) -> Result<Value<'s>> {
    script(js, code)?.run(js).ok_or(Throw::Pending)
}

/// Compiling the same code again is a lookup in V8's own cache, so no handle is kept between runs.
fn script<'s>(js: &mut Js<'s, '_>, code: Code<'s>) -> Result<v8::Local<'s, v8::Script>> {
    let mut source = source(js, code)?;
    script_compiler::compile(js, &mut source, CompileOptions::NoCompileOptions, NoCacheReason::NoReason)
        .ok_or(Throw::Pending)
}

fn source<'s>(js: &mut Js<'s, '_>, code: Code<'s>) -> Result<Source> {
    let text = get(js, code, "text")?;
    let name = get(js, code, "filename")?;
    let line = get(js, code, "lineOffset")?;
    let column = get(js, code, "columnOffset")?;
    let options = if get(js, code, "mayImport")? { None } else { Some(without_imports(js)) };
    let origin = v8::ScriptOrigin::new(js, name, line, column, false, -1, None, false, false, false, options);
    Ok(Source::new(text, Some(&origin)))
}
