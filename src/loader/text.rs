//! The text of a module, which V8 reads in place for as long as the module is loaded.
//!
//! V8 needs a text only to compile a function for the first time, and for `toString` and stack traces. Yet the text of a
//! bundle can be most of an idle app's memory. So a large text has a mapping of its own, which can be *paged out*: a
//! file with the same bytes is mapped in its place, and the kernel brings back only the pages that are read again.
//! Rejected: mapping the module's own file, which its owner may change or truncate at any time.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Deref;
use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use memmap2::{MmapMut, MmapOptions};

/// From this many bytes, a text is worth a mapping, of which a process has only so many.
const LARGE: usize = 256 << 10;

/// A text that never changes or moves.
pub struct SourceText {
    utf8: TextBytes,
    is_ascii: bool,
    /// The UTF-16 units, which may not fill their pages, and how many there are.
    utf16: OnceLock<Option<(Pages, usize)>>,
    hash: OnceLock<blake3::Hash>,
}

/// A text in one of the two forms that V8 can read in place.
pub enum TextUnits<'a> {
    Ascii(&'a [u8]),
    Utf16(&'a [u16]),
}

enum TextBytes {
    Small(Box<str>),
    Large(Pages),
}

/// A mapping whose content never changes once it is shared.
struct Pages {
    map: MmapMut,
    is_paged_out: AtomicBool,
}

impl SourceText {
    pub fn new(text: &str) -> Self {
        let utf8 = match (text.len() >= LARGE).then(|| new_mapping(text.len())).flatten() {
            Some(mut map) => {
                map.copy_from_slice(text.as_bytes());
                TextBytes::Large(map.into())
            }
            None => TextBytes::Small(text.into()),
        };
        Self { utf8, is_ascii: text.is_ascii(), utf16: OnceLock::new(), hash: OnceLock::new() }
    }

    /// Like `str::is_ascii`, without reading the text again.
    pub fn is_ascii(&self) -> bool {
        self.is_ascii
    }

    /// The text as V8 can read it in place. `None` for a small text that is not ASCII, which V8 may as well copy.
    pub fn units(&self) -> Option<TextUnits<'_>> {
        if self.is_ascii {
            return Some(TextUnits::Ascii(self.as_bytes()));
        }
        let TextBytes::Large(_) = self.utf8 else { return None };
        let convert = || {
            // No character has more UTF-16 units than UTF-8 bytes.
            let mut map = new_mapping(2 * self.len())?;
            let count = encoding_rs::mem::convert_str_to_utf16(self, bytemuck::cast_slice_mut(&mut map));
            Some((map.into(), count))
        };
        let (pages, count) = init_unlocked(&self.utf16, convert).as_ref()?;
        Some(TextUnits::Utf16(&bytemuck::cast_slice(&pages.map)[..*count]))
    }

    /// The most bytes that this text takes once [`Self::units`] has been called.
    pub fn size_with_units(&self) -> usize {
        self.len() * if self.is_ascii || self.len() < LARGE { 1 } else { 3 }
    }

    pub fn hash(&self) -> &blake3::Hash {
        init_unlocked(&self.hash, || blake3::hash(self.as_bytes()))
    }

    /// Frees the memory of a large text. `new_file` makes an empty file that nothing else can change. This blocks.
    pub fn page_out(&self, new_file: impl Fn() -> io::Result<File>) -> io::Result<()> {
        let TextBytes::Large(utf8) = &self.utf8 else { return Ok(()) };
        if let Some(Some((utf16, _))) = self.utf16.get() {
            utf16.page_out(&new_file)?;
        }
        utf8.page_out(new_file)
    }
}

impl Deref for SourceText {
    type Target = str;

    fn deref(&self) -> &str {
        match &self.utf8 {
            TextBytes::Small(text) => text,
            // SAFETY: the bytes must be UTF-8, and `new` copied them from a `str`.
            TextBytes::Large(pages) => unsafe { str::from_utf8_unchecked(&pages.map) },
        }
    }
}

/// `None` if the process can map no more.
fn new_mapping(length: usize) -> Option<MmapMut> {
    MmapOptions::new().len(length).populate().map_anon().ok()
}

impl From<MmapMut> for Pages {
    fn from(map: MmapMut) -> Self {
        Self { map, is_paged_out: false.into() }
    }
}

impl Pages {
    fn page_out(&self, new_file: impl Fn() -> io::Result<File>) -> io::Result<()> {
        let start = self.map.as_ptr().cast_mut().cast();
        let length = self.map.len();
        if self.is_paged_out.load(Acquire) {
            // SAFETY: the content must not change, and the dropped pages are read again from the file.
            unsafe { libc::madvise(start, length, libc::MADV_DONTNEED) };
            return Ok(());
        }
        let mut file = new_file()?;
        file.write_all(&self.map)?;
        // SAFETY: other threads may be reading the range, so it must have the same content at every moment. `mremap`
        // replaces it in one step with the file, which has the same bytes and which nobody else can reach. Unlike `mmap`
        // with `MAP_FIXED`, it has made the new mapping before it removes the old one.
        unsafe {
            let flags = libc::MAP_PRIVATE;
            let copy = libc::mmap(std::ptr::null_mut(), length, libc::PROT_READ, flags, file.as_raw_fd(), 0);
            if copy == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            if libc::mremap(copy, length, length, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, start) != start {
                let error = io::Error::last_os_error();
                libc::munmap(copy, length);
                return Err(error);
            }
        }
        self.is_paged_out.store(true, Release);
        Ok(())
    }
}

/// Like `get_or_init`, but `make` runs outside the cell's lock, for which other threads would have to wait.
pub(super) fn init_unlocked<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_from_file(start: *const u8) -> bool {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        maps.lines()
            .any(|line| line.starts_with(&format!("{:x}-", start.addr())) && line.ends_with("(deleted)"))
    }

    #[test]
    fn a_large_text_reads_the_same_once_it_is_paged_out() {
        let original = "// é 😀\n".repeat(LARGE);
        let text = SourceText::new(&original);
        let Some(TextUnits::Utf16(units)) = text.units() else { panic!("a large text has units") };
        for _ in 0..2 {
            text.page_out(tempfile::tempfile).unwrap();
            assert!(is_from_file(text.as_ptr()) && is_from_file(units.as_ptr().cast()));
            assert!(*text == original && units.iter().copied().eq(original.encode_utf16()));
        }
    }

    #[test]
    fn a_text_stays_in_memory_if_the_disk_is_full() {
        let original = "a".repeat(LARGE);
        let text = SourceText::new(&original);
        let error = text.page_out(|| File::options().write(true).open("/dev/full")).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
        assert!(!is_from_file(text.as_ptr()) && *text == original);
    }
}
