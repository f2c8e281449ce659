//! The error for an operation that a program's permissions do not allow.

use std::io;
use std::path::Path;

use super::Access;

/// The reason given for an operation that no setting can allow.
pub const NEVER_GRANTED: &str = "no setting allows it";

/// Something that a program's permissions do not allow.
#[derive(Clone, Debug, thiserror::Error)]
#[error("Access to '{resource}' is denied: {}", self.reason())]
pub struct Denied {
    pub permission: Permission,
    pub resource: String,
    reason: Option<&'static str>,
}

/// The kind of access that was denied. The kinds that Node's permission model also has use Node's names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Permission {
    FileSystemRead,
    FileSystemWrite,
    /// To connect, to look up a name, or to listen.
    Net,
    /// To call another tenant.
    Call,
    /// To affect the whole process, or to learn about it. This permission cannot be granted.
    Process,
}

impl Denied {
    pub fn new(permission: Permission, resource: impl ToString) -> Self {
        Self { permission, resource: resource.to_string(), reason: None }
    }

    pub fn file(access: Access, path: &Path) -> Self {
        let permission =
            if access == Access::Read { Permission::FileSystemRead } else { Permission::FileSystemWrite };
        Self::new(permission, path.display())
    }

    /// The `Denied` that an I/O error wraps, if any.
    pub fn of(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }

    /// Replaces the default reason, for an operation that the permission's usual setting would not allow.
    pub fn because(self, reason: &'static str) -> Self {
        Self { reason: Some(reason), ..self }
    }

    fn reason(&self) -> &'static str {
        if let Some(reason) = self.reason {
            return reason;
        }
        match self.permission {
            Permission::FileSystemRead => "the setting `permissions.read` would have to allow it",
            Permission::FileSystemWrite => "the setting `permissions.write` would have to allow it",
            Permission::Net => "the setting `permissions.connect` would have to allow it",
            Permission::Call => "the setting `permissions.call` would have to allow it",
            Permission::Process => "the process is shared with other programs, so no setting allows it",
        }
    }
}

impl From<Denied> for io::Error {
    fn from(denied: Denied) -> Self {
        Self::new(io::ErrorKind::PermissionDenied, denied)
    }
}
