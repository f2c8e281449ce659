//! How natives ask for permission. `audit.rs` makes sure that a new one is not forgotten.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use crate::engine::native::{FromJs, Js, Throw, Value};
use crate::permissions::{Access, CheckedPath, Denied, FinalLink, Permit};
use crate::program::IsolateInfo;

pub fn permit(isolate: &v8::Isolate) -> Permit {
    IsolateInfo::of(isolate).program.permit.clone()
}

/// A path that a script has given, with the script's permissions. `locate` and `open` check the permissions before
/// they reach the file.
#[derive(Clone)]
pub struct ScriptPath {
    name: PathBuf,
    pub permit: Permit,
}

impl ScriptPath {
    /// The path as the script gave it, for error messages. The path has not been checked.
    pub fn name(&self) -> &Path {
        &self.name
    }

    pub fn locate(&self, access: Access, last: FinalLink) -> io::Result<CheckedPath> {
        self.permit.locate(&self.name, access, last)
    }

    /// Opens the file, and also returns whether the script may change the file.
    pub fn open(&self, flags: i32, mode: u32) -> io::Result<(std::fs::File, bool)> {
        self.permit.open(&self.name, flags, mode)
    }

    /// The names that a listing of this folder must leave out. This may block.
    pub fn hidden_names(&self) -> Vec<OsString> {
        self.permit.files().map(|files| files.hidden_names_in(&self.name)).unwrap_or_default()
    }

    /// Another path, on behalf of the same script.
    pub fn renamed(&self, name: impl Into<PathBuf>) -> Self {
        Self { name: name.into(), permit: self.permit.clone() }
    }
}

impl<'s> FromJs<'s> for ScriptPath {
    const EXPECTED: &'static str = <PathBuf as FromJs>::EXPECTED;

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let mut name = PathBuf::from_js(js, value)?.into_os_string().into_vec();
        // Truncate a very long path, because a queued call keeps the path in memory. The truncated path is still
        // too long to name any file.
        if name.len() > MAX_KEPT {
            name = name[..MAX_KEPT].to_vec();
        }
        Some(Self { name: OsString::from_vec(name).into(), permit: permit(js) })
    }
}

const MAX_KEPT: usize = 2 * libc::PATH_MAX as usize;

impl From<Denied> for Throw {
    fn from(denied: Denied) -> Self {
        Self::error("ERR_ACCESS_DENIED", denied.to_string())
            .with("permission", format!("{:?}", denied.permission))
            .with("resource", denied.resource)
    }
}
