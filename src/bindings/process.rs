//! Facts about the process, and about this isolate's place in it.
//!
//! A restricted program gets facts about itself in place of facts about the whole process.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::os_error::{os_error, os_error_between};
use super::permits::permit;
use crate::engine::native::{Binding, Js, ObjectBuilder, Result, natives};
use crate::engine::{event_loop, ops};
use crate::permissions::OwnCwd;
use crate::program::{EntryPoint, IsolateInfo};
use crate::sched;

pub const BINDING: Binding = Binding {
    name: "process",
    natives: natives! {
        "startup" => startup(),
        "argv" => argv(),
        "execPath" => exec_path(),
        "identity" => identity(),
        "cwd" => cwd(),
        "chdir" => chdir(directory),
        "rss" => rss(),
        "heapUsage" => heap_usage(),
        "resourceUsage" => resource_usage(),
        "ids" => ids(),
        "umask" => umask(mask),
        "abort" => abort(),
        "timeOrigin" => time_origin(),
        "parentId" => parent_id(),
        "ownCpuTime" => own_cpu_time(),
        "systemMemory" => system_memory(),
        "referencedOps" => referenced_ops(),
    },
};

fn startup<'s>(js: &mut Js<'s, '_>) -> Result<ObjectBuilder<'s>> {
    let info = IsolateInfo::of(js);
    let startup = &info.program.startup;
    let (kind, entry, name) = match &startup.entry {
        EntryPoint::File(path) => ("file", path.as_str(), path.as_str()),
        EntryPoint::Source { name, code } => ("source", code.as_str(), name.as_str()),
        EntryPoint::Builtin(id) => ("builtin", *id, ""),
        EntryPoint::Repl => ("repl", "", ""),
    };
    ObjectBuilder::new(js)
        .with(js, "threadId", info.thread_id)?
        .with(js, "kind", kind)?
        .with(js, "entry", entry)?
        .with(js, "name", name)?
        .with(js, "requires", startup.requires.clone())?
        .with(js, "imports", startup.imports.clone())?
        .with(js, "envFiles", startup.env_files.clone())?
        .with(js, "execArgv", startup.command_line.exec_argv.clone())?
        .with(js, "flags", startup.command_line.flags.clone())?
        .with(js, "allowedNames", startup.command_line.allowed_names.as_str())?
        .with(js, "isNested", startup.nested.is_some())?
        .with(js, "isModule", startup.is_module)?
        .with(js, "print", startup.print)?
        .with(js, "isEmbedded", info.program.state.find::<std::sync::Arc<super::host::Host>>().is_some())?
        .with(
            js,
            "mayListen",
            startup.permissions.as_ref().is_some_and(|granted| !granted.listen.is_empty()),
        )?
        .with(js, "app", startup.app.as_ref().and_then(|app| app.description.as_deref()))?
        .with(js, "checkOnly", startup.check_only || startup.app.as_ref().is_some_and(|app| app.is_check))
}

fn argv(js: &mut Js) -> Result<Vec<String>> {
    Ok(IsolateInfo::of(js).argv.clone())
}

fn exec_path(js: &mut Js) -> Result<PathBuf> {
    if permit(js).is_restricted() {
        return Ok("/isoproc".into());
    }
    std::env::current_exe().map_err(|error| os_error(error, "uv_exepath", None))
}

fn identity<'s>(js: &mut Js<'s, '_>) -> Result<ObjectBuilder<'s>> {
    let arch = match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    let argv0 = std::env::args_os().next().filter(|_| !permit(js).is_restricted());
    let argv0 = argv0.map_or("isoproc".into(), PathBuf::from);
    ObjectBuilder::new(js)
        .with(js, "pid", std::process::id())?
        .with(js, "argv0", argv0)?
        .with(js, "arch", arch)?
        .with(js, "isoproc", env!("CARGO_PKG_VERSION"))?
        .with(js, "sqlite", rusqlite::version())?
        .with(js, "v8", v8::V8::get_version())
}

fn parent_id(_: &mut Js) -> Result<u32> {
    Ok(std::os::unix::process::parent_id())
}

/// The microseconds that the scheduler has charged to this isolate.
fn own_cpu_time(_: &mut Js) -> Result<u64> {
    Ok(sched::cpu_clock().as_micros() as u64)
}

/// The bytes that the process may still take, and the most that the machine and its cgroups allow.
fn system_memory(js: &mut Js) -> Result<Option<(u64, u64)>> {
    let read = || (sched::free_memory().unwrap_or(0), sched::total_memory());
    Ok((!permit(js).is_restricted()).then(|| sched::blocking(sched::Wait::File, read)))
}

fn referenced_ops(js: &mut Js) -> Result<usize> {
    Ok(ops::referenced_count(js))
}

fn cwd(js: &mut Js) -> Result<PathBuf> {
    if let Some(files) = permit(js).files() {
        return Ok(files.cwd());
    }
    let cwd = permit(js).own_cwd().map_or_else(std::env::current_dir, OwnCwd::get);
    cwd.map_err(|error| os_error(error, "uv_cwd", None))
}

fn chdir(js: &mut Js, directory: PathBuf) -> Result<()> {
    let permit = permit(js);
    let outcome = match (permit.files(), permit.own_cwd()) {
        (Some(files), _) => sched::blocking(sched::Wait::File, || files.change_cwd(&directory)),
        (None, Some(own)) => sched::blocking(sched::Wait::File, || own.change(&directory)),
        (None, None) => std::env::set_current_dir(&directory),
    };
    outcome.map_err(|error| os_error_between(error, "chdir", cwd(js).ok().as_deref(), Some(&directory)))
}

/// The resident size of the whole process.
fn rss(js: &mut Js) -> Result<u64> {
    if permit(js).is_restricted() {
        return Ok(own_memory(js) as u64);
    }
    let statm = std::fs::read_to_string("/proc/self/statm")
        .map_err(|error| os_error(error, "uv_resident_set_memory", None))?;
    let pages: u64 = statm.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0);
    // SAFETY: `sysconf` takes no pointers, and has no preconditions.
    Ok(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64)
}

/// The memory that the isolate uses, or that the whole program uses if the program has a budget.
pub(super) fn own_memory(js: &mut Js) -> usize {
    let heap = js.get_heap_statistics();
    let counted = IsolateInfo::of(js).program.budget.as_ref().map_or(0, |budget| budget.memory());
    counted.max(heap.total_heap_size() + heap.external_memory())
}

fn heap_usage(js: &mut Js) -> Result<(usize, usize, usize)> {
    let heap = js.get_heap_statistics();
    Ok((heap.total_heap_size(), heap.used_heap_size(), heap.external_memory()))
}

/// `getrusage` of the whole process, in the order of its fields. Times are in microseconds.
fn resource_usage(js: &mut Js) -> Result<Vec<i64>> {
    if permit(js).is_restricted() {
        let own = [sched::cpu_clock().as_micros() as i64, 0, own_memory(js) as i64 >> 10];
        return Ok([&own[..], &[0; 13]].concat());
    }
    // SAFETY: an all-zero `rusage` is valid, and is a valid place for the answer.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let micros = |time: libc::timeval| time.tv_sec * 1_000_000 + time.tv_usec;
    let libc::rusage { ru_maxrss, ru_ixrss, ru_idrss, ru_isrss, ru_minflt, ru_majflt, ru_nswap, .. } = usage;
    let libc::rusage {
        ru_inblock, ru_oublock, ru_msgsnd, ru_msgrcv, ru_nsignals, ru_nvcsw, ru_nivcsw, ..
    } = usage;
    let memory = [ru_maxrss, ru_ixrss, ru_idrss, ru_isrss, ru_minflt, ru_majflt, ru_nswap];
    let events = [ru_inblock, ru_oublock, ru_msgsnd, ru_msgrcv, ru_nsignals, ru_nvcsw, ru_nivcsw];
    Ok([&[usage.ru_utime, usage.ru_stime].map(micros)[..], &memory, &events].concat())
}

/// The real and effective user, and the real and effective group.
fn ids(_: &mut Js) -> Result<(u32, u32, u32, u32)> {
    // SAFETY: these four calls take no arguments, and cannot fail.
    Ok(unsafe { (libc::getuid(), libc::geteuid(), libc::getgid(), libc::getegid()) })
}

/// Returns the previous mask.
fn umask(js: &mut Js, mask: Option<u32>) -> Result<u32> {
    if let Some(mask) = mask {
        permit(js).check_process("process.umask")?;
        if super::nested::is_nested(js) && umask(js, None)? != mask {
            super::nested::check_own_process(js, "process.umask")?;
        }
        // SAFETY: `umask` takes no pointers, and accepts any number.
        return Ok(unsafe { libc::umask(mask) });
    }
    // Read the mask from `/proc`, because `umask` can only read the mask by changing it, which would affect other
    // isolates.
    let status =
        std::fs::read_to_string("/proc/self/status").map_err(|error| os_error(error, "umask", None))?;
    let mask =
        status.lines().find_map(|line| u32::from_str_radix(line.strip_prefix("Umask:")?.trim(), 8).ok());
    mask.ok_or_else(|| os_error(std::io::Error::from_raw_os_error(libc::ENOSYS), "umask", None))
}

fn abort(js: &mut Js) -> Result<()> {
    permit(js).check_process("process.abort")?;
    if super::nested::is_nested(js) {
        IsolateInfo::of(js).program.stop(crate::engine::Exit::Code(super::nested::ABORTED));
        return Ok(());
    }
    IsolateInfo::of(js).program.output.close();
    super::restore_terminal();
    crate::sched::finish_observing();
    std::process::abort()
}

/// The Unix time, in milliseconds, at which the loop's clock read zero.
fn time_origin(_: &mut Js) -> Result<f64> {
    static ORIGIN: std::sync::LazyLock<f64> = std::sync::LazyLock::new(|| {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or(Duration::ZERO).as_secs_f64() * 1000.0 - event_loop::now()
    });
    Ok(*ORIGIN)
}
