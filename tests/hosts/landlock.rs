//! The first version of Landlock. A newer kernel behaves as that did towards a program that it tells so.

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::mpsc;
use std::{mem, thread};

use libc::*;

use crate::harness::{Server, handler};
use crate::{common, has_landlock, on_own_thread};

const MOVES: &str = "
    const fs = await import('node:fs');
    const code = (call) => { try { call(); } catch (error) { return error.code; } };
    process.chdir(env.DATA);
    fs.mkdirSync('a/inner', { recursive: true });
    fs.mkdirSync('b/full/x', { recursive: true });
    fs.writeFileSync('a/file', 'text');
    const { ino } = fs.statSync('a/file');
    fs.renameSync('a/file', 'b/file');
    await fs.promises.link('b/file', 'a/inner/link');
    const refusals = [() => fs.renameSync('a/inner', 'b/full'), () => fs.renameSync('b/file', '../file')].map(code);
    await fs.promises.rename('a/inner', 'b/inner');
    const link = fs.statSync('b/inner/link');
    return Response.json([link.ino === ino, link.nlink, fs.readdirSync('a'), ...refusals]);";

#[test]
fn files_move_between_the_folders_of_a_grant() {
    if !has_landlock() {
        return eprintln!("not tested: the kernel lacks Landlock");
    }
    let data = common::write_files(&[]);
    let settings = format!("permissions.write = [{0:?}]\nenv.DATA = {0:?}", data.path());
    on_own_thread(|| {
        report_first_version();
        let server = Server::start(&[("a.toml", &settings), ("a/index.mjs", &handler(MOVES))]);
        assert_eq!(server.get("a", "/").body, r#"[true,2,[],"ENOTEMPTY","ERR_ACCESS_DENIED"]"#);
        server.await_log("Landlock is partly in force");
    });
}

/// From now on, this thread and its children get 1 when they ask for Landlock's version.
fn report_first_version() {
    let (sender, receiver) = mpsc::channel();
    // Started before the filter, which would otherwise hold this thread too.
    thread::spawn(move || answer_with_one(receiver.recv().unwrap()));
    let step =
        |code: u32, skip_unless_equal, k| sock_filter { code: code as u16, jt: 0, jf: skip_unless_equal, k };
    let flags_offset = mem::offset_of!(seccomp_data, args) + 2 * size_of::<u64>();
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, mem::offset_of!(seccomp_data, nr) as u32),
        step(BPF_JMP | BPF_JEQ | BPF_K, 3, SYS_landlock_create_ruleset as u32),
        step(BPF_LD | BPF_W | BPF_ABS, 0, flags_offset as u32),
        step(BPF_JMP | BPF_JEQ | BPF_K, 1, 1),
        step(BPF_RET | BPF_K, 0, SECCOMP_RET_USER_NOTIF),
        step(BPF_RET | BPF_K, 0, SECCOMP_RET_ALLOW),
    ];
    let program = sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: `program` and its steps outlive the call, which returns a new descriptor.
    let listener = unsafe {
        assert_eq!(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        let listener =
            syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
        assert!(listener >= 0, "{}", std::io::Error::last_os_error());
        OwnedFd::from_raw_fd(listener as i32)
    };
    sender.send(listener).unwrap();
}

/// Until all whom the filter holds have ended.
fn answer_with_one(listener: OwnedFd) {
    let mut waiting = pollfd { fd: listener.as_raw_fd(), events: POLLIN, revents: 0 };
    // SAFETY: each call gets a structure of the type that it expects, for which zeros are valid.
    unsafe {
        while poll(&mut waiting, 1, -1) < 0 || waiting.revents & POLLHUP == 0 {
            let mut call: seccomp_notif = mem::zeroed();
            if ioctl(waiting.fd, SECCOMP_IOCTL_NOTIF_RECV, &mut call) == 0 {
                let answer = seccomp_notif_resp { id: call.id, val: 1, error: 0, flags: 0 };
                ioctl(waiting.fd, SECCOMP_IOCTL_NOTIF_SEND, &answer);
            }
        }
    }
}
