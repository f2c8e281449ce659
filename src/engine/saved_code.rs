//! Saving an isolate's compiled code to the loader's [`CodeCache`].
//!
//! V8 compiles a function when it is first called, and most of starting an app is that. So code is not saved when its
//! module loads, but later, with every function that has run by then.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::sync::LazyLock;

use v8::script_compiler::CachedData;

use super::builtins::SNAPSHOT_BLOBS;
use super::native::Js;
use super::platform;
use super::realm::{Realm, RealmState, state};
use super::v8_internals::startup::READ_ONLY_CHECKSUM;
use crate::loader::{CodeCache, CodeEntry, ModuleSource};
use crate::sched::{Wait, blocking};

/// What a source is compiled as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum CodeKind {
    CommonJs,
    Module,
    Script,
}

/// What V8 has compiled from a source, which comes to hold the code of its functions as they are called.
pub enum CompiledCode {
    CommonJs(v8::Global<v8::Function>),
    Module(v8::Global<v8::UnboundModuleScript>),
    Script(v8::Global<v8::UnboundScript>),
}

/// The code that this isolate may save, by the name of its module.
#[derive(Default)]
struct SavableCode(RefCell<HashMap<String, (CodeEntry, CompiledCode)>>);

impl RealmState for SavableCode {}

/// Where the code of `source` is kept, if anywhere.
pub fn entry(cache: Option<&CodeCache>, source: &ModuleSource, kind: CodeKind) -> Option<CodeEntry> {
    /// Code fits one build of V8, its flags, the processor's features and the snapshot's read-only heap.
    static ENGINE: LazyLock<String> = LazyLock::new(|| {
        let flags = v8::script_compiler::cached_data_version_tag();
        format!("{} {flags} {:?}", v8::V8::get_version(), &SNAPSHOT_BLOBS[0][READ_ONLY_CHECKSUM])
    });
    cache.filter(|_| platform::uses_snapshot())?.entry(source, &format!("{} {kind:?}", *ENGINE))
}

/// Makes `code` part of what [`save`] saves, unless the isolate has too many modules already.
pub fn register(js: &Js, cache: &CodeCache, name: &str, entry: CodeEntry, code: CompiledCode) {
    let savable = state::<SavableCode>(js);
    let mut modules = savable.0.borrow_mut();
    if modules.len() < cache.most_modules() || modules.contains_key(name) {
        modules.insert(name.into(), (entry, code));
    }
}

/// Saves the code of each module that is due. [`CodeEntry::draft`] describes `uses`.
pub fn save(js: &mut Js, cache: &CodeCache, uses: u64) {
    let realm = Realm::of(js);
    let Some(savable) = realm.find::<SavableCode>() else { return };
    let mut written = 0;
    for (entry, code) in savable.0.borrow_mut().values_mut().filter(|(entry, _)| entry.may_be_due(uses)) {
        // After an error, as on a full or read-only disk, the other entries would fail too.
        let Ok(size) = save_one(js, entry, code, uses) else { return };
        written += size;
        if written >= cache.most_bytes() || realm.check_running().is_err() {
            return;
        }
    }
}

fn save_one(js: &mut Js, entry: &mut CodeEntry, code: &CompiledCode, uses: u64) -> io::Result<u64> {
    let Some(draft) = blocking(Wait::File, || entry.draft(uses))? else { return Ok(0) };
    let Some(code) = code.serialize(js) else { return Ok(0) };
    blocking(Wait::File, || entry.write(draft, &code))
}

impl CompiledCode {
    pub fn serialize(&self, js: &mut Js) -> Option<v8::UniqueRef<CachedData<'static>>> {
        v8::scope!(let js, js);
        match self {
            Self::CommonJs(function) => v8::Local::new(js, function).create_code_cache(),
            Self::Module(script) => v8::Local::new(js, script).create_code_cache(),
            Self::Script(script) => v8::Local::new(js, script).create_code_cache(),
        }
    }
}
