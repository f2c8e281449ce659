//! A program that is run to its end, and the options for running it.

use std::fs::File;
use std::path::{Component, Path, PathBuf};

use super::Limits;
use crate::loader::CodeCache;
use crate::permissions::Permissions;
use crate::program::{CommandLine, EntryPoint, Startup};

/// A program for [`Runtime::run`](super::Runtime::run). As under `isoproc run`, it has the process's standard
/// streams, and may do all that the process may until it is given limits and permissions.
#[must_use]
pub struct Script {
    pub(super) startup: Startup,
    pub(super) argv: Vec<String>,
    pub(super) load_report: Option<File>,
}

impl Script {
    /// A module. Like `node FILE`, this tries extensions and `index` files.
    pub fn file(path: impl AsRef<Path>) -> Self {
        let path = absolute(path.as_ref()).to_string_lossy().into_owned();
        Self::new(EntryPoint::File(path.clone())).args([path])
    }

    /// Code that is in no file. It imports from the current directory, and stack traces show its `name`.
    pub fn source(name: impl Into<String>, code: impl Into<String>) -> Self {
        Self::new(EntryPoint::Source { name: name.into(), code: code.into() })
    }

    /// The read-eval-print loop, on standard input and output.
    pub(crate) fn repl() -> Self {
        Self::new(EntryPoint::Repl)
    }

    /// The `main` of the builtin module with this id.
    pub(crate) fn builtin(id: &'static str) -> Self {
        Self::new(EntryPoint::Builtin(id))
    }

    fn new(entry: EntryPoint) -> Self {
        Self { startup: Startup { entry, ..Startup::default() }, argv: Vec::new(), load_report: None }
    }

    /// Adds to `process.argv`.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.argv.extend(args.into_iter().map(Into::into));
        self
    }

    /// Has every isolate `require` this module first.
    pub(crate) fn require(mut self, request: impl Into<String>) -> Self {
        self.startup.requires.push(request.into());
        self
    }

    /// Has every isolate import this module, after those that it requires.
    pub(crate) fn import(mut self, specifier: impl Into<String>) -> Self {
        self.startup.imports.push(specifier.into());
        self
    }

    /// Adds the variables of a `.env` file. The environment wins over files, and a later file over an earlier.
    pub(crate) fn env_file(mut self, path: impl Into<String>) -> Self {
        self.startup.env_files.push(path.into());
        self
    }

    pub(crate) fn command_line(mut self, command_line: CommandLine) -> Self {
        self.startup.command_line = command_line;
        self
    }

    /// Writes the path of each module that the program loads to this file, followed by a zero byte.
    pub(crate) fn report_loads(mut self, report: Option<File>) -> Self {
        self.load_report = report;
        self
    }

    /// Says whether [`source`](Self::source) is an ES module. Otherwise its syntax decides.
    pub(crate) fn module(mut self, is_module: bool) -> Self {
        self.startup.is_module = Some(is_module);
        self
    }

    /// Prints the value of [`source`](Self::source).
    pub(crate) fn print(mut self, print: bool) -> Self {
        self.startup.print = print;
        self
    }

    /// Limits the program and all that it starts. Code that ignores interrupts can be stopped only after
    /// [`Runtime::catch_traps`](super::Runtime::catch_traps).
    pub fn limits(mut self, limits: Limits) -> Self {
        let (quotas, lifetime) = limits.split();
        self.startup.quotas = Some(quotas);
        self.startup.lifetime = lifetime;
        self
    }

    /// Keeps the program's compiled code here, for its next run.
    pub(crate) fn code_cache(mut self, cache: Option<CodeCache>) -> Self {
        self.startup.code_cache = cache;
        self
    }

    /// Checks the syntax and runs nothing.
    pub(crate) fn check_only(mut self, check_only: bool) -> Self {
        self.startup.check_only = check_only;
        self
    }

    /// Restricts the program to these. It then starts with no environment variables.
    pub fn permissions(mut self, permissions: Permissions) -> Self {
        self.startup.permissions = Some(permissions.into());
        self
    }
}

/// Node's `path.resolve`, which does not look at the file system.
fn absolute(path: &Path) -> PathBuf {
    let mut resolved = std::env::current_dir().unwrap_or_default();
    for component in path.components().filter(|component| *component != Component::CurDir) {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
        }
    }
    resolved
}
