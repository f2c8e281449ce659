//! Resolves granted paths to real ones. Each is resolved once, so a link that changes later does not move a running
//! program's trees.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use super::Permissions;

/// The kernel's limit on the links in one path.
pub const MAX_LINKS: usize = 40;

/// A granted tree or file.
pub struct Grant {
    /// The path as it was granted, made absolute.
    pub name: PathBuf,
    /// The path with all links resolved. The file need not exist.
    pub real: PathBuf,
    pub is_writable: bool,
    /// The links on the way from `name` to `real`, with their targets, and the folders that `..` left.
    pub detours: Vec<(PathBuf, Option<PathBuf>)>,
}

impl Grant {
    /// Whether `path`, which has no link but perhaps at its end, is this tree or is on the way to it.
    pub fn is_reached_by(&self, path: &Path) -> bool {
        self.real.starts_with(path) || self.detours.iter().any(|(detour, _)| detour.starts_with(path))
    }

    fn has_link_in(&self, tree: &Path) -> bool {
        self.detours.iter().any(|(place, target)| target.is_some() && place.starts_with(tree))
    }
}

/// Resolves all of a program's grants, with its home first. A grant is left out if it passes through a link in the
/// home or in a writable tree, because whoever fills those could point the link anywhere.
pub fn follow_all(permissions: &Permissions) -> Vec<Grant> {
    let home = follow(&permissions.home, false);
    let read = permissions.read.iter().map(|path| follow(&home.real.join(path), false));
    let write = permissions.write.iter().map(|path| follow(&home.real.join(path), true));
    let mut grants: Vec<_> = read.chain(write).collect();

    grants.retain(|grant| !grant.has_link_in(&home.real));
    let writable = grants.iter().filter(|grant| grant.is_writable);
    let writable: Vec<_> = writable.map(|grant| grant.real.clone()).collect();
    grants.retain(|grant| !writable.iter().any(|tree| grant.has_link_in(tree)));
    grants.insert(0, home);
    grants
}

impl Permissions {
    /// The granted paths that [`follow_all`] leaves out, because they pass through a link that the program controls.
    /// This may block.
    pub(crate) fn ignored_grants(&self) -> Vec<PathBuf> {
        let granted = std::cell::LazyCell::new(|| follow_all(self));
        let paths = self.read.iter().chain(&self.write).map(|path| self.home.join(path));
        paths.filter(|path| !granted.iter().any(|grant| grant.name == *path)).collect()
    }
}

/// Like `realpath`, except that missing components are kept as they are written.
pub fn real_path(path: &Path) -> PathBuf {
    follow(path, false).real
}

/// Resolves one granted path like [`real_path`].
pub fn follow(path: &Path, is_writable: bool) -> Grant {
    let name = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let mut cursor = PathCursor::new(&name);
    let mut detours = Vec::new();
    while let Some(step) = cursor.pending.pop() {
        if step == ".." {
            detours.push((cursor.real.clone(), None));
            cursor.real.pop();
            continue;
        }
        cursor.real.push(step);
        if let Some(target) = cursor.real.read_link().ok().filter(|_| cursor.links < MAX_LINKS) {
            detours.push((cursor.real.clone(), Some(target.clone())));
            cursor.take_link(&target);
        }
    }
    Grant { name, real: cursor.real, is_writable, detours }
}

/// The state of a walk through a path, one component at a time.
pub struct PathCursor {
    pub real: PathBuf,
    /// The names still to come, last first.
    pub pending: Vec<OsString>,
    pub links: usize,
}

impl PathCursor {
    pub fn new(absolute: &Path) -> Self {
        let mut cursor = Self { real: "/".into(), pending: Vec::new(), links: 0 };
        cursor.prepend(absolute);
        cursor
    }

    /// Continues the walk at `target`, after `self.real` has turned out to be a link to it.
    pub fn take_link(&mut self, target: &Path) {
        self.links += 1;
        self.real.pop();
        self.prepend(target);
    }

    /// Puts the components of `path` before the pending ones. A leading `/` restarts at the root when it is pushed
    /// onto `real`.
    fn prepend(&mut self, path: &Path) {
        let steps = path.components().rev().filter(|step| *step != Component::CurDir);
        self.pending.extend(steps.map(|step| step.as_os_str().to_owned()));
    }
}
