//! The natives behind `node:fs`.
//!
//! Each operation is written once, as a closure that blocks. A native's last argument chooses how [`run`] runs the
//! closure: at once, or as a task that reports to a callback. A path arrives as a [`ScriptPath`], and a descriptor
//! is looked up in the program's own table, so neither reaches a file without a check.

mod attributes;
mod constants;
mod descriptors;
mod names;
mod read;
mod stat;
mod transfer;
mod tree;
mod watch;

use std::fs::File;
use std::io;
use std::path::Path;

use attributes::{chmod, chown, fchmod, fchown, ftruncate, futimes, utimes};
use constants::constants;
pub(super) use descriptors::duplicate_descriptor;
use descriptors::{attach, close, detach, new_transit, open};
use names::{closedir, next_entries, opendir, readdir, readlink, realpath};
use read::{read_file, read_rest};
use stat::{access, exists, fstat, stat, statfs};
use transfer::{fdatasync, fsync, read, read_into, write};
use tree::{copy_file, link, mkdir, mkdir_all, mkdtemp, remove_all, rename, rmdir, symlink, unlink};
use watch::{add_watch, next_changes, remove_watch, stop_watching};

use super::job::Done;
use super::os_error::os_error;
use super::permits::ScriptPath;
use crate::engine::budget::{Counted, QuotaPermit};
use crate::engine::native::{Binding, IntoJs, Js, Result, Value, natives};
use crate::engine::{budget, ops};
use crate::permissions::{Access, FinalLink};
use crate::sched::{self, Wait};

pub const BINDING: Binding = Binding {
    name: "fs",
    natives: natives! {
        "constants" => constants(),

        "open" => open(path, flags, mode, tracked, done),
        "close" => close(fd, done),
        "newTransit" => new_transit(),
        "detach" => detach(fd, transit),
        "attach" => attach(transit),
        "read" => read(fd, length, position, done),
        "readInto" => read_into(fd, target, position),
        "write" => write(fd, chunks, position, done),
        "fsync" => fsync(fd, done),
        "fdatasync" => fdatasync(fd, done),
        "readFile" => read_file(path, flags, done),
        "readRest" => read_rest(fd, done),

        "stat" => stat(path, follow, bigint, may_be_missing, done),
        "fstat" => fstat(fd, bigint, done),
        "statfs" => statfs(path, done),
        "access" => access(path, mode, done),
        "exists" => exists(path, done),

        "chmod" => chmod(path, mode, done),
        "fchmod" => fchmod(fd, mode, done),
        "chown" => chown(path, follow, uid, gid, done),
        "fchown" => fchown(fd, uid, gid, done),
        "utimes" => utimes(path, follow, accessed, modified, done),
        "futimes" => futimes(fd, accessed, modified, done),
        "ftruncate" => ftruncate(fd, length, done),

        "readdir" => readdir(path, raw, done),
        "opendir" => opendir(path, done),
        "nextEntries" => next_entries(directory, count, raw, done),
        "closedir" => closedir(directory, done),
        "readlink" => readlink(path, raw, done),
        "realpath" => realpath(path, raw, done),

        "mkdir" => mkdir(path, mode, done),
        "mkdirAll" => mkdir_all(path, mode, done),
        "mkdtemp" => mkdtemp(prefix, raw, done),
        "rmdir" => rmdir(path, done),
        "unlink" => unlink(path, done),
        "removeAll" => remove_all(path, done),
        "rename" => rename(from, to, done),
        "link" => link(from, to, done),
        "symlink" => symlink(from, to, done),
        "copyFile" => copy_file(from, to, mode, done),

        "addWatch" => add_watch(path),
        "removeWatch" => remove_watch(id),
        "nextChanges" => next_changes(done),
        "stopWatching" => stop_watching(),
    },
};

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
            let job = budget::job(js, Wait::File, work);
            ops::start(js, done, job);
            ().into_js(js)
        }
    }
}

/// Like [`run`], for a call that leaves a file open. An asynchronous call waits until the budget allows another
/// open file. A call that has to wait returns its op id, so that the script can cancel it.
fn run_opening<'s, T>(
    js: &mut Js<'s, '_>,
    done: Done<'s>,
    work: impl FnOnce(Result<QuotaPermit>) -> Result<T> + Send + 'static,
) -> Result<Value<'s>>
where
    T: for<'any> IntoJs<'any> + Send + 'static,
{
    let Some(done) = done else {
        let quota_permit = budget::take(js, Counted::Files);
        return run(js, None, move || work(quota_permit));
    };
    let claim = match budget::claim(js, Counted::Files).granted_now() {
        Ok(quota_permit) => return run(js, Some(done), move || work(Ok(quota_permit))),
        Err(claim) => claim,
    };
    let limiter = budget::JobLimiter::of(js);
    let opening = async move {
        let quota_permit = claim.granted().await;
        budget::JobLimiter::run(limiter, Wait::File, move || work(quota_permit)).await
    };
    ops::start(js, done, opening).into_js(js)
}

/// What a call needs of its path: the access, and whether it follows a link at the end.
type PathAccess = (Access, FinalLink);

const READ: PathAccess = (Access::Read, FinalLink::Follow);
const WRITE: PathAccess = (Access::Write, FinalLink::Follow);
const READ_ENTRY: PathAccess = (Access::Read, FinalLink::Keep);
const WRITE_ENTRY: PathAccess = (Access::Write, FinalLink::Keep);
const NEW_LINK: PathAccess = (Access::Link, FinalLink::Keep);

/// Checks that the script has `access` to `path`, then calls `work` with the checked path.
fn at<T>(
    path: &ScriptPath,
    (access, last): PathAccess,
    work: impl FnOnce(&Path) -> io::Result<T>,
) -> io::Result<T> {
    work(&path.locate(access, last)?.path)
}

/// Runs one system call on a path.
fn run_at<'s, T>(
    js: &mut Js<'s, '_>,
    path: ScriptPath,
    need: PathAccess,
    syscall: &'static str,
    done: Done<'s>,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<Value<'s>>
where
    T: for<'any> IntoJs<'any> + Send + 'static,
{
    run(js, done, move || at(&path, need, work).map_err(|error| os_error(error, syscall, Some(path.name()))))
}

/// Runs one system call on the file that `fd` names now, whatever becomes of the number meanwhile.
fn run_on<'s, T>(
    js: &mut Js<'s, '_>,
    fd: i32,
    access: Access,
    syscall: &'static str,
    done: Done<'s>,
    work: impl FnOnce(&File) -> io::Result<T> + Send + 'static,
) -> Result<Value<'s>>
where
    T: for<'any> IntoJs<'any> + Send + 'static,
{
    let file = descriptors::get(js, fd, access);
    run(js, done, move || {
        file.and_then(|open| work(&open.file)).map_err(|error| os_error(error, syscall, None))
    })
}
