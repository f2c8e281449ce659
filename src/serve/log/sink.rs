//! A queue of records and the thread that writes it, so that a slow reader stalls no tenant.

use std::io::{ErrorKind, Write};
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

/// How much may wait to be written. Beyond it the log drops records, and the access log holds up requests.
const MAX_BACKLOG: usize = 8 << 20;

/// Several processes share a descriptor, and a pipe keeps a write of this size in one piece.
const ATOMIC_WRITE: usize = 4096;

/// An output that has taken nothing for this long has stalled.
const STALL: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct LogSink {
    queue: Mutex<RecordQueue>,
    filled: Condvar,
    /// The write in progress. `None` while there is nothing to write.
    attempt: Mutex<Option<Attempt>>,
}

/// The writing of the next few records.
struct Attempt {
    began: Instant,
    error: Option<std::io::Error>,
}

#[derive(Default)]
struct RecordQueue {
    bytes: Vec<u8>,
    /// Whether the writing thread is awake.
    is_busy: bool,
}

impl LogSink {
    /// Starts the thread that writes to `output`. `report` gets the error when writes begin to fail, and `None` once
    /// the records that waited have been written.
    pub fn start(
        output: impl Write + Send + 'static,
        report: impl Fn(Option<&std::io::Error>) + Send + 'static,
    ) -> std::io::Result<Arc<Self>> {
        let sink = Arc::<Self>::default();
        let own = sink.clone();
        std::thread::Builder::new().name("isoproc-log".into()).spawn(move || own.write_to(output, report))?;
        Ok(sink)
    }

    pub fn is_full(&self) -> bool {
        self.queue.lock().unwrap().bytes.len() >= MAX_BACKLOG
    }

    /// Why the queue is full and not moving, if it is.
    pub fn blockage(&self) -> Option<String> {
        let attempt = self.attempt.lock().unwrap();
        let attempt =
            attempt.as_ref().filter(|attempt| attempt.began.elapsed() >= STALL && self.is_full())?;
        Some(attempt.error.as_ref().map_or_else(|| "it is not being read".into(), ToString::to_string))
    }

    pub fn is_flushed(&self) -> bool {
        !self.queue.lock().unwrap().is_busy
    }

    pub fn push(&self, record: &str) {
        let mut queue = self.queue.lock().unwrap();
        queue.bytes.extend_from_slice(record.as_bytes());
        if !std::mem::replace(&mut queue.is_busy, true) {
            self.filled.notify_one();
        }
    }

    fn write_to(&self, mut output: impl Write, report: impl Fn(Option<&std::io::Error>)) {
        loop {
            let mut queue = self.queue.lock().unwrap();
            queue.is_busy = !queue.bytes.is_empty();
            let bytes =
                std::mem::take(&mut self.filled.wait_while(queue, |queue| !queue.is_busy).unwrap().bytes);
            let mut rest = &bytes[..];
            let mut began = Instant::now();
            let mut has_failed = false;
            *self.attempt.lock().unwrap() = Some(Attempt { began, error: None });
            while !rest.is_empty() {
                let (near, far) = rest.split_at(rest.len().min(ATOMIC_WRITE));
                let end =
                    memchr::memrchr(b'\n', near).or_else(|| Some(near.len() + memchr::memchr(b'\n', far)?));
                let error = match output.write(&rest[..end.map_or(rest.len(), |end| end + 1)]) {
                    Ok(written) => {
                        rest = &rest[written..];
                        began = Instant::now();
                        None
                    }
                    Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
                    // The disk or the pipe is full.
                    Err(error) => {
                        let is_transient =
                            matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted);
                        if !is_transient && !std::mem::replace(&mut has_failed, true) {
                            report(Some(&error));
                        }
                        std::thread::sleep(Duration::from_millis(10));
                        Some(error).filter(|_| !is_transient)
                    }
                };
                *self.attempt.lock().unwrap() = Some(Attempt { began, error });
            }
            *self.attempt.lock().unwrap() = None;
            if has_failed {
                report(None);
            }
            // Lets records gather, so that a busy server does not wake this thread for each.
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
