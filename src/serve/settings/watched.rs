//! A file that is read again when it changes, and whose last good content is kept.

use std::fs::File;
use std::io::ErrorKind;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::loader::{Stamp, is_out_of_descriptors, read_file};

const MAX_BYTES: usize = 16 << 20;

/// An editor empties or removes a file for a moment as it saves. New content must last this long.
const SETTLING: Duration = Duration::from_millis(20);

pub struct Watched<T> {
    path: PathBuf,
    stamp: Option<Stamp>,
    /// What was last read, or `None` for a file that is not there. Unset before the first look.
    seen: Option<Result<Option<Vec<u8>>, String>>,
    /// `None` if the file is absent, or has never been good.
    pub value: Option<T>,
    /// What is wrong with the file as it is now.
    pub error: Option<String>,
}

impl<T> Watched<T> {
    pub fn new(path: PathBuf) -> Self {
        Self { path, stamp: None, seen: None, value: None, error: None }
    }

    pub fn is_absent(&self) -> bool {
        self.seen == Some(Ok(None))
    }

    /// Reads and parses the file if it has changed, and returns whether it had. May block.
    pub fn refresh(&mut self, parse: impl FnOnce(&Path, &str) -> Result<T, String>) -> bool {
        if self.stamp.is_some() && self.path.metadata().and_then(|file| Stamp::new(&file)).ok() == self.stamp
        {
            return false;
        }
        let mut content = self.read();
        if self.seen.as_ref() == Some(&content) {
            return false;
        }
        let rereads = if self.seen.is_some() { 10 } else { 0 };
        for _ in 0..rereads {
            std::thread::sleep(SETTLING);
            if std::mem::replace(&mut content, self.read()) == content {
                break;
            }
        }
        let parsed = content
            .clone()
            .and_then(|bytes| bytes.map(|bytes| parse(&self.path, &self.decode(&bytes)?)).transpose());
        match parsed {
            Ok(value) => {
                self.value = value;
                self.error = None;
            }
            Err(error) => self.error = Some(error),
        }
        self.seen = Some(content);
        true
    }

    fn read(&mut self) -> Result<Option<Vec<u8>>, String> {
        self.stamp = None;
        // Opening a pipe would otherwise wait for a writer.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&self.path);
        match file.and_then(|file| read_file(file, MAX_BYTES)) {
            Ok((bytes, stamp)) => {
                self.stamp = stamp;
                Ok(Some(bytes))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => match &self.seen {
                Some(seen) if is_out_of_descriptors(&error) => seen.clone(),
                _ => Err(format!("cannot read {}: {error}", self.path.display())),
            },
        }
    }

    fn decode(&self, bytes: &[u8]) -> Result<String, String> {
        match encoding_rs::UTF_8.decode(bytes) {
            (text, _, false) => Ok(text.into_owned()),
            (_, _, true) => Err(format!("{} is not UTF-8 text", self.path.display())),
        }
    }
}
