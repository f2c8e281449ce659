//! The kernel sandbox: Landlock and seccomp confine the whole process, in case a script gets past V8 or the
//! permission checks.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, mem};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, RulesetStatus, Scope,
    path_beneath_rules,
};
use serde::{Deserialize, Serialize};

use super::grants::{follow_all, real_path};
use super::{Permissions, syscalls};

/// The first Landlock ABI with signal scoping. Later ABIs would also cut off the sockets of name services.
const LANDLOCK: ABI = ABI::V6;

/// The system paths that the process reads for its own needs.
const SYSTEM: &[&str] = &[
    // The resolver, and the libraries that it loads.
    "/etc/gai.conf",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/ld.so.cache",
    "/etc/nsswitch.conf",
    "/etc/resolv.conf",
    "/lib",
    "/lib64",
    "/run/NetworkManager/resolv.conf",
    "/run/resolvconf",
    "/run/systemd/resolve",
    "/usr/lib",
    "/usr/lib64",
    // Certificate authorities, and not the private keys beside them.
    "/etc/ca-certificates",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/certs",
    "/usr/local/share/ca-certificates",
    "/usr/share/ca-certificates",
    "/var/lib/ca-certificates",
    // Time zones.
    "/etc/localtime",
    "/usr/share/zoneinfo",
    // The available memory, and the number of CPUs.
    "/proc/cpuinfo",
    "/proc/meminfo",
    "/proc/self",
    "/proc/stat",
    "/proc/sys/vm",
    "/sys/devices/system/cpu",
    "/sys/fs/cgroup",
    "/sys/kernel/mm/transparent_hugepage",
    "/dev/urandom",
];
const CERTIFICATE_VARIABLES: [&str; 3] = ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];

/// The directory trees that a sandboxed process can still reach, in addition to the [`SYSTEM`] paths.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sandbox {
    /// The trees that the process may read.
    pub read: Vec<PathBuf>,
    /// The trees that the process may read and write.
    pub write: Vec<PathBuf>,
    /// The folders that the process reads and writes for its own needs. Replacing one does not make the sandbox
    /// [outdated](SandboxStatus::is_outdated).
    pub own: Vec<PathBuf>,
}

/// How much of a [`Sandbox`] this kernel enforces. It displays as one line for the log.
#[derive(Debug)]
pub struct SandboxStatus {
    landlock: Result<RulesetStatus, RulesetError>,
    seccomp: Result<(), seccompiler::Error>,
    /// The path of each Landlock rule, with the device and inode that the path named when the rule was made.
    rules: Vec<(PathBuf, Option<(u64, u64)>)>,
}

impl Sandbox {
    /// Whether a program in this sandbox can use every path that `permissions` grants.
    pub fn covers(&self, permissions: &Permissions) -> bool {
        follow_all(permissions).iter().all(|grant| self.contains(&grant.real, grant.is_writable))
    }

    /// Widens the sandbox until it [covers](Self::covers) `permissions`. Unlike adding the granted paths as they are
    /// written, this follows no link that the program could have made.
    pub fn allow(&mut self, permissions: &Permissions) {
        for grant in follow_all(permissions) {
            if !self.contains(&grant.real, grant.is_writable) {
                let trees = if grant.is_writable { &mut self.write } else { &mut self.read };
                trees.push(grant.real);
            }
        }
    }

    /// Permanently confines the calling thread and the threads that it starts. Call this before any other thread
    /// exists, and before V8 starts. A protection that the kernel lacks is skipped.
    pub fn apply(&self) -> SandboxStatus {
        let named = CERTIFICATE_VARIABLES.iter().filter_map(env::var_os);
        let named = named.flat_map(|list| env::split_paths(&list).collect::<Vec<_>>());
        let system = SYSTEM.iter().map(PathBuf::from).chain(named);
        let read: Vec<_> = system.chain(self.read.iter().map(|path| folder_of(path))).collect();
        let write: Vec<_> =
            self.write.iter().map(|path| folder_of(path)).chain(["/dev/null".into()]).collect();

        // A Landlock rule is tied to an inode, and /proc makes a new inode for a file that nobody has open. Leaking a
        // descriptor keeps the inode.
        for path in read.iter().filter(|path| path.starts_with("/proc")) {
            mem::forget(File::open(path));
        }
        let rules = outermost(&read, &write).map(|path| (path.clone(), identity(path))).collect();
        SandboxStatus {
            landlock: restrict(&read, &[write, self.own.clone()].concat()),
            seccomp: syscalls::restrict(),
            rules,
        }
    }

    /// Whether `real` is inside one of the trees. Trees that `allow` added are free of links, so the first comparison
    /// finds them without a system call.
    fn contains(&self, real: &Path, to_write: bool) -> bool {
        let trees = || self.write.iter().chain(if to_write { &[][..] } else { &self.read });
        trees().any(|tree| real.starts_with(tree)) || trees().any(|tree| real.starts_with(real_path(tree)))
    }
}

impl SandboxStatus {
    /// Whether one of the sandbox's paths has been created or replaced since the sandbox was applied, as by `npm ci`
    /// or a new `resolv.conf`. Only a new process can reach the new file.
    pub fn is_outdated(&self) -> bool {
        matches!(self.landlock, Ok(RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced))
            && self.rules.iter().any(|(path, then)| identity(path).is_some_and(|now| Some(now) != *then))
    }
}

impl Display for SandboxStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.landlock {
            Ok(RulesetStatus::FullyEnforced) => write!(f, "Landlock is in force"),
            Ok(RulesetStatus::PartiallyEnforced) => {
                write!(f, "Landlock is partly in force (all of it needs Linux 6.12)")
            }
            Ok(RulesetStatus::NotEnforced) => write!(f, "Landlock is off (the kernel lacks it)"),
            Err(error) => write!(f, "Landlock is off ({error})"),
        }?;
        match &self.seccomp {
            Ok(()) => write!(f, ", seccomp is in force"),
            Err(error) => write!(f, ", seccomp is off ({error})"),
        }
    }
}

fn restrict(read: &[PathBuf], write: &[PathBuf]) -> Result<RulesetStatus, RulesetError> {
    use AccessFs::{Execute, IoctlDev, MakeBlock, MakeChar, MakeFifo, ReadDir, ReadFile};
    let all = AccessFs::from_all(LANDLOCK);
    let ruleset = Ruleset::default().handle_access(all)?.scope(Scope::Signal)?.create()?;
    let ruleset = ruleset.add_rules(path_beneath_rules(read, ReadFile | ReadDir))?;
    let ruleset = ruleset.add_rules(path_beneath_rules(
        write,
        all & !(Execute | IoctlDev | MakeBlock | MakeChar | MakeFifo),
    ))?;
    Ok(ruleset.restrict_self()?.ruleset)
}

/// The version of the kernel's Landlock ABI, or `None` if the kernel lacks Landlock.
pub(super) fn landlock_version() -> Option<i64> {
    const ASK_FOR_VERSION: usize = 1;
    // SAFETY: the kernel must not be given a bad pointer. With the version flag it requires a null pointer and a size
    // of zero, and it reads no memory and creates no descriptor.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_FOR_VERSION) };
    (version > 0).then_some(version)
}

/// The folder on which the Landlock rule for `path` goes. That is the parent folder if `path` is a file, which may be
/// replaced, or is missing and may be created later.
pub(super) fn folder_of(path: &Path) -> PathBuf {
    let real = real_path(path);
    real.parent().filter(|parent| !real.is_dir() && parent.parent().is_some()).unwrap_or(&real).to_owned()
}

/// The paths that lie inside no other tree with the same rights. Only these can make the sandbox outdated, because an
/// inner path stays reachable when it is replaced. A program can replace only inner paths.
fn outermost<'a>(read: &'a [PathBuf], write: &'a [PathBuf]) -> impl Iterator<Item = &'a PathBuf> {
    let outside = |paths: &'a [PathBuf], trees: HashSet<&'a Path>| {
        paths.iter().filter(move |path| !path.ancestors().skip(1).any(|tree| trees.contains(tree)))
    };
    let readable = read.iter().chain(write);
    let writable = write.iter();
    outside(read, readable.map(PathBuf::as_path).collect())
        .chain(outside(write, writable.map(PathBuf::as_path).collect()))
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}
