//! Changing a file's mode, owner, times and size.

use std::fs::{self, Permissions};
use std::os::unix::fs::{self as unix, PermissionsExt};
use std::path::PathBuf;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use super::{Done, run_at, run_on};
use crate::engine::native::{Js, Result, Value};

pub fn chmod<'s>(js: &mut Js<'s, '_>, path: PathBuf, mode: u32, done: Done<'s>) -> Result<Value<'s>> {
    run_at(js, path, "chmod", done, move |path| fs::set_permissions(path, Permissions::from_mode(mode)))
}

pub fn fchmod<'s>(js: &mut Js<'s, '_>, fd: i32, mode: u32, done: Done<'s>) -> Result<Value<'s>> {
    run_on(js, fd, "fchmod", done, move |file| file.set_permissions(Permissions::from_mode(mode)))
}

/// The largest id leaves the owner or the group as it is.
pub fn chown<'s>(
    js: &mut Js<'s, '_>,
    path: PathBuf,
    follow: bool,
    uid: u32,
    gid: u32,
    done: Done<'s>,
) -> Result<Value<'s>> {
    if follow {
        run_at(js, path, "chown", done, move |path| unix::chown(path, Some(uid), Some(gid)))
    } else {
        run_at(js, path, "lchown", done, move |path| unix::lchown(path, Some(uid), Some(gid)))
    }
}

pub fn fchown<'s>(js: &mut Js<'s, '_>, fd: i32, uid: u32, gid: u32, done: Done<'s>) -> Result<Value<'s>> {
    run_on(js, fd, "fchown", done, move |file| unix::fchown(file, Some(uid), Some(gid)))
}

pub fn utimes<'s>(
    js: &mut Js<'s, '_>,
    path: PathBuf,
    follow: bool,
    accessed: f64,
    modified: f64,
    done: Done<'s>,
) -> Result<Value<'s>> {
    let (syscall, flags) =
        if follow { ("utime", AtFlags::empty()) } else { ("lutime", AtFlags::SYMLINK_NOFOLLOW) };
    run_at(js, path, syscall, done, move |path| {
        Ok(rustix::fs::utimensat(CWD, path, &timestamps(accessed, modified), flags)?)
    })
}

pub fn futimes<'s>(
    js: &mut Js<'s, '_>,
    fd: i32,
    accessed: f64,
    modified: f64,
    done: Done<'s>,
) -> Result<Value<'s>> {
    run_on(js, fd, "futime", done, move |file| {
        Ok(rustix::fs::futimens(file, &timestamps(accessed, modified))?)
    })
}

pub fn ftruncate<'s>(js: &mut Js<'s, '_>, fd: i32, length: u64, done: Done<'s>) -> Result<Value<'s>> {
    run_on(js, fd, "ftruncate", done, move |file| file.set_len(length))
}

/// From seconds since 1970. A double of that size is good to the microsecond, and no further.
fn timestamps(accessed: f64, modified: f64) -> Timestamps {
    let [last_access, last_modification] = [accessed, modified].map(|seconds| {
        let micros = (seconds * 1e6).round() as i64;
        Timespec { tv_sec: micros.div_euclid(1_000_000), tv_nsec: micros.rem_euclid(1_000_000) * 1000 }
    });
    Timestamps { last_access, last_modification }
}
