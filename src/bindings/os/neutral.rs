//! The machine as a restricted program sees it. Libraries query the machine as they load, so the queries succeed,
//! but no answer reveals anything about the server or other programs.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::engine::event_loop;
use crate::engine::native::Bytes;
use crate::sched::Scheduler;

/// The total memory that is reported to a program without a budget.
const MEMORY: usize = 1 << 30;

pub fn uname() -> Vec<String> {
    ["Linux", "localhost", "0.0.0", "", std::env::consts::ARCH].map(String::from).into()
}

/// A stand-in for a file in `/proc`, which shows one idle CPU for each P, and the program's own memory.
pub fn report(name: &str, quota: Option<usize>, used: usize) -> String {
    let total = quota.unwrap_or(MEMORY);
    match name {
        "loadavg" => "0 0 0".into(),
        "meminfo" => {
            format!("MemTotal: {}\nMemAvailable: {}\n", total >> 10, total.saturating_sub(used) >> 10)
        }
        "stat" => (0..Scheduler::current().procs()).map(|cpu| format!("cpu{cpu} 0 0 0 0 0 0\n")).collect(),
        "uptime" => (event_loop::now() / 1000.0).to_string(),
        _ => String::new(),
    }
}

/// The name, home and shell.
pub fn user(home: &Path) -> Vec<Option<Bytes>> {
    vec![Some(Bytes(b"isoproc".into())), Some(Bytes(home.as_os_str().as_bytes().into())), None]
}
