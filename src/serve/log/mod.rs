//! The log on standard error, and the access log on standard output.

mod sink;

use std::fmt::Write as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use self::sink::LogSink;
use crate::dispatch::EventReport;
pub use crate::dispatch::Level;
use crate::sched::{self, Nanos, within};

const UNWRITABLE: &str = "the access log cannot be written";

/// How records are written.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum LogFormat {
    /// `key=value` pairs, then the message.
    #[default]
    Text,
    /// One object on each line.
    Json,
}

#[derive(Clone)]
pub struct Log {
    format: LogFormat,
    errors: Arc<LogSink>,
    /// Records that `errors` had no room for, and that have not been reported.
    dropped: Arc<AtomicU64>,
    access: Option<Arc<LogSink>>,
    /// Whether it has been logged that requests are refused because `access` is full.
    is_refusing: Arc<AtomicBool>,
}

/// What a record is about.
#[derive(Clone, Copy, Default)]
pub struct LogSubject<'a> {
    pub tenant: Option<&'a str>,
    pub version: Option<&'a str>,
    pub request: Option<u64>,
}

/// The settings that decide how much of the CPU a tenant can get. Its access records have them, so that a replay does.
#[derive(Clone, Copy, Default)]
pub struct CpuShare {
    pub weight: u64,
    pub isolates: u64,
}

impl<'a> LogSubject<'a> {
    pub fn tenant(name: &'a str) -> Self {
        Self { tenant: Some(name), ..Self::default() }
    }

    fn fields(self, level: &str) -> Map<String, Value> {
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        let id = self.request.map(|id| format!("{id:016x}"));
        object(
            json!({ "time": time, "level": level, "tenant": self.tenant, "version": self.version, "id": id }),
        )
    }
}

impl Log {
    pub fn start(format: LogFormat, access_log: bool) -> std::io::Result<Self> {
        // A failure of standard error has nowhere to be reported.
        let errors = LogSink::start(std::io::stderr(), |_| {})?;
        let log = Self { format, errors, dropped: Arc::default(), access: None, is_refusing: Arc::default() };
        let own = log.clone();
        let report = move |error: Option<&std::io::Error>| match error {
            Some(error) => own.write(
                Level::Error,
                LogSubject::default(),
                &format!("{UNWRITABLE}, so its records wait: {error}"),
            ),
            None => own.write(Level::Info, LogSubject::default(), "the access log is being written again"),
        };
        let access = access_log.then(|| LogSink::start(std::io::stdout(), report)).transpose()?;
        Ok(Self { access, ..log })
    }

    pub fn write(&self, level: Level, subject: LogSubject, message: &str) {
        self.write_record(&self.record(level, subject, message));
    }

    /// Formats a record. In text, each line of the message is a record, so that no line can pass for another tenant's.
    pub fn record(&self, level: Level, subject: LogSubject, message: &str) -> String {
        let mut fields = subject.fields(match level {
            Level::Info => "info",
            Level::Warn => "warn",
            Level::Error => "error",
        });
        if let LogFormat::Json = self.format {
            fields.insert("message".into(), message.into());
            return format!("{}\n", Value::from(fields));
        }
        let prefix = as_text(&fields);
        let mut record = String::new();
        for line in message.split('\n') {
            record.extend([&prefix, ": "]);
            for character in line.chars() {
                let is_plain = character == '\t'
                    || !(character.is_control() || matches!(character, '\u{2028}' | '\u{2029}'));
                if is_plain { record.push(character) } else { record.extend(character.escape_default()) }
            }
            record.push('\n');
        }
        record
    }

    pub fn write_record(&self, record: &str) {
        if self.errors.is_full() {
            self.dropped.fetch_add(1, Relaxed);
            return;
        }
        if let dropped @ 1.. = self.dropped.swap(0, Relaxed) {
            let message = format!("{dropped} records were dropped because the log was not being read");
            self.errors.push(&self.record(Level::Warn, LogSubject::default(), &message));
        }
        self.errors.push(record);
    }

    pub fn has_access_log(&self) -> bool {
        self.access.is_some()
    }

    pub fn write_access(&self, subject: LogSubject, report: &EventReport, share: CpuShare) {
        let Some(line) = report.line.as_ref().filter(|_| self.has_access_log()) else { return };
        let start = SystemTime::now() - Duration::from_nanos(sched::nanotime() - report.arrived);
        let unless_zero = |time: Nanos| (time > 0).then(|| millis(time));
        let unless_one = |number: u64| (number > 1).then_some(number);
        let fields = json!({
            "client": line.client,
            "caller": report.call.as_ref().map(|call| call.caller()),
            "entrypoint": report.call.as_ref().and_then(|call| call.binding.entrypoint.as_ref()),
            "method": line.method.as_str(),
            "host": line.host,
            "path": line.path,
            "status": report.status,
            "bytes_in": line.body.as_ref().map_or(report.websocket_bytes_received, |body| body.received()),
            "bytes_out": report.bytes_sent,
            "cpu_ms": millis(report.cpu),
            "latency_ms": millis(report.latency),
            "start": humantime::format_rfc3339_micros(start).to_string(),
            "socket_ms": line.reached_socket.map(|time| millis(report.arrived.saturating_sub(time))),
            "queue_ms": report.queue_delay.map(millis),
            "load_ms": unless_zero(report.loading),
            "wait_ms": unless_zero(report.waiting),
            "weight": unless_one(share.weight),
            "isolates": unless_one(share.isolates),
            "error": report.failure.and_then(|failure| failure.error),
            "limit": report.failure.and_then(|failure| failure.limit),
        });
        self.push_access(LogSubject { request: Some(report.id), ..subject }, fields);
    }

    /// An access record for CPU time that belongs to no request.
    pub fn write_background(&self, subject: LogSubject, cpu: Nanos) {
        self.push_access(subject, json!({ "work": "background", "cpu_ms": millis(cpu) }));
    }

    /// Writes an access record with the fields of the object `details`.
    pub fn push_access(&self, subject: LogSubject, details: Value) {
        let Some(sink) = &self.access else { return };
        let mut fields = subject.fields("access");
        fields.append(&mut object(details));
        sink.push(&match self.format {
            LogFormat::Json => format!("{}\n", Value::from(fields)),
            LogFormat::Text => as_text(&fields) + "\n",
        });
    }

    /// Waits until the access log can take another record. Returns false if the log is full and has stalled.
    pub async fn room(&self) -> bool {
        while self.access.as_ref().is_some_and(|sink| sink.is_full()) {
            if let Some(blockage) = self.blockage() {
                if !self.is_refusing.swap(true, Relaxed) {
                    self.write(
                        Level::Error,
                        LogSubject::default(),
                        &format!("requests are refused, since {blockage}"),
                    );
                }
                return false;
            }
            sched::sleep(Duration::from_millis(10)).await;
        }
        if self.is_refusing.load(Relaxed) && self.is_refusing.swap(false, Relaxed) {
            self.write(
                Level::Info,
                LogSubject::default(),
                "requests are served again, since the access log has room",
            );
        }
        true
    }

    /// Why the access log can take no more records, if it cannot.
    pub fn blockage(&self) -> Option<String> {
        Some(format!("{UNWRITABLE}: {}", self.access.as_ref()?.blockage()?))
    }

    /// Waits up to three seconds for both logs to be written.
    pub async fn flush(&self) {
        let flushed = async {
            while !self.access.iter().chain([&self.errors]).all(|sink| sink.is_flushed()) {
                sched::sleep(Duration::from_millis(1)).await;
            }
        };
        within(Duration::from_secs(3), flushed).await;
    }
}

/// Milliseconds, rounded to the nearest microsecond so that the errors of many records cancel out.
pub fn millis(time: Nanos) -> f64 {
    ((time + 500) / 1000) as f64 / 1000.0
}

/// The fields of a JSON object, without those that are null.
fn object(value: Value) -> Map<String, Value> {
    let Value::Object(mut fields) = value else { unreachable!("only objects are passed") };
    fields.retain(|_, value| !value.is_null());
    fields
}

fn as_text(fields: &Map<String, Value>) -> String {
    let is_bare = |text: &str| text.bytes().all(|byte| byte.is_ascii_graphic() && !b"\"=\\".contains(&byte));
    let mut text = String::new();
    for (name, value) in fields {
        let _ = match (name.as_str(), value.as_str()) {
            ("time", Some(time)) => write!(text, "{time}"),
            ("level", Some(level)) => write!(text, " {}", level.to_uppercase()),
            (_, Some(bare)) if is_bare(bare) => write!(text, " {name}={bare}"),
            (_, Some(other)) => write!(text, " {name}={other:?}"),
            (_, None) => write!(text, " {name}={value}"),
        };
    }
    text
}
