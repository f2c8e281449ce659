//! The file, which several processes may append to at once, and which is a whole trace at every moment.
//!
//! Linux does not interleave appends. It may cut one short, for `SIGKILL` or a full disk, but only at the
//! end of a page, so no packet is laid across one. When two processes append at the same instant, one of
//! them misjudges where pages end, and that one write goes without this protection. Rejected: a lock on the
//! file, with which a process that has been stopped would hold up the others.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::packet::{self, MIN_PADDING};

const PAGE: usize = 4096;

/// An open file for a [`Trace`](super::Trace). Opening it starts no thread.
pub struct TraceFile {
    /// Recording ends once the file has this many bytes: 256 MiB at first. What was buffered is still written.
    pub max_size: u64,
    /// Events are dropped while this many bytes wait to be written for one P: 4 MiB at first.
    pub buffer_size: usize,
    path: PathBuf,
    file: File,
    /// The bytes that this process has written, which stand in for the size when the file is a pipe.
    written: u64,
    pages: Vec<u8>,
}

impl TraceFile {
    /// Starts a trace. It replaces an earlier one, but no other file: `--trace app.js` is an easy mistake.
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut this = Self::open(path)?;
        if this.size() > 0 {
            this.discard_old_trace().map_err(cannot_write(path))?;
        }
        this.write(&packet::signature())?;
        Ok(this)
    }

    /// Joins a trace that another process has created.
    pub fn join(path: &Path) -> io::Result<Self> {
        let mut this = Self::open(path)?;
        if this.is_full() {
            return Err(cannot_write(path)(io::Error::other("it is full")));
        }
        if this.size() == 0 {
            this.write(&packet::signature())?;
        }
        Ok(this)
    }

    fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().append(true).create(true).open(path).map_err(cannot_write(path))?;
        Ok(Self {
            max_size: 256 << 20,
            buffer_size: 4 << 20,
            path: path.into(),
            file,
            written: 0,
            pages: Vec::new(),
        })
    }

    fn discard_old_trace(&self) -> io::Result<()> {
        let signature = packet::signature();
        let mut start = Vec::new();
        File::open(&self.path)?.take(signature.len() as u64).read_to_end(&mut start)?;
        if start != signature {
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, "that file exists, and is not a trace"));
        }
        self.file.set_len(0)
    }

    fn size(&self) -> u64 {
        self.file.metadata().map_or(0, |metadata| metadata.len()).max(self.written)
    }

    pub(super) fn is_full(&self) -> bool {
        self.size() >= self.max_size
    }

    pub(super) fn write(&mut self, packets: &[u8]) -> io::Result<()> {
        let start = self.size() as usize;
        self.pages.clear();
        for packet in packet::split(packets) {
            let room = PAGE - (start + self.pages.len()) % PAGE;
            if (MIN_PADDING..packet.len() + MIN_PADDING).contains(&room) {
                self.pages.extend(packet::padding(room));
            }
            self.pages.extend_from_slice(packet);
        }
        self.written += self.pages.len() as u64;
        self.file.write_all(&self.pages).map_err(cannot_write(&self.path))
    }
}

impl fmt::Display for TraceFile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the trace {}", self.path.display())
    }
}

fn cannot_write(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("cannot write the trace {}: {error}", path.display()))
}
