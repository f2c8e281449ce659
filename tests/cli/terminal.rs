//! isoproc on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::{Child, Command};
use std::ptr::{null, null_mut};

use crate::common::{finish, isoproc};

struct Terminal {
    /// Our side, where the keys go in and the screen's text comes out.
    user: File,
    program: File,
}

impl Terminal {
    fn new() -> Self {
        let (mut user, mut program) = (0, 0);
        let size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the pointers are valid or optional, and the new descriptors are ours alone.
        unsafe {
            assert_eq!(libc::openpty(&mut user, &mut program, null_mut(), null(), &size), 0);
            Self { user: File::from_raw_fd(user), program: File::from_raw_fd(program) }
        }
    }

    fn start(&self, command: &mut Command) -> Child {
        let side = || self.program.try_clone().unwrap();
        command.env("NO_COLOR", "1").env("TERM", "xterm").stdin(side()).stdout(side()).spawn().unwrap()
    }

    /// Types the keys, and waits until the text has been shown.
    fn exchange(&mut self, keys: &str, text: &str) {
        self.user.write_all(keys.as_bytes()).unwrap();
        let mut shown = Vec::new();
        while !shown.ends_with(text.as_bytes()) {
            // SAFETY: this is an array of one valid entry.
            let ready = unsafe {
                libc::poll(
                    &mut libc::pollfd { fd: self.user.as_raw_fd(), events: libc::POLLIN, revents: 0 },
                    1,
                    20_000,
                )
            };
            assert_eq!(ready, 1, "{text:?} is not in {:?}", String::from_utf8_lossy(&shown));
            let mut byte = [0];
            self.user.read_exact(&mut byte).unwrap();
            shown.extend(byte);
        }
    }

    fn is_raw(&self) -> bool {
        // SAFETY: an all-zero `termios` is valid, and is a valid place for the answer.
        unsafe {
            let mut mode = std::mem::zeroed();
            assert_eq!(libc::tcgetattr(self.program.as_raw_fd(), &mut mode), 0);
            mode.c_lflag & libc::ICANON == 0
        }
    }
}

#[test]
fn the_terminal_is_restored_however_the_program_ends() {
    let kill = |signal| format!("process.kill(process.pid, '{signal}')");
    for ending in [
        "process.stdin.pause()".into(),
        "process.exit()".into(),
        "throw 1".into(),
        kill("SIGTERM"),
        kill("SIGQUIT"),
    ] {
        let mut terminal = Terminal::new();
        let code = format!(
            "process.stdin.setRawMode(true).once('data', () => {{ {ending} }}); console.log('size', process.stdout.columns)"
        );
        let child = terminal.start(isoproc().args(["-e", &code]));
        terminal.exchange("", "size 80");
        assert!(terminal.is_raw());
        terminal.exchange("x", "");
        let outcome = finish(child);
        assert!(!terminal.is_raw() && !outcome.stderr.contains("watchdog"), "{ending}: {outcome:?}");
    }
}

#[test]
fn the_repl_remembers_earlier_sessions() {
    let folder = tempfile::tempdir().unwrap();
    for keys in ["await Math.ab\t(-6) * 7\r", "\x1b[A\r"] {
        let mut terminal = Terminal::new();
        let child = terminal.start(isoproc().env("ISOPROC_REPL_HISTORY", folder.path().join("history")));
        terminal.exchange("", "> ");
        for part in keys.split_inclusive('\t') {
            terminal.exchange(part, if part.ends_with('\t') { "s" } else { "\n42" });
        }
        terminal.exchange("", "> ");
        terminal.exchange("\x04", "");
        assert_eq!(finish(child).code, Some(0));
    }
}
