//! What a program is given when another program runs it in place of a process, as the test runner does.

use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub struct NestedSetup {
    /// The program's standard output and error. Reading either gives nothing, so the first is also its input.
    pub streams: Arc<[UnixStream; 2]>,
    /// Where the program starts, unless that is the process's current directory.
    pub cwd: Option<PathBuf>,
    /// Set when the program is stopped for trying to change the whole process: what it tried.
    pub needs_process: OnceLock<String>,
}

impl NestedSetup {
    /// What stands for the descriptor 0, 1 or 2.
    pub fn stream(&self, fd: i32) -> &UnixStream {
        &self.streams[usize::from(fd == 2)]
    }
}
