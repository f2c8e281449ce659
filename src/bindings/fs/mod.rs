//! The natives behind `node:fs`.
//!
//! Each operation is written once, as a closure that blocks. Its last argument chooses how [`run`]
//! runs it: at once, or as a task that reports to a callback.

mod constants;
mod names;
mod read;
mod stat;

use constants::constants;
use names::{readdir, readlink, realpath};
use read::read_file;
use stat::{access, exists, stat};

use crate::engine::native::{Binding, IntoJs, Js, Result, Value, natives};
use crate::engine::ops;
use crate::sched::{self, Wait};

pub const BINDING: Binding = Binding {
    name: "fs",
    natives: natives! {
        "constants" => constants(),
        "readFile" => read_file(path, flags, done),
        "stat" => stat(path, follow, bigint, may_be_missing, done),
        "access" => access(path, mode, done),
        "exists" => exists(path, done),
        "readdir" => readdir(path, raw, done),
        "readlink" => readlink(path, raw, done),
        "realpath" => realpath(path, raw, done),
    },
};

/// The callback of an asynchronous call. A synchronous one has none.
type Done<'s> = Option<v8::Local<'s, v8::Function>>;

fn run<'s, T>(
    js: &mut Js<'s, '_>,
    done: Done<'s>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<Value<'s>>
where
    T: for<'any> IntoJs<'any> + Send + 'static,
{
    match done {
        None => sched::blocking(Wait::File, work)?.into_js(js),
        Some(done) => {
            ops::start(js, done, async move { sched::blocking(Wait::File, work) });
            ().into_js(js)
        }
    }
}
