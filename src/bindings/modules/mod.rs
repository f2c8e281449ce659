//! The loader, V8's compiler and its module objects, for `js/internal/modules/`.

mod code_cache;
mod linking;
mod loading;
mod sources;

use code_cache::code_cache_folder;
pub use code_cache::{save_code, save_used_code};
use linking::{
    compile_module, evaluate, instantiate, is_async, link, namespace, set_export, status, synthetic_module,
};
use loading::{
    builtin_names, commonjs_exports, fetch, file_url, format_of, load_require, loaded_files, read_bytes,
    relative_imports, resolve_import, resolve_require, strip_types,
};
use sources::{bytes, compile_commonjs, compile_script, define, run_script, text, uses_deno};
pub use sources::{loaded_source, page_out_sources};

use crate::engine::native::{Binding, natives};

pub const BINDING: Binding = Binding {
    name: "modules",
    natives: natives! {
        "resolveRequire" => resolve_require(request, parent, conditions, extensions),
        "resolveImport" => resolve_import(specifier, parent, conditions),
        "formatOf" => format_of(path),
        "readBytes" => read_bytes(path),
        "stripTypes" => strip_types(text, name),
        "loadRequire" => load_require(path),
        "fetch" => fetch(specifiers, parents, done, conditions),
        "commonjsExports" => commonjs_exports(key, path),
        "relativeImports" => relative_imports(key, path),
        "loadedFiles" => loaded_files(),
        "usesDeno" => uses_deno(),
        "fileURL" => file_url(path),
        "builtinNames" => builtin_names(),
        "codeCacheFolder" => code_cache_folder(),
        "saveCode" => save_code(),
        "define" => define(key, text, format),
        "text" => text(key),
        "bytes" => bytes(key),
        "compileCommonJS" => compile_commonjs(key, filename),
        "compileScript" => compile_script(key),
        "runScript" => run_script(script),
        "compileModule" => compile_module(key, url),
        "syntheticModule" => synthetic_module(url, names),
        "setExport" => set_export(id, name, value),
        "link" => link(id, specifiers, targets),
        "instantiate" => instantiate(id),
        "evaluate" => evaluate(id),
        "status" => status(id),
        "isAsync" => is_async(id),
        "namespace" => namespace(id),
    },
};
