//! The second wall: the kernel confines the whole process, in case a script gets past V8 or our checks.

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

use super::grants::{follow, follow_all};
use super::{Permissions, syscalls};

/// The first with signal scoping. Later ones would also cut off the sockets of name services.
const LANDLOCK: ABI = ABI::V6;

/// What the process itself reads.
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
    // The room that is left, and the number of CPUs.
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

/// The trees that a process keeps, beside those that it needs itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wall {
    /// To read.
    pub read: Vec<PathBuf>,
    /// To read and write.
    pub write: Vec<PathBuf>,
}

/// What a [`Wall`] came to on this kernel. It displays as one line for the log.
#[derive(Debug)]
pub struct Raised {
    landlock: Result<RulesetStatus, RulesetError>,
    seccomp: Result<(), seccompiler::Error>,
    /// Each path of a rule, and the file that it named.
    rules: Vec<(PathBuf, Option<(u64, u64)>)>,
}

impl Wall {
    /// Whether a program behind this wall can use all that it is granted.
    pub fn covers(&self, permissions: &Permissions) -> bool {
        follow_all(permissions).iter().all(|grant| self.contains(&grant.real, grant.is_writable))
    }

    /// Widens the wall until it [covers](Self::covers) these. Unlike adding their paths as they stand, this
    /// follows no link that the program could have made.
    pub fn admit(&mut self, permissions: &Permissions) {
        for grant in follow_all(permissions) {
            if !self.contains(&grant.real, grant.is_writable) {
                if grant.is_writable { &mut self.write } else { &mut self.read }.push(grant.real);
            }
        }
    }

    /// Confines the calling thread, and those that it starts, for good. Call it before there are others,
    /// and before V8 starts. What the kernel lacks is left out.
    pub fn raise(&self) -> Raised {
        let named = CERTIFICATE_VARIABLES.iter().filter_map(env::var_os);
        let named = named.flat_map(|list| env::split_paths(&list).collect::<Vec<_>>());
        let system = SYSTEM.iter().map(PathBuf::from).chain(named);
        let read: Vec<_> = system.chain(self.read.iter().map(|path| folder_of(path))).collect();
        let write: Vec<_> =
            self.write.iter().map(|path| folder_of(path)).chain(["/dev/null".into()]).collect();

        // A rule belongs to an inode, and /proc makes a new one for a file that nobody has open.
        read.iter().filter(|path| path.starts_with("/proc")).for_each(|path| mem::forget(File::open(path)));
        let rules = outermost(&read, &write).map(|path| (path.clone(), identity(path))).collect();
        Raised { landlock: restrict(&read, &write), seccomp: syscalls::restrict(), rules }
    }

    /// What was admitted is real already, and needs no system call.
    fn contains(&self, real: &Path, to_write: bool) -> bool {
        let trees = || self.write.iter().chain(if to_write { &[][..] } else { &self.read });
        trees().any(|tree| real.starts_with(tree))
            || trees().any(|tree| real.starts_with(follow(tree, false).real))
    }
}

impl Raised {
    /// Whether a path in the wall has since been made or replaced, as by `npm ci` or a new `resolv.conf`.
    /// Only a new process can reach the new file.
    pub fn is_outdated(&self) -> bool {
        matches!(self.landlock, Ok(RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced))
            && self.rules.iter().any(|(path, then)| identity(path).is_some_and(|now| Some(now) != *then))
    }
}

impl Display for Raised {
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

/// The kernel's version of Landlock's interface. `None` if it has none.
pub(super) fn landlock_version() -> Option<i64> {
    const ASK_FOR_VERSION: usize = 1;
    // SAFETY: with this flag the call reads no memory and makes nothing.
    let version =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_FOR_VERSION) };
    (version > 0).then_some(version)
}

/// A file may be replaced, and what is missing may be made, so the rule for either is on the folder above.
pub(super) fn folder_of(path: &Path) -> PathBuf {
    let real = follow(path, false).real;
    real.parent().filter(|parent| !real.is_dir() && parent.parent().is_some()).unwrap_or(&real).to_owned()
}

/// A path inside a tree with the same rights stays within reach when it is replaced. That includes all
/// that a program can replace, so none can make the wall outdated.
fn outermost<'a>(read: &'a [PathBuf], write: &'a [PathBuf]) -> impl Iterator<Item = &'a PathBuf> {
    let outside = |paths: &'a [PathBuf], trees: HashSet<&'a Path>| {
        paths.iter().filter(move |path| !path.ancestors().skip(1).any(|tree| trees.contains(tree)))
    };
    let (readable, writable) = (read.iter().chain(write), write.iter());
    outside(read, readable.map(PathBuf::as_path).collect())
        .chain(outside(write, writable.map(PathBuf::as_path).collect()))
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|file| (file.dev(), file.ino()))
}
