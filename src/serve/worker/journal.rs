//! A tenant's share of the logs, and its statistics.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, RwLock};

use super::Server;
use super::billing::Bill;
use crate::dispatch::{EventObserver, EventReport, Failure, Level};
use crate::sched::{Group, Nanos, nanotime};
use crate::serve::log::Subject;
use crate::serve::settings::TenantSettings;
use crate::serve::stats::Tally;

/// How many seconds' worth of its log limit a tenant may write at once.
const BURST_SECONDS: f64 = 4.0;

/// Bytes in a second for what we say of a tenant, which its own flood must not crowd out.
const NOTICE_RATE: u64 = 16 << 10;

pub struct Journal {
    pub name: String,
    server: &'static Server,
    /// `None` if there is no access log.
    pub bill: Option<Arc<Bill>>,
    pub tally: Mutex<Tally>,
    pub log_limit: AtomicU64,
    output: Mutex<Bucket>,
    notices: Mutex<Bucket>,
}

/// Hears one version of a tenant.
pub struct Witness {
    pub journal: Arc<Journal>,
    /// Unknown until it has loaded.
    version: RwLock<Option<String>>,
}

#[derive(Default)]
struct Bucket {
    spent: f64,
    refilled_at: Nanos,
    dropped: u64,
}

impl Bucket {
    fn has_room(&mut self, rate: u64) -> bool {
        let now = nanotime();
        let seconds = (now - std::mem::replace(&mut self.refilled_at, now)) as f64 / 1e9;
        self.spent = (self.spent - seconds * rate as f64).max(0.0);
        // Once it is dry it waits for a second's worth, so that a flood is not a flood of notices too.
        self.spent < rate as f64 * (BURST_SECONDS - if self.dropped > 0 { 1.0 } else { 0.0 })
    }
}

impl Journal {
    pub fn new(server: &'static Server, name: &str, group: &Arc<Group>) -> Arc<Self> {
        let (tally, output, notices) = Default::default();
        Arc::new(Self {
            name: name.into(),
            server,
            bill: server.log.has_access_log().then(|| server.bills.open(name, group.clone())),
            tally,
            log_limit: TenantSettings::default().log.into(),
            output,
            notices,
        })
    }

    pub fn witness(self: &Arc<Self>) -> Arc<Witness> {
        Arc::new(Witness { journal: self.clone(), version: RwLock::default() })
    }

    pub fn count(&self, status: u16, latency: Nanos, error: Option<&str>, limit: Option<&str>) {
        self.tally.lock().unwrap().count(status, latency, error, limit);
    }

    pub fn notice(&self, level: Level, text: &str) {
        self.write(&self.notices, NOTICE_RATE, level, Subject::tenant(&self.name), text);
    }

    /// Returns whether this is the first record to be dropped since the last that was not.
    fn write(&self, bucket: &Mutex<Bucket>, rate: u64, level: Level, subject: Subject, text: &str) -> bool {
        let (mut bucket, log) = (bucket.lock().unwrap(), &self.server.log);
        if !bucket.has_room(rate) {
            bucket.dropped += 1;
            return bucket.dropped == 1;
        }
        let record = log.record(level, subject, text);
        bucket.spent += record.len() as f64;
        if let dropped @ 1.. = std::mem::take(&mut bucket.dropped) {
            log.write(Level::Warn, Subject::tenant(&self.name), &format!("{dropped} records were dropped"));
        }
        log.write_record(&record);
        false
    }
}

impl Witness {
    pub fn set_version(&self, name: String) {
        self.journal.bill.iter().for_each(|bill| bill.set_version(name.clone()));
        *self.version.write().unwrap() = Some(name);
    }

    fn with_subject<T>(&self, request: Option<u64>, write: impl FnOnce(Subject) -> T) -> T {
        let version = self.version.read().unwrap();
        write(Subject { tenant: Some(&self.journal.name), version: version.as_deref(), request })
    }

    /// Keeps an error for a developer's browser.
    fn explain(&self, level: Level, request: Option<u64>, text: &str) {
        if let (true, Level::Error, Some(request)) = (self.journal.server.is_dev, level, request) {
            self.journal.server.explanations.add(request, text);
        }
    }
}

impl EventObserver for Witness {
    fn report(&self, report: &EventReport) {
        let (error, limit) = report.failure.map_or((None, None), |failure| (failure.error, failure.limit));
        let mut tally = self.journal.tally.lock().unwrap();
        tally.count(report.status, report.latency, error, limit);
        report.queue_delay.into_iter().for_each(|delay| tally.queue_delay.observe(delay));
        drop(tally);
        if report.line.is_some() {
            self.with_subject(None, |subject| self.journal.server.log.write_access(subject, report));
        }
        if let Some(Failure { error: Some("overload") | None, limit: Some(limit), .. }) = report.failure
            && limit != "wait_until"
        {
            self.notice(Level::Warn, Some(report.id), &format!("a request was refused at the {limit} limit"));
        }
    }

    fn count_request_cpu(&self, cpu: Nanos) {
        self.journal.bill.iter().for_each(|bill| bill.add_request(cpu));
    }

    fn output(&self, level: Level, request: Option<u64>, text: &str) {
        let (journal, rate) = (&self.journal, self.journal.log_limit.load(Relaxed));
        self.explain(level, request, text);
        if self.with_subject(request, |subject| journal.write(&journal.output, rate, level, subject, text)) {
            journal.tally.lock().unwrap().count_limit("log");
            self.notice(
                Level::Warn,
                None,
                &format!("it is over the log limit of {rate} bytes a second, so records are dropped"),
            );
        }
    }

    fn notice(&self, level: Level, request: Option<u64>, text: &str) {
        let journal = &self.journal;
        self.explain(level, request, text);
        self.with_subject(request, |subject| {
            journal.write(&journal.notices, NOTICE_RATE, level, subject, text)
        });
    }

    fn ended(&self, failure: Failure, request: Option<u64>, reason: &str, has_requests: bool) {
        if let Some(limit) = failure.limit.filter(|_| !has_requests) {
            self.journal.tally.lock().unwrap().count_limit(limit);
        }
        self.notice(Level::Error, request, &format!("its isolate was ended: {reason}"));
    }

    fn damaged(&self) {
        super::damage::report(self.journal.server, self.journal.name.clone());
    }
}
