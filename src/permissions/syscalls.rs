//! The seccomp filters: the system calls that a sandboxed process gives up.
//!
//! The filters are a deny list. An allow list would break with each new libc, resolver module or V8.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, Error, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, apply_filter, sock_filter,
};

#[rustfmt::skip]
const REFUSED: &[c_long] = &[
    // Other programs and processes.
    SYS_execve, SYS_execveat, SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_process_madvise,
    SYS_kcmp, SYS_pidfd_getfd, SYS_shmget, SYS_shmat, SYS_shmctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl,
    SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl, SYS_mq_open, SYS_mq_unlink,
    // Mounts and namespaces.
    SYS_mount, SYS_umount2, SYS_mount_setattr, SYS_move_mount, SYS_open_tree, SYS_fsopen, SYS_fsconfig,
    SYS_fsmount, SYS_fspick, SYS_pivot_root, SYS_chroot, SYS_unshare, SYS_setns, SYS_open_by_handle_at,
    // Large parts of the kernel that we have no use for.
    SYS_bpf, SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register, SYS_keyctl, SYS_add_key,
    SYS_request_key, SYS_perf_event_open, SYS_userfaultfd, SYS_fanotify_init, SYS_personality,
    // The machine.
    SYS_init_module, SYS_finit_module, SYS_delete_module, SYS_kexec_load, SYS_kexec_file_load, SYS_reboot,
    SYS_swapon, SYS_swapoff, SYS_acct, SYS_quotactl, SYS_syslog, SYS_sethostname, SYS_setdomainname,
    SYS_settimeofday, SYS_clock_settime, SYS_clock_adjtime, SYS_adjtimex, SYS_vhangup,
    // Identity.
    SYS_setuid, SYS_setgid, SYS_setreuid, SYS_setregid, SYS_setresuid, SYS_setresgid, SYS_setfsuid, SYS_setfsgid,
    SYS_setgroups, SYS_capset,
];

#[cfg(target_arch = "x86_64")]
const REFUSED_ON_THIS_ARCH: &[c_long] = &[SYS_fork, SYS_vfork, SYS_iopl, SYS_ioperm, SYS_modify_ldt];
#[cfg(not(target_arch = "x86_64"))]
const REFUSED_ON_THIS_ARCH: &[c_long] = &[];

/// The obsolete way to ask for a packet socket.
const SOCK_PACKET: c_int = 10;
/// The bits of a socket's type that are not flags.
const SOCK_TYPE_MASK: u64 = 0xf;
/// Marks the calls of the x32 ABI, which reach the same code under other numbers.
const X32_BIT: u32 = 0x4000_0000;

pub fn restrict() -> Result<(), Error> {
    apply_filter(&eperm_filter()?)?;
    apply_filter(&enosys_filter())
}

/// The filter for the calls that fail with `EPERM`.
fn eperm_filter() -> Result<BpfProgram, BackendError> {
    let family_is_not = |family| (0, Ne, family);
    let type_is = |kind| (1, MaskedEq(SOCK_TYPE_MASK), kind);
    let sockets = [
        rule(&[AF_UNIX, AF_INET, AF_INET6, AF_NETLINK].map(family_is_not))?,
        rule(&[family_is_not(AF_NETLINK), type_is(SOCK_RAW)])?,
        rule(&[type_is(SOCK_PACKET)])?,
        // The resolver asks for the machine's addresses.
        rule(&[(0, Eq, AF_NETLINK), (2, Ne, NETLINK_ROUTE)])?,
    ];
    let namespaces = [CLONE_NEWNS, CLONE_NEWNET, CLONE_NEWUTS, CLONE_NEWIPC, CLONE_NEWCGROUP];
    let clones = namespaces.map(|flag| (flag, flag)).into_iter().chain([(CLONE_THREAD, 0)]);
    let clones =
        clones.map(|(flag, value)| rule(&[(0, MaskedEq(flag as u64), value)])).collect::<Result<_, _>>()?;
    // These ioctls can inject input into the terminal that started the server.
    let ioctls = vec![rule(&[(1, Eq, TIOCSTI as c_int)])?, rule(&[(1, Eq, TIOCLINUX as c_int)])?];

    let mut rules: BTreeMap<_, _> =
        REFUSED.iter().chain(REFUSED_ON_THIS_ARCH).map(|&call| (call, Vec::new())).collect();
    rules.extend([(SYS_socket, sockets.into()), (SYS_clone, clones), (SYS_ioctl, ioctls)]);
    let refuse = SeccompAction::Errno(EPERM as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?.try_into()
}

/// Matches a call whose arguments, given by index, meet all the conditions.
fn rule(conditions: &[(u8, SeccompCmpOp, c_int)]) -> Result<SeccompRule, BackendError> {
    let conditions = conditions.iter().map(|(index, comparison, value)| {
        SeccompCondition::new(*index, SeccompCmpArgLen::Dword, comparison.clone(), *value as u64)
    });
    SeccompRule::new(conditions.collect::<Result<_, _>>()?)
}

/// The filter that fails `clone3` and all x32 calls with `ENOSYS`. A filter cannot read the flags of `clone3`, and
/// `ENOSYS` makes libc fall back to `clone`. It is written by hand because seccompiler cannot express a range of call
/// numbers.
fn enosys_filter() -> [sock_filter; 5] {
    let instruction = |code: u32, jt, jf, k| sock_filter { code: code as u16, jt, jf, k };
    [
        instruction(BPF_LD | BPF_W | BPF_ABS, 0, 0, std::mem::offset_of!(seccomp_data, nr) as u32),
        instruction(BPF_JMP | BPF_JGE | BPF_K, 1, 0, X32_BIT),
        instruction(BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_clone3 as u32),
        instruction(BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | ENOSYS as u32),
        instruction(BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW),
    ]
}
