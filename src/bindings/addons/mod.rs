//! Native addons, through Node-API.
//!
//! The executable exports the functions in `api/`, and the dynamic loader binds an addon to them. Their `extern "C"`
//! signatures are those of Node's `node_api.h`, whose rules the addon must keep: the types in `ffi.rs` rely on that.
//!
//! Addons keep state for each thread, so an isolate is locked to its M when it loads one. An addon can do whatever the
//! process can, so a restricted program loads none.

mod api;
mod env;
mod ffi;
mod inspect;
mod jobs;
mod library;
mod lifetimes;
mod shutdown;
mod state;

use std::path::PathBuf;

use self::ffi::NapiValue;
use self::state::Addons;
use super::permits::permit;
use crate::engine::native::{Binding, Js, Result, Value, natives};
use crate::sched::{self, Wait};

pub const BINDING: Binding =
    Binding { name: "addons", natives: natives! { "load" => load(path, flags, url, exports, buffer_class) } };

/// Opens the addon and runs its initialiser. Returns what that returns, or else `exports`.
fn load<'s>(
    js: &mut Js<'s, '_>,
    path: PathBuf,
    flags: i32,
    url: String,
    exports: Value<'s>,
    buffer_class: v8::Local<v8::Function>,
) -> Result<Value<'s>> {
    permit(js).check_process(&format!("the native addon {}", path.display()))?;
    // The library's constructors already run on the thread that the addon will have.
    sched::lock_os_thread().map_err(|error| library::failure(&path, error))?;
    let entry = sched::blocking(Wait::File, || library::open(&path, flags))
        .inspect_err(|_| sched::unlock_os_thread())?;
    let env = Addons::of(js, buffer_class).add_env(js, entry.version, url);
    // SAFETY: the initialiser needs an environment and an object of this isolate.
    let returned =
        env.enter(js, || unsafe { (entry.initialize)(&raw const *env, NapiValue::from(exports)) })?;
    Ok(returned.get().unwrap_or(exports))
}
