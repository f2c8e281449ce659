//! The process's user and groups. libc makes each change in every thread.

use std::ffi::{CStr, CString, c_char, c_int};
use std::io;

use super::os_error::os_error;
use super::permits::permit;
use crate::engine::native::{Binding, Js, Result, natives};
use crate::sched::{self, Wait};

pub const BINDING: Binding = Binding {
    name: "credentials",
    natives: natives! {
        "findUser" => find_user(name),
        "findGroup" => find_group(name),
        "userName" => user_name(uid),
        "groups" => groups(),
        "setId" => set_id(call, id),
        "setGroups" => set_groups(ids),
        "initGroups" => init_groups(user, extra_group),
    },
};

fn find_user(js: &mut Js, name: String) -> Result<Option<u32>> {
    let Ok(name) = CString::new(name) else { return Ok(None) };
    // SAFETY: `look_up` passes an entry, a buffer with its length, and a place for the result.
    let find =
        |entry, text, size, found| unsafe { libc::getpwnam_r(name.as_ptr(), entry, text, size, found) };
    look_up(js, find, |user: &libc::passwd| user.pw_uid)
}

fn find_group(js: &mut Js, name: String) -> Result<Option<u32>> {
    let Ok(name) = CString::new(name) else { return Ok(None) };
    // SAFETY: `look_up` passes an entry, a buffer with its length, and a place for the result.
    let find =
        |entry, text, size, found| unsafe { libc::getgrnam_r(name.as_ptr(), entry, text, size, found) };
    look_up(js, find, |group: &libc::group| group.gr_gid)
}

fn user_name(js: &mut Js, uid: u32) -> Result<Option<String>> {
    // SAFETY: `look_up` passes an entry, a buffer with its length, and a place for the result.
    let find = |entry, text, size, found| unsafe { libc::getpwuid_r(uid, entry, text, size, found) };
    // SAFETY: an entry that was found has a name, in a buffer that `look_up` still holds.
    look_up(js, find, |user: &libc::passwd| unsafe { CStr::from_ptr(user.pw_name) }.to_string_lossy().into())
}

/// Calls one of libc's functions that find a user or a group, which may go over the network.
fn look_up<Entry, T>(
    js: &Js,
    find: impl FnOnce(*mut Entry, *mut c_char, usize, *mut *mut Entry) -> c_int,
    read: impl FnOnce(&Entry) -> T,
) -> Result<Option<T>> {
    permit(js).check_process("the system's users and groups")?;
    let mut entry = std::mem::MaybeUninit::uninit();
    // A group's entry holds the names of all its members.
    let mut text = vec![0; 1 << 20];
    let mut found = std::ptr::null_mut();
    sched::blocking(Wait::File, || find(entry.as_mut_ptr(), text.as_mut_ptr(), text.len(), &mut found));
    // SAFETY: `found` is null, or points to `entry`, which the call has then filled in.
    Ok(unsafe { found.as_ref() }.map(read))
}

/// The supplementary groups.
fn groups(js: &mut Js) -> Result<Vec<u32>> {
    if permit(js).is_restricted() {
        return Ok(Vec::new());
    }
    let groups = rustix::process::getgroups().map_err(|error| os_error(error.into(), "getgroups", None))?;
    Ok(groups.into_iter().map(|group| group.as_raw()).collect())
}

fn set_id(js: &mut Js, call: String, id: u32) -> Result<()> {
    let (name, set): (_, unsafe extern "C" fn(u32) -> c_int) = match call.as_str() {
        "setuid" => ("setuid", libc::setuid),
        "seteuid" => ("seteuid", libc::seteuid),
        "setgid" => ("setgid", libc::setgid),
        _ => ("setegid", libc::setegid),
    };
    // SAFETY: each of these calls takes one number, and accepts any.
    change(js, name, || unsafe { set(id) })
}

fn set_groups(js: &mut Js, ids: Vec<u32>) -> Result<()> {
    // SAFETY: the count and the pointer are those of `ids`.
    change(js, "setgroups", || unsafe { libc::setgroups(ids.len(), ids.as_ptr()) })
}

fn init_groups(js: &mut Js, user: String, extra_group: u32) -> Result<()> {
    let user = CString::new(user).map_err(|error| os_error(error.into(), "initgroups", None))?;
    // SAFETY: the name is a C string.
    change(js, "initgroups", || unsafe { libc::initgroups(user.as_ptr(), extra_group) })
}

/// Makes a call that waits for every other thread to make it too.
fn change(js: &Js, name: &'static str, call: impl FnOnce() -> c_int) -> Result<()> {
    permit(js).check_process(&format!("process.{name}"))?;
    super::nested::check_own_process(js, &format!("process.{name}"))?;
    sched::blocking(Wait::Native, || if call() == 0 { Ok(()) } else { Err(io::Error::last_os_error()) })
        .map_err(|error| os_error(error, name, None))
}
