//! Keeps compiled code on disk, so that a program which has run before need not be compiled again.
//!
//! V8 trusts compiled code completely: code that is damaged, or that belongs to another text, can corrupt memory. So an
//! entry's name is a cryptographic hash of all that the code depends on, and its checksum is keyed with that name. An
//! entry that fails any check is a miss, and so is any error of the file system.
//!
//! An entry is one file: the code, then its *uses* as eight little-endian bytes, then a BLAKE3 checksum of both.

mod folder;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::Arc;

pub use folder::CodeFolder;
use tempfile::NamedTempFile;

use super::ModuleSource;

/// Part of every entry's name, so entries in another format are never opened, and are trimmed away in time.
const FORMAT_VERSION: u32 = 1;

/// A smaller text is compiled as quickly as its code could be read.
const SMALLEST_TEXT: usize = 1 << 10;

/// V8 compiles a function when it is first called, so code that has been used more makes a better entry. An entry is
/// replaced once the code has been used this many times as much, which keeps the replacements few.
const USES_FACTOR: u64 = 8;

/// An entry with this many uses is final.
const ENOUGH_USES: u64 = 500;

const MOST_MODULES: u64 = 4096;
const MOST_BYTES: u64 = 64 << 20;

const TRAILER: usize = size_of::<u64>() + blake3::OUT_LEN;

/// One owner's view of a [`CodeFolder`]. Owners share no entries, since the speed of a hit would tell one tenant what
/// code another has.
#[derive(Clone)]
pub struct CodeCache {
    pub folder: Arc<CodeFolder>,
    pub owner: String,
}

/// The place for one source's code, which may be empty. Its methods block.
pub struct CodeEntry {
    folder: Arc<CodeFolder>,
    key: blake3::Hash,
    /// The uses of the stored code, when this value last saw any.
    uses: Option<u64>,
}

/// A file for an entry's new code, which is deleted unless the code is written.
pub struct CodeDraft {
    file: NamedTempFile,
    uses: u64,
}

impl CodeCache {
    /// How many modules one isolate may save, which keeps a save brief and other owners' entries in place.
    pub fn most_modules(&self) -> usize {
        (self.folder.largest_share() / folder::LEAST_SIZE).min(MOST_MODULES) as usize
    }

    /// How much of the folder's limit one isolate may take in one save.
    pub fn most_bytes(&self) -> u64 {
        self.folder.largest_share().min(MOST_BYTES)
    }

    /// `compiler` names all besides the source that the code depends on. `None` if the source is not worth caching.
    pub fn entry(&self, source: &ModuleSource, compiler: &str) -> Option<CodeEntry> {
        if !source.is_from_file || source.text.len() < SMALLEST_TEXT || !self.folder.is_on() {
            return None;
        }
        let key = format!("{:?}", (FORMAT_VERSION, compiler, &self.owner, source.format, source.text.hash()));
        Some(CodeEntry { folder: self.folder.clone(), key: blake3::hash(key.as_bytes()), uses: None })
    }
}

/// Whether code that has been used this much is due to be saved, given the uses at which it was last saved.
pub fn is_due(uses: u64, saved_at: Option<u64>) -> bool {
    saved_at.is_none_or(|saved_at| saved_at < ENOUGH_USES && uses > saved_at * USES_FACTOR)
}

impl CodeEntry {
    pub fn exists(&self) -> bool {
        self.open().is_ok()
    }

    /// The stored code. A damaged entry is removed.
    pub fn read(&mut self) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open().ok()?.read_to_end(&mut bytes).ok()?;
        let uses = bytes.split_last_chunk::<TRAILER>().and_then(|(code, trailer)| {
            let uses = uses_in(trailer);
            (self.trailer(code, uses) == *trailer).then_some(uses)
        });
        if uses.is_none() {
            self.remove();
            return None;
        }
        self.uses = uses;
        bytes.truncate(bytes.len() - TRAILER);
        Some(bytes)
    }

    pub fn remove(&mut self) {
        self.uses = None;
        self.folder.remove(&self.key.to_hex());
    }

    /// Whether the entry [is due](is_due), as far as is known without looking at the disk.
    pub fn may_be_due(&self, uses: u64) -> bool {
        is_due(uses, self.uses)
    }

    /// A file to [write](Self::write) new code to, if the entry is due. `uses` says how much the code has been used, in
    /// any unit that is the same each time. This fails for a read-only folder, before any code has been serialised.
    pub fn draft(&mut self, uses: u64) -> io::Result<Option<CodeDraft>> {
        // Another isolate or process may have saved the same code since this entry was read.
        self.uses = self.stored().ok().map(|(uses, _)| uses);
        self.may_be_due(uses).then(|| Ok(CodeDraft { file: self.folder.draft()?, uses })).transpose()
    }

    /// Replaces the entry, and returns how much of the folder's limit it takes.
    pub fn write(&mut self, CodeDraft { mut file, uses }: CodeDraft, fresh: &[u8]) -> io::Result<u64> {
        if (fresh.len() + TRAILER) as u64 > self.folder.largest_share() {
            self.uses = Some(ENOUGH_USES);
            return Ok(0);
        }
        // V8 drops the code of functions that have not run for a while, such as those that only run at the start.
        let has_more = self.stored().is_ok_and(|(_, length)| length > fresh.len() as u64);
        let stored = has_more.then(|| self.read()).flatten();
        let code = stored.as_deref().unwrap_or(fresh);
        file.write_all(code)?;
        file.write_all(&self.trailer(code, uses))?;
        self.uses = Some(uses);
        self.folder.publish(file, &self.key.to_hex())
    }

    fn open(&self) -> io::Result<File> {
        self.folder.open(&self.key.to_hex())
    }

    /// The uses of the stored code and its length, unchecked.
    fn stored(&self) -> io::Result<(u64, u64)> {
        let file = self.open()?;
        let length = file.metadata()?.len().saturating_sub(TRAILER as u64);
        let mut trailer = [0; TRAILER];
        file.read_exact_at(&mut trailer, length)?;
        Ok((uses_in(&trailer), length))
    }

    fn trailer(&self, code: &[u8], uses: u64) -> [u8; TRAILER] {
        let uses = uses.to_le_bytes();
        let checksum = blake3::Hasher::new_keyed(self.key.as_bytes()).update(code).update(&uses).finalize();
        [&uses[..], checksum.as_bytes()].concat().try_into().expect("those are the trailer's two parts")
    }
}

fn uses_in(trailer: &[u8; TRAILER]) -> u64 {
    u64::from_le_bytes(*trailer.first_chunk().expect("the trailer starts with the uses"))
}
