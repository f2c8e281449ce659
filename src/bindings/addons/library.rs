//! Opening an addon's shared library, and finding its initialiser. A library is never closed, since it may have threads.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::{c_char, c_int, c_uint};
use std::fmt::Display;
use std::fs::File;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use libloading::os::unix::Library;

use super::env::NapiEnv;
use super::ffi::NapiValue;
use super::inspect;
use crate::engine::native::{Result, Throw};

/// The newest version of Node-API that isoproc has.
pub const NEWEST_VERSION: i32 = 10;
/// The version of an addon that names none.
const DEFAULT_VERSION: i32 = 8;
const EXPERIMENTAL_VERSION: i32 = i32::MAX;

type Initializer = unsafe extern "C" fn(*const NapiEnv, NapiValue) -> NapiValue;

pub struct AddonEntry {
    pub initialize: Initializer,
    pub version: i32,
}

pub fn open(path: &Path, flags: c_int) -> Result<AddonEntry> {
    try_open(path, flags).map_err(|reason| failure(path, reason))
}

pub fn failure(path: &Path, reason: impl Display) -> Throw {
    Throw::error("ERR_DLOPEN_FAILED", format!("Cannot load the native addon {}: {reason}", path.display()))
}

fn try_open(path: &Path, flags: c_int) -> Result<AddonEntry, Box<dyn Error>> {
    /// What each library gave to `napi_module_register`, by its handle. Its constructors run only at its first opening.
    static REGISTERED: Mutex<BTreeMap<usize, Initializer>> = Mutex::new(BTreeMap::new());

    // Some addons look the functions up as they start, and so name none in their files.
    if !inspect::is_ours("napi_create_function") {
        return Err("this executable was linked without exporting Node-API".into());
    }
    // SAFETY: the file must not change while it is mapped. The dynamic loader is about to rely on that too.
    let file = unsafe { memmap2::Mmap::map(&File::open(path)?)? };
    if let Some(reason) = inspect::refusal(&file) {
        return Err(reason.into());
    }

    let mut registered = REGISTERED.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: opening runs the library's constructors. A program that loads an addon trusts its code.
    let opened = unsafe { Library::open(Some(path), flags) };
    let just_registered = JUST_REGISTERED.take();
    let handle = opened.map_err(|error| error.source().unwrap_or(&error).to_string())?.into_raw();
    registered.extend(just_registered.map(|initialize| (handle.addr(), initialize)));

    // SAFETY: the handle is an open library's, and Node-API gives these two names these types.
    let (exported, version) = unsafe {
        let library = ManuallyDrop::new(Library::from_raw(handle));
        let version = library.get::<extern "C" fn() -> i32>(c"node_api_module_get_api_version_v1");
        let exported = library.get::<Initializer>(c"napi_register_module_v1");
        (exported.ok().map(|symbol| *symbol), version.map_or(DEFAULT_VERSION, |version| version()))
    };
    if version > NEWEST_VERSION && version != EXPERIMENTAL_VERSION {
        return Err(
            format!("it needs version {version} of Node-API, and isoproc has {NEWEST_VERSION}").into()
        );
    }
    let initialize = registered.get(&handle.addr()).copied().or(exported);
    Ok(AddonEntry { initialize: initialize.ok_or("it is a library, but not a Node-API addon")?, version })
}

thread_local!(static JUST_REGISTERED: Cell<Option<Initializer>> = const { Cell::new(None) });

/// The start of a `napi_module`.
#[repr(C)]
struct NapiModule {
    version: c_int,
    flags: c_uint,
    filename: *const c_char,
    initialize: Option<Initializer>,
}

/// An addon that was built with older headers calls this from a constructor, in place of exporting its initialiser.
#[unsafe(no_mangle)]
extern "C" fn napi_module_register(module: &NapiModule) {
    JUST_REGISTERED.set(module.initialize);
}
