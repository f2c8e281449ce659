//! The events that `wrangler tail` shows: one for each request or scheduled run, with all that it has logged.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, RwLock};

use serde_json::{Value, json};

use super::Server;
use crate::dispatch::{EventReport, Level, Occurrence};
use crate::sched::{Nanos, nanotime};
use crate::serve::log::{LogSubject, millis};
use crate::serve::protocol::ProcessMessage;
use crate::store::unix_millis;

/// A tenant's events of one second are dropped once they have come to this many bytes.
const BYTES_PER_SECOND: usize = 256 << 10;
const SECOND: Nanos = 1_000_000_000;

/// What unfinished requests have logged is sent without them, once there is this much of it, or it is this old.
const WAITING_BYTES: usize = 128 << 10;
const LONGEST_WAIT: Nanos = 5 * SECOND;

/// What a line counts for beside its text.
const LINE_BYTES: usize = 64;

/// The tenants whose events somebody wants.
#[derive(Default)]
pub struct TailedTenants {
    names: RwLock<BTreeSet<String>>,
    is_any: AtomicBool,
}

impl TailedTenants {
    pub fn set(&self, names: BTreeSet<String>) {
        self.is_any.store(!names.is_empty(), Relaxed);
        *self.names.write().unwrap() = names;
    }

    #[inline]
    pub fn is_any(&self) -> bool {
        self.is_any.load(Relaxed)
    }

    #[inline]
    pub fn has(&self, tenant: &str) -> bool {
        self.is_any() && self.names.read().unwrap().contains(tenant)
    }
}

/// One tenant's events on their way to the supervisor.
#[derive(Default)]
pub struct TailBuffer(Mutex<BufferedLines>);

#[derive(Default)]
struct BufferedLines {
    /// What each unfinished request has logged.
    waiting: BTreeMap<u64, WaitingLines>,
    waiting_bytes: usize,
    second_began: Nanos,
    bytes_in_second: usize,
}

struct WaitingLines {
    since: Nanos,
    version: Option<String>,
    lines: Vec<LoggedLine>,
}

struct LoggedLine {
    level: Level,
    text: String,
    time: i64,
}

impl TailBuffer {
    pub fn add_line(&self, server: &Server, subject: LogSubject, level: Level, text: &str) {
        let line = LoggedLine { level, text: text.into(), time: unix_millis() };
        let mut buffer = self.0.lock().unwrap();
        let Some(request) = subject.request else {
            return buffer.send(server, subject, event_of(subject, Value::Null, "ok", vec![line]));
        };
        buffer.waiting_bytes += LINE_BYTES + text.len();
        let version = || subject.version.map(String::from);
        let first = || WaitingLines { since: nanotime(), version: version(), lines: Vec::new() };
        buffer.waiting.entry(request).or_insert_with(first).lines.push(line);
        if buffer.waiting_bytes > WAITING_BYTES {
            buffer.send_older_than(server, subject, Nanos::MAX);
        }
    }

    /// Sends the event of a request that is over, or of a run of `occurrence`.
    pub fn finish(
        &self,
        server: &Server,
        subject: LogSubject,
        report: &EventReport,
        run: Option<(&Occurrence, &str)>,
    ) {
        let (details, error) = match (run, &report.line) {
            (Some((Occurrence { cron, time }, outcome)), _) => {
                (json!({ "cron": cron, "scheduledTime": time }), Some(outcome).filter(|it| *it != "ok"))
            }
            (None, Some(line)) => {
                let url = format!("http://{}{}", line.host.as_deref().unwrap_or("localhost"), line.path);
                let headers: BTreeMap<_, _> =
                    line.client.map(|it| ("cf-connecting-ip", it)).into_iter().collect();
                let request = json!({ "url": url, "method": line.method.as_str(), "headers": headers });
                let error = report.failure.and_then(|failure| failure.error);
                (json!({ "request": request, "response": { "status": report.status } }), error)
            }
            // The request arrived before anybody tailed.
            (None, None) => return,
        };
        let outcome = match error {
            None if report.status == 499 => "canceled",
            None => "ok",
            Some("exception") => "exception",
            Some("cpu") => "exceededCpu",
            Some("memory") => "exceededMemory",
            Some(_) => "unknown",
        };
        let mut buffer = self.0.lock().unwrap();
        let mut event = event_of(subject, details, outcome, buffer.take(report.id));
        event["cpuTime"] = millis(report.cpu).into();
        event["wallTime"] = millis(report.latency).into();
        buffer.send(server, subject, event);
    }

    /// Sends the lines of requests that go on for long, such as those of WebSockets.
    pub fn send_overdue(&self, server: &Server, tenant: &str) {
        let time = nanotime().saturating_sub(LONGEST_WAIT);
        self.0.lock().unwrap().send_older_than(server, LogSubject::tenant(tenant), time);
    }
}

impl BufferedLines {
    fn take(&mut self, request: u64) -> Vec<LoggedLine> {
        let lines = self.waiting.remove(&request).map_or_else(Vec::new, |waiting| waiting.lines);
        self.waiting_bytes -= lines.iter().map(|line| LINE_BYTES + line.text.len()).sum::<usize>();
        lines
    }

    fn send_older_than(&mut self, server: &Server, subject: LogSubject, time: Nanos) {
        let older = self.waiting.iter().filter(|(_, waiting)| waiting.since < time);
        for (request, version) in
            older.map(|(id, waiting)| (*id, waiting.version.clone())).collect::<Vec<_>>()
        {
            let subject = LogSubject { version: version.as_deref(), ..subject };
            let event = event_of(subject, Value::Null, "ok", self.take(request));
            self.send(server, subject, event);
        }
    }

    fn send(&mut self, server: &Server, subject: LogSubject, event: Value) {
        if nanotime() - self.second_began >= SECOND {
            self.second_began = nanotime();
            self.bytes_in_second = 0;
        }
        if self.bytes_in_second >= BYTES_PER_SECOND {
            return;
        }
        let tenant = subject.tenant.unwrap_or_default();
        let tell = |event| server.supervisor.tell(ProcessMessage::TailEvent { tenant: tenant.into(), event });
        let event = event.to_string();
        self.bytes_in_second += event.len();
        tell(event);
        if self.bytes_in_second >= BYTES_PER_SECOND {
            let message = "There are too many events to show, so the rest of this second's are left out.";
            let notice = json!({ "type": "overload", "message": message });
            tell(event_of(subject, notice, "ok", Vec::new()).to_string());
        }
    }
}

/// An event in the form that Workers' tails have.
fn event_of(subject: LogSubject, details: Value, outcome: &str, mut lines: Vec<LoggedLine>) -> Value {
    // An exception is logged as it ends its request.
    let thrown = lines.iter().rposition(|line| outcome == "exception" && line.level == Level::Error);
    let exceptions: Vec<_> = thrown.map(|index| exception_of(&lines.remove(index))).into_iter().collect();
    let log_of = |line: &LoggedLine| {
        let level = match line.level {
            Level::Info => "log",
            Level::Warn => "warn",
            Level::Error => "error",
        };
        json!({ "level": level, "message": [line.text], "timestamp": line.time })
    };
    json!({
        "outcome": outcome,
        "scriptName": subject.tenant,
        "scriptVersion": { "id": subject.version },
        "eventTimestamp": unix_millis(),
        "event": details,
        "logs": lines.iter().map(log_of).collect::<Vec<_>>(),
        "exceptions": exceptions,
    })
}

fn exception_of(line: &LoggedLine) -> Value {
    // The line of source at fault may come first, with a caret under it.
    let text = line.text.split_once("^\n\n").map_or(&*line.text, |(_, rest)| rest);
    let (summary, stack) = text.split_at(text.find("\n    at ").unwrap_or(text.len()));
    let (name, message) = summary.split_once(": ").unwrap_or(("Error", summary));
    let name = name.strip_prefix("Uncaught ").unwrap_or(name);
    json!({ "name": name, "message": message, "stack": stack.trim_start_matches('\n'), "timestamp": line.time })
}
