//! The files of one version, by their paths. A manifest has only paths that stay inside the version's folder.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::{ApiError, ApiResult, MAX_FILE_BYTES};
use crate::serve::settings::UploadLimits;

const MAX_PATH_BYTES: usize = 1024;
const MAX_STEP_BYTES: usize = 255;
const MAX_STEPS: usize = 32;

/// How long paths may be on average, for a version that has as many files as it may.
const NAME_BYTES_PER_FILE: usize = 200;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    entries: BTreeMap<String, ManifestEntry>,
    /// The sizes of all files together.
    bytes: u64,
    /// How many folders the entries are in, and the bytes of their paths and targets.
    folders: usize,
    name_bytes: usize,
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
        let folders: Vec<_> = path.match_indices('/').map(|(end, _)| &path[..end]).collect();
        // So nothing is ever written through a link.
        if folders.iter().chain([&&*path]).any(|name| self.entries.contains_key(*name))
            || self.has_folder(&path)
        {
            return Err(ApiError::invalid(format_args!(
                "the upload has {path:?} twice, or as a file and a folder"
            )));
        }
        self.folders += folders.iter().rev().take_while(|folder| !self.has_folder(folder)).count();
        self.name_bytes += path.len();
        match &entry {
            ManifestEntry::File { size, .. } => {
                self.check_room(&path, *size, limits)?;
                self.bytes += size;
            }
            ManifestEntry::Link { target } => {
                check_link(&path, target)?;
                self.name_bytes += target.len();
            }
        }
        if self.entries.len() + self.folders >= limits.files
            || self.name_bytes > limits.files * NAME_BYTES_PER_FILE
        {
            let most = limits.files;
            return Err(ApiError::too_large(format_args!(
                "a version may have {most} files and folders, with paths of {NAME_BYTES_PER_FILE} bytes on average: see `upload_files`"
            )));
        }
        self.entries.insert(path, entry);
        Ok(())
    }

    fn has_folder(&self, path: &str) -> bool {
        let inside = format!("{path}/");
        self.entries.range(inside.clone()..).next().is_some_and(|(next, _)| next.starts_with(&inside))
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
