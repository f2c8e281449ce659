//! The natives behind `node:os`: facts about the machine and the user.

mod constants;
mod interfaces;
mod neutral;

use std::ffi::{CStr, c_char};
use std::{fs, io};

use constants::{errno_constants, signal_constants};
use interfaces::interfaces;

use super::os_error::os_error;
use super::permits::permit;
use super::process::own_memory;
use crate::engine::native::{Binding, Bytes, Js, Result, Throw, natives};
use crate::program::IsolateInfo;
use crate::sched::{self, Wait};

pub const BINDING: Binding = Binding {
    name: "os",
    natives: natives! {
        "errnoConstants" => errno_constants(),
        "signalConstants" => signal_constants(),
        "uname" => uname(),
        "report" => report(name),
        "cpuSpeed" => cpu_speed(index),
        "interfaces" => interfaces(),
        "user" => user(),
        "getPriority" => get_priority(pid),
        "setPriority" => set_priority(pid, priority),
    },
};

/// The kernel's name, the host's name, the release, the version and the machine.
fn uname(js: &mut Js) -> Result<Vec<String>> {
    if permit(js).is_restricted() {
        return Ok(neutral::uname());
    }
    // SAFETY: an all-zero `utsname` is a valid place for the answer, whose fields end in null bytes.
    unsafe {
        let mut names: libc::utsname = std::mem::zeroed();
        libc::uname(&mut names);
        let fields = [names.sysname, names.nodename, names.release, names.version, names.machine];
        Ok(fields.iter().map(|field| CStr::from_ptr(field.as_ptr()).to_string_lossy().into()).collect())
    }
}

/// The text of one of the kernel's reports on the machine.
fn report(js: &mut Js, name: String) -> Result<String> {
    if !["cpuinfo", "loadavg", "meminfo", "stat", "uptime"].contains(&name.as_str()) {
        return Err(Throw::type_error("ERR_INVALID_ARG_VALUE", format!("There is no report on {name}")));
    }
    if permit(js).is_restricted() {
        let quota = IsolateInfo::of(js).program.startup.quotas.map(|quotas| quotas.memory);
        return Ok(neutral::report(&name, quota, own_memory(js)));
    }
    let path = std::path::Path::new("/proc").join(name);
    sched::blocking(Wait::File, || fs::read_to_string(&path))
        .map_err(|error| os_error(error, "open", Some(&path)))
}

/// A CPU's top speed in MHz. Zero where the kernel does not govern the speed, as in a virtual machine.
fn cpu_speed(js: &mut Js, index: u32) -> Result<u32> {
    if permit(js).is_restricted() {
        return Ok(0);
    }
    let path = format!("/sys/devices/system/cpu/cpu{index}/cpufreq/scaling_max_freq");
    let text = sched::blocking(Wait::File, || fs::read_to_string(path)).unwrap_or_default();
    Ok(text.trim().parse().unwrap_or(0) / 1000)
}

/// The effective user's ids, and then the name, home and shell. The look-up may go over the network.
fn user(js: &mut Js) -> Result<(u32, u32, Vec<Option<Bytes>>)> {
    if let Some(files) = permit(js).files() {
        let uid = rustix::process::geteuid();
        let gid = rustix::process::getegid();
        return Ok((uid.as_raw(), gid.as_raw(), neutral::user(files.home())));
    }
    sched::blocking(Wait::File, || {
        let mut strings = vec![0 as c_char; 1 << 16];
        let mut found = std::ptr::null_mut();
        // SAFETY: an all-zero `passwd` is a valid place for the answer. Its strings are null or lie in
        // `strings`, whose length is given, and they are copied before that is dropped.
        unsafe {
            let mut entry: libc::passwd = std::mem::zeroed();
            let errno = libc::getpwuid_r(
                libc::geteuid(),
                &mut entry,
                strings.as_mut_ptr(),
                strings.len(),
                &mut found,
            );
            if found.is_null() {
                let errno = if errno == 0 { libc::ENOENT } else { errno };
                return Err(os_error(io::Error::from_raw_os_error(errno), "uv_os_get_passwd", None));
            }
            let copy =
                |text: *mut c_char| (!text.is_null()).then(|| Bytes(CStr::from_ptr(text).to_bytes().into()));
            Ok((entry.pw_uid, entry.pw_gid, [entry.pw_name, entry.pw_dir, entry.pw_shell].map(copy).into()))
        }
    })
}

fn get_priority(js: &mut Js, pid: i32) -> Result<i64> {
    permit(js).check_process("os.getPriority")?;
    let pid = if pid == 0 { std::process::id() as i32 } else { pid };
    // SAFETY: the call takes only numbers. Unlike libc's wrapper, it answers with 20 less the priority,
    // so that -1 can only be a failure.
    match unsafe { libc::syscall(libc::SYS_getpriority, libc::PRIO_PROCESS, pid) } {
        -1 => Err(os_error(io::Error::last_os_error(), "uv_os_getpriority", None)),
        inverted => Ok(20 - inverted),
    }
}

/// Sets a process's priority. For this process every thread is changed, because Linux keeps a priority for each
/// thread and a script may run on any thread.
fn set_priority(js: &mut Js, pid: i32, priority: i32) -> Result<()> {
    permit(js).check_process("os.setPriority")?;
    super::nested::check_own_process(js, "os.setPriority")?;
    let set = |thread: u32| {
        // SAFETY: `setpriority` takes no pointers, and accepts any numbers.
        let failed = unsafe { libc::setpriority(libc::PRIO_PROCESS, thread, priority) } != 0;
        if failed { Err(os_error(io::Error::last_os_error(), "uv_os_setpriority", None)) } else { Ok(()) }
    };
    let own = std::process::id();
    if pid != 0 && pid as u32 != own {
        return set(pid as u32);
    }
    set(own)?;
    let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    // A thread may have ended since it was listed.
    for thread in threads.filter_map(|thread| thread.file_name().to_str()?.parse().ok()) {
        _ = set(thread);
    }
    Ok(())
}
