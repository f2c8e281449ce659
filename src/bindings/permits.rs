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

/// A path that a script has given. The way from it to a file leads through the script's permissions.
#[derive(Clone)]
pub struct Target {
    name: PathBuf,
    pub permit: Permit,
}

impl Target {
    /// For messages. It has not been checked.
    pub fn name(&self) -> &Path {
        &self.name
    }

    pub fn locate(&self, access: Access, last: FinalLink) -> io::Result<CheckedPath> {
        self.permit.locate(&self.name, access, last)
    }

    /// Also tells whether the script may change the file.
    pub fn open(&self, flags: i32, mode: u32) -> io::Result<(std::fs::File, bool)> {
        self.permit.open(&self.name, flags, mode)
    }

    /// Another path, on behalf of the same script.
    pub fn renamed(&self, name: impl Into<PathBuf>) -> Self {
        Self { name: name.into(), permit: self.permit.clone() }
    }
}

impl<'s> FromJs<'s> for Target {
    const EXPECTED: &'static str = <PathBuf as FromJs>::EXPECTED;

    fn from_js(js: &mut Js<'s, '_>, value: Value<'s>) -> Option<Self> {
        let mut name = PathBuf::from_js(js, value)?.into_os_string().into_vec();
        // A call that waits its turn holds on to this, and what is left is still too long for any file.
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
