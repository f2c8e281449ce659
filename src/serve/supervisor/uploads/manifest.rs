//! The files of one version, by their paths. A manifest has only paths that stay inside the version's folder.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::{ApiError, ApiResult, MAX_FILE_BYTES};
use crate::serve::settings::UploadLimits;

const MAX_PATH_BYTES: usize = 1024;
const MAX_STEP_BYTES: usize = 255;
const MAX_STEPS: usize = 32;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    entries: BTreeMap<String, ManifestEntry>,
    /// The sizes of all files together.
    bytes: u64,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ManifestEntry {
    File { id: String, size: u64 },
    Link { target: String },
}

impl Manifest {
    /// Adds an entry, unless it would go over a limit or clash with another. `path` must be from [`clean_path`].
    pub fn add(&mut self, path: String, entry: ManifestEntry, limits: UploadLimits) -> ApiResult<()> {
        // So nothing is ever written through a link.
        let inside = format!("{path}/");
        let mut ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
        if ends.any(|end| self.entries.contains_key(&path[..end]))
            || self.entries.range(inside.clone()..).next().is_some_and(|(next, _)| next.starts_with(&inside))
        {
            return Err(ApiError::invalid(format_args!(
                "the upload has {path:?} twice, or as a file and a folder"
            )));
        }
        match &entry {
            ManifestEntry::File { size, .. } => {
                self.check_room(&path, *size, limits)?;
                self.bytes += size;
            }
            ManifestEntry::Link { target } => check_link(&path, target)?,
        }
        if self.entries.len() >= limits.files {
            let most = limits.files;
            return Err(ApiError::too_large(format_args!(
                "a version may have {most} files: see `upload_files`"
            )));
        }
        self.entries.insert(path, entry);
        Ok(())
    }

    /// Fails if a file of this size could not be added.
    pub fn check_room(&self, path: &str, size: u64, limits: UploadLimits) -> ApiResult<()> {
        if size > MAX_FILE_BYTES {
            let most = ByteSize(MAX_FILE_BYTES);
            return Err(ApiError::too_large(format_args!("a file may have {most}, and {path:?} is larger")));
        }
        if self.bytes + size > limits.size {
            let most = ByteSize(limits.size);
            return Err(ApiError::too_large(format_args!("a version may have {most}: see `upload_size`")));
        }
        Ok(())
    }

    pub fn entries(&self) -> &BTreeMap<String, ManifestEntry> {
        &self.entries
    }

    /// The path, id and size of each file.
    pub fn files(&self) -> impl Iterator<Item = (&str, &str, u64)> {
        self.entries.iter().filter_map(|(path, entry)| match entry {
            ManifestEntry::File { id, size } => Some((&**path, &**id, *size)),
            ManifestEntry::Link { .. } => None,
        })
    }
}

/// A relative path without its `.` steps. Fails for any that could lead out of a folder, or that Linux cannot hold.
pub fn clean_path(name: &str) -> ApiResult<String> {
    let shown = &name[..name.floor_char_boundary(200)];
    let refuse = |reason| Err(ApiError::invalid(format_args!("the name {shown:?} {reason}")));
    if name.len() > MAX_PATH_BYTES {
        return refuse("is longer than 1,024 bytes");
    }
    let steps: Vec<_> = name.split('/').filter(|step| *step != ".").collect();
    if steps.is_empty() || steps.iter().any(|step| step.is_empty() || *step == "..") {
        return refuse("must be a relative path without `..` or empty steps");
    }
    if name.contains(|letter: char| letter.is_control() || letter == '\\') {
        return refuse("has a control character or a backslash");
    }
    if steps.len() > MAX_STEPS || steps.iter().any(|step| step.len() > MAX_STEP_BYTES) {
        return refuse("is more than 32 steps deep, or has a step of more than 255 bytes");
    }
    Ok(steps.join("/"))
}

/// A link may climb only at its start, from the real folders that hold it, and not past the top. Each later step goes
/// down or follows another such link, so no chain of links leads outside.
fn check_link(path: &str, target: &str) -> ApiResult<()> {
    let steps: Vec<_> = target.split('/').filter(|step| !["", "."].contains(step)).collect();
    let climbs = steps.iter().take_while(|step| **step == "..").count();
    let is_inside =
        !target.starts_with('/') && climbs <= path.matches('/').count() && !steps[climbs..].contains(&"..");
    if !is_inside || target.is_empty() || target.len() > MAX_PATH_BYTES || target.contains('\0') {
        return Err(ApiError::invalid(format_args!(
            "the link {path:?} must lead to a relative path inside the upload"
        )));
    }
    Ok(())
}

#[test]
fn nothing_in_a_manifest_leaves_its_folder() {
    for name in [
        "",
        ".",
        "/a",
        "../a",
        "a/../b",
        "a//b",
        "a/",
        "a\\b",
        "a\0",
        "a\n",
        &"a/".repeat(40),
        &"é".repeat(200),
    ] {
        assert!(clean_path(name).is_err(), "{name:?}");
    }
    assert_eq!(clean_path("./a b/./é..js").unwrap(), "a b/é..js");

    let mut manifest = Manifest::default();
    let mut link = |path: &str, target: &str| {
        manifest
            .add(path.into(), ManifestEntry::Link { target: target.into() }, UploadLimits::default())
            .is_ok()
    };
    assert!(link("a/up", "..") && link("a/b/c", "../../d/") && link("a-b", "./a"));
    assert!(
        !link("out", "..") && !link("out", "/etc") && !link("out", "a/up/..") && !link("a/out", "../../a")
    );
    assert!(!link("a/up/through", "x") && !link("a/b", "x") && !link("a/up", "x"));
}
