//! The part of starting V8 that the build script shares with the engine, since a snapshot is valid
//! only for the flags and the code that made it. Of this crate, the file may use only
//! `v8_internals/startup.rs`, which the build script includes too.

#![allow(dead_code, reason = "the build script and the engine each use a part")]

use v8::script_compiler::{CachedData, CompileOptions, NoCacheReason, Source, compile_function};

use super::v8_internals::startup;

/// The modules that an isolate starts with. Each byte here costs a byte in every such isolate.
pub struct SnapshotContents {
    /// Modules that are saved with all their functions compiled. `bootstrap/realm` comes first.
    eager: &'static [&'static str],
    /// Modules that are compiled lazily, since most isolates call few of their functions.
    lazy: &'static [&'static str],
}

/// An isolate starts from the snapshot that has its main script, or else from the first snapshot.
pub const SNAPSHOTS: [SnapshotContents; 2] = [WORKER, HANDLER];

const WORKER: SnapshotContents = SnapshotContents {
    eager: &[
        "bootstrap/realm",
        "bootstrap/node",
        "bootstrap/globals",
        "bootstrap/process",
        "bootstrap/worker",
        "internal/messaging/clone",
        "internal/errors/codes",
        "internal/loop/state",
        "internal/events/emitter",
        "internal/events/node_target",
        "internal/process/exit",
        "internal/language/intrinsics",
        "internal/language/lazy",
        "internal/messaging/endpoint",
        "internal/messaging/port",
        "internal/modules/builtins",
        "internal/modules/entry",
        "internal/modules/esm",
        "internal/modules/records",
        "internal/loop/ticks",
        "internal/timers/index",
        "internal/timers/heap",
        "internal/timers/immediate",
        "internal/webidl/common",
        "internal/worker/current",
        "web/event_target",
    ],
    lazy: &[
        "internal/language/guards",
        "internal/messaging/broadcast",
        "internal/worker/worker",
        "node/worker_threads",
        "internal/errors/validators",
    ],
};

const HANDLER: SnapshotContents = SnapshotContents {
    eager: &[
        "bootstrap/realm",
        "bootstrap/handler",
        "internal/loop/state",
        "internal/handler/exchange",
        "internal/modules/esm",
        "internal/modules/records",
        "web/request",
        "web/response",
    ],
    lazy: &[
        "bootstrap/node",
        "bootstrap/globals",
        "bootstrap/process",
        "internal/messaging/clone",
        "internal/errors/codes",
        "internal/events/emitter",
        "internal/process/exit",
        "internal/fetch/body",
        "internal/fetch/body_mixin",
        "internal/fetch/header_list",
        "internal/fetch/request_options",
        "internal/inspect/members",
        "internal/language/guards",
        "internal/language/intrinsics",
        "internal/language/lazy",
        "internal/webidl/pair_iterable",
        "internal/loop/ticks",
        "internal/timers/index",
        "internal/timers/heap",
        "internal/timers/immediate",
        "internal/errors/validators",
        "internal/webidl/common",
        "internal/worker/current",
        "web/headers",
    ],
};

impl SnapshotContents {
    pub fn modules(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.eager.iter().chain(self.lazy).copied()
    }

    pub fn has(&self, id: &str) -> bool {
        self.modules().any(|module| module == id)
    }
}

/// The private symbols under which the objects that every request makes keep their state. A `#field` would hide it as
/// well, but costs a further function call for each object, which is slow in an isolate that is cold in the cache.
const STATE_KEYS: [&str; 3] = ["requestKey", "responseKey", "contextKey"];

/// The private symbol under which an object names the module that clones it.
pub fn host_key<'s>(js: &v8::PinScope<'s, '_>) -> v8::Local<'s, v8::Private> {
    v8::Private::for_api(js, v8::String::new(js, "host"))
}

/// Starts V8. Call it once in a process.
pub fn init_v8(platform: v8::UniqueRef<v8::Platform>) {
    startup::check_version();
    v8::icu::set_common_data_77(deno_core_icudata::ICU_DATA).expect("the ICU data matches V8's ICU");
    v8::V8::set_flags_from_string(startup::FLAGS);
    v8::V8::initialize_platform(platform.make_shared());
    v8::V8::initialize();
}

/// Listed as external references, sources stay in the binary instead of being copied into each isolate.
pub fn external_references(
    sources: impl Iterator<Item = &'static v8::OneByteConst>,
) -> Vec<v8::ExternalReference> {
    let pointers = sources.map(|source| std::ptr::from_ref(source).cast_mut().cast());
    pointers.chain([std::ptr::null_mut()]).map(|pointer| v8::ExternalReference { pointer }).collect()
}

/// Runs the modules of a snapshot, and returns the object through which the engine drives them.
pub fn create_realm<'s>(
    js: &mut v8::PinScope<'s, '_>,
    snapshot: &SnapshotContents,
    source_of: impl Fn(&str) -> &'static v8::OneByteConst,
) -> Option<v8::Local<'s, v8::Object>> {
    let lent = lend_disposal_symbols(js)?;
    let modules = v8::Map::new(js);
    for id in snapshot.modules() {
        let how = if snapshot.lazy.contains(&id) { Compile::Lazily } else { Compile::Eagerly };
        let function = compile_builtin(js, id, source_of(id), how)?;
        modules.set(js, v8::String::new(js, id)?.into(), function.into())?;
    }
    // There is no `require` until the realm exists, so the first module is run by hand.
    let nothing = v8::undefined(js).into();
    let module = v8::Object::new(js);
    let first = modules.get(js, v8::String::new(js, snapshot.eager[0])?.into())?.cast::<v8::Function>();
    first.call(js, nothing, &[nothing, module.into()])?;
    let create = module.get(js, v8::String::new(js, "exports")?.into())?.cast::<v8::Function>();
    let extras = js.get_current_context().get_extras_binding_object(js);
    let key = startup::private_as_value(host_key(js));
    extras.set(js, v8::String::new(js, "hostKey")?.into(), key)?;
    for name in STATE_KEYS {
        let name = v8::String::new(js, name)?;
        let key = startup::private_as_value(v8::Private::new(js, Some(name)));
        extras.set(js, name.into(), key)?;
    }
    let realm = create.call(js, nothing, &[modules.into(), extras.into()])?;
    for (holder, name) in lent {
        holder.delete(js, name)?;
    }
    realm.try_cast().ok()
}

/// V8 leaves its newer globals out of a snapshot and adds them as each isolate starts, but our classes
/// need `Symbol.dispose` and `Symbol.asyncDispose` now. Returns the properties that it has defined.
fn lend_disposal_symbols<'s>(
    js: &mut v8::PinScope<'s, '_>,
) -> Option<Vec<(v8::Local<'s, v8::Object>, v8::Local<'s, v8::Value>)>> {
    let symbols = startup::disposal_symbols(js);
    let holder = js
        .get_current_context()
        .global(js)
        .get(js, v8::String::new(js, "Symbol")?.into())?
        .cast::<v8::Object>();
    let mut lent = Vec::new();
    for (name, symbol) in symbols {
        let name = v8::String::new(js, name)?.into();
        if !holder.has(js, name)? {
            holder.set(js, name, symbol.into())?;
            lent.push((holder, name));
        }
    }
    Some(lent)
}

pub enum Compile<'a> {
    Lazily,
    /// Inner functions are compiled too, so that they end up in the snapshot or the code cache.
    Eagerly,
    /// V8 compiles the source instead if it rejects the cache.
    FromCache(&'a [u8]),
}

pub fn compile_builtin<'s>(
    js: &mut v8::PinScope<'s, '_>,
    id: &str,
    source: &'static v8::OneByteConst,
    how: Compile,
) -> Option<v8::Local<'s, v8::Function>> {
    let parameters = ["require", "module", "process", "internalBinding", "exports"];
    let parameters = parameters.iter().map(|name| v8::String::new(js, name)).collect::<Option<Vec<_>>>()?;
    // Libraries that tidy stack traces know a runtime's frames by this prefix.
    let name = v8::String::new(js, &format!("node:{}", id.strip_prefix("node/").unwrap_or(id)))?;
    let origin = v8::ScriptOrigin::new(js, name.into(), 0, 0, false, -1, None, false, false, false, None);
    let text = v8::String::new_from_onebyte_const(js, source)?;
    let (mut source, options) = match how {
        Compile::Lazily => (Source::new(text, Some(&origin)), CompileOptions::NoCompileOptions),
        Compile::Eagerly => (Source::new(text, Some(&origin)), CompileOptions::EagerCompile),
        Compile::FromCache(code) => (
            Source::new_with_cached_data(text, Some(&origin), CachedData::new(code)),
            CompileOptions::ConsumeCodeCache,
        ),
    };
    compile_function(js, &mut source, &parameters, &[], options, NoCacheReason::NoReason)
}

/// Adds `'use strict'` to a source's first line, so that line numbers stay true.
pub fn strict(source: &str) -> String {
    format!("'use strict';{source}")
}

/// Escapes a source to ASCII, the only kind that V8 can use in place, and keeps it for the life of the process.
pub fn leak_source(text: &str) -> &'static v8::OneByteConst {
    let mut ascii = String::new();
    for unit in text.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
            _ => ascii.push_str(&format!("\\u{unit:04x}")),
        }
    }
    Box::leak(Box::new(v8::String::create_external_onebyte_const(ascii.leak().as_bytes())))
}
