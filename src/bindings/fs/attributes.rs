//! Changing a file's mode, owner, times and size.

use std::fs::{self, Permissions};
use std::os::unix::fs::{self as unix, PermissionsExt};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use super::{Done, WRITE, WRITE_ENTRY, run_at, run_on};
use crate::bindings::permits::{ScriptPath, permit};
use crate::engine::native::{Js, Result, Value};
use crate::permissions::Access;

pub fn chmod<'s>(js: &mut Js<'s, '_>, path: ScriptPath, mode: u32, done: Done<'s>) -> Result<Value<'s>> {
    let mode = path.permit.mode(mode);
    run_at(js, path, WRITE, "chmod", done, move |path| {
        fs::set_permissions(path, Permissions::from_mode(mode))
    })
}

pub fn fchmod<'s>(js: &mut Js<'s, '_>, fd: i32, mode: u32, done: Done<'s>) -> Result<Value<'s>> {
    let mode = permit(js).mode(mode);
    run_on(js, fd, Access::Write, "fchmod", done, move |file| {
        file.set_permissions(Permissions::from_mode(mode))
    })
}

/// Changes a file's owner and group. An id of `u32::MAX` leaves the owner or the group as it is.
pub fn chown<'s>(
    js: &mut Js<'s, '_>,
    path: ScriptPath,
    follow: bool,
    uid: u32,
    gid: u32,
    done: Done<'s>,
) -> Result<Value<'s>> {
    let (syscall, need) = if follow { ("chown", WRITE) } else { ("lchown", WRITE_ENTRY) };
    let permit = path.permit.clone();
    run_at(js, path, need, syscall, done, move |path| {
        permit.check_owner(uid, gid)?;
        if follow {
            unix::chown(path, Some(uid), Some(gid))
        } else {
            unix::lchown(path, Some(uid), Some(gid))
        }
    })
}

pub fn fchown<'s>(js: &mut Js<'s, '_>, fd: i32, uid: u32, gid: u32, done: Done<'s>) -> Result<Value<'s>> {
    let permit = permit(js);
    run_on(js, fd, Access::Write, "fchown", done, move |file| {
        permit.check_owner(uid, gid)?;
        unix::fchown(file, Some(uid), Some(gid))
    })
}

pub fn utimes<'s>(
    js: &mut Js<'s, '_>,
    path: ScriptPath,
    follow: bool,
    accessed: f64,
    modified: f64,
    done: Done<'s>,
) -> Result<Value<'s>> {
    let (syscall, need, flags) = if follow {
        ("utime", WRITE, AtFlags::empty())
    } else {
        ("lutime", WRITE_ENTRY, AtFlags::SYMLINK_NOFOLLOW)
    };
    run_at(js, path, need, syscall, done, move |path| {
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
    run_on(js, fd, Access::Write, "futime", done, move |file| {
        Ok(rustix::fs::futimens(file, &timestamps(accessed, modified))?)
    })
}

pub fn ftruncate<'s>(js: &mut Js<'s, '_>, fd: i32, length: u64, done: Done<'s>) -> Result<Value<'s>> {
    run_on(js, fd, Access::Write, "ftruncate", done, move |file| file.set_len(length))
}

/// Converts times in seconds since 1970, rounded to the microsecond, which is all the precision that a double of
/// that size has.
fn timestamps(accessed: f64, modified: f64) -> Timestamps {
    let [last_access, last_modification] = [accessed, modified].map(|seconds| {
        let micros = (seconds * 1e6).round() as i64;
        Timespec { tv_sec: micros.div_euclid(1_000_000), tv_nsec: micros.rem_euclid(1_000_000) * 1000 }
    });
    Timestamps { last_access, last_modification }
}
