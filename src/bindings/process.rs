//! Facts about the process, and about this isolate's place in it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::os_error::os_error;
use super::program::Member;
use crate::engine::event_loop;
use crate::engine::native::{Binding, Js, Record, Result, natives};

pub const BINDING: Binding = Binding {
    name: "process",
    natives: natives! {
        "argv" => argv(),
        "execPath" => exec_path(),
        "identity" => identity(),
        "cwd" => cwd(),
        "chdir" => chdir(directory),
        "rss" => rss(),
        "heapUsage" => heap_usage(),
        "cpuUsage" => cpu_usage(),
        "timeOrigin" => time_origin(),
    },
};

fn argv(js: &mut Js) -> Result<Vec<String>> {
    Ok(Member::of(js).argv.clone())
}

fn exec_path(_: &mut Js) -> Result<PathBuf> {
    std::env::current_exe().map_err(|error| os_error(error, "uv_exepath", None))
}

fn identity<'s>(js: &mut Js<'s, '_>) -> Result<Record<'s>> {
    let arch = match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    Record::new(js)
        .with(js, "pid", std::process::id())?
        .with(js, "ppid", std::os::unix::process::parent_id())?
        .with(js, "arch", arch)?
        .with(js, "isoproc", env!("CARGO_PKG_VERSION"))?
        .with(js, "v8", v8::V8::get_version())
}

fn cwd(_: &mut Js) -> Result<PathBuf> {
    std::env::current_dir().map_err(|error| os_error(error, "uv_cwd", None))
}

fn chdir(_: &mut Js, directory: PathBuf) -> Result<()> {
    std::env::set_current_dir(&directory).map_err(|error| os_error(error, "chdir", Some(&directory)))
}

/// The resident size of the whole process.
fn rss(_: &mut Js) -> Result<u64> {
    let statm = std::fs::read_to_string("/proc/self/statm")
        .map_err(|error| os_error(error, "uv_resident_set_memory", None))?;
    let pages: u64 = statm.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0);
    // SAFETY: `sysconf` only reads.
    Ok(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64)
}

fn heap_usage(js: &mut Js) -> Result<(usize, usize, usize)> {
    let heap = js.get_heap_statistics();
    Ok((heap.total_heap_size(), heap.used_heap_size(), heap.external_memory()))
}

/// User and system time of the whole process, in microseconds.
fn cpu_usage(_: &mut Js) -> Result<(i64, i64)> {
    // SAFETY: an all-zero `rusage` is valid, and is a valid place for the answer.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let micros = |time: libc::timeval| time.tv_sec * 1_000_000 + time.tv_usec;
    Ok((micros(usage.ru_utime), micros(usage.ru_stime)))
}

/// The Unix time, in milliseconds, at which the loop's clock read zero.
fn time_origin(_: &mut Js) -> Result<f64> {
    static ORIGIN: std::sync::LazyLock<f64> = std::sync::LazyLock::new(|| {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or(Duration::ZERO).as_secs_f64() * 1000.0 - event_loop::now()
    });
    Ok(*ORIGIN)
}
