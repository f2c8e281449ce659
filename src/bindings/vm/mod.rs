//! Contexts, scripts and modules for `node:vm`. JavaScript names a context by its global object.

mod cached_data;
mod contexts;
mod interceptors;
mod modules;
mod opaque;
mod scripts;
mod watchdog;

use contexts::create_context;
use modules::{
    compile_module, evaluate_module, instantiate_module, module_awaits, module_cached_data, module_error,
    module_is_async, module_namespace, module_status, set_module_export, synthetic_module,
};
use scripts::{compile_function, compile_script, run_script, script_cached_data};

use crate::engine::native::{Binding, natives};

pub const BINDING: Binding = Binding {
    name: "vm",
    natives: natives! {
        "createContext" => create_context(sandbox, options),
        "compileFunction" => compile_function(code, global, parameters, extensions),
        "compileScript" => compile_script(code, global),
        "runScript" => run_script(script, global, limits, on_error),
        "scriptCachedData" => script_cached_data(script, text),
        "compileModule" => compile_module(code, global, init_meta),
        "syntheticModule" => synthetic_module(name, global, exports, evaluate),
        "instantiateModule" => instantiate_module(modules, links, global),
        "evaluateModule" => evaluate_module(module, global, limits),
        "setModuleExport" => set_module_export(module, name, value),
        "moduleStatus" => module_status(module),
        "moduleError" => module_error(module),
        "moduleNamespace" => module_namespace(module),
        "moduleAwaits" => module_awaits(module),
        "moduleIsAsync" => module_is_async(module),
        "moduleCachedData" => module_cached_data(module, text),
    },
};
