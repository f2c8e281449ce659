//! Reads the access log of `isoproc serve`, and works out from each record what its request did.

use std::io::{BufRead, Read};
use std::num::NonZeroU32;

use super::log_line::{AccessRecord, timestamp};
use super::recording::{BadRecording, LONGEST_TIME, RecordedJob, RecordedWork, Recording, RequestTimes};
use crate::sched::Nanos;

const MAX_LINE: u64 = 1 << 20;

/// The tenant of requests for a host that the server does not know.
const NO_TENANT: &str = "(no tenant)";

/// A shorter wait for a tenant was only a check of its files, which does not hold up its isolate.
const SHORTEST_LOAD: Nanos = 300_000;

/// The most background time that one request is made to carry. More would hold up its isolate as the real work did not.
const MAX_BACKGROUND_SHARE: Nanos = 10_000_000;

#[derive(Default)]
struct LogReader {
    recording: Recording,
    /// By the tenant's index.
    accounts: Vec<TenantAccount>,
    /// Requests that got no CPU time because they were refused, or their client left.
    unserved: usize,
    /// Requests whose record does not say when they started.
    imprecise: usize,
}

/// The CPU time of a tenant that no request's record has.
#[derive(Clone, Default)]
struct TenantAccount {
    background: Nanos,
    /// How long the tenant has spent loading, on the wall clock, and when it last finished.
    loading: Nanos,
    loaded_at: Nanos,
    /// How many requests its isolates have answered.
    requests: Nanos,
}

pub fn read(file: &mut dyn BufRead) -> Result<Recording, BadRecording> {
    let mut reader = LogReader::default();
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        let outcome = match file.take(MAX_LINE).read_until(b'\n', &mut line)? as u64 {
            0 => break,
            MAX_LINE => Err("the line is over the limit of 1 MiB".into()),
            _ => AccessRecord::parse(&line)
                .and_then(|record| record.map_or(Ok(()), |record| reader.add(&record))),
        };
        outcome.map_err(|reason| BadRecording::Line(number, reason))?;
    }
    if reader.recording.entries.is_empty() {
        return Err(BadRecording::File(
            "it has no served requests. Record some with `isoproc serve --access-log FILE`".into(),
        ));
    }
    Ok(reader.finish())
}

impl LogReader {
    fn add(&mut self, record: &AccessRecord) -> Result<(), String> {
        let written = timestamp("time", &record.time)?;
        let cpu = required("cpu_ms", record.cpu_ms)?;
        let tenant = self.recording.tenant(record.tenant.as_deref().unwrap_or(NO_TENANT))?;
        self.accounts.resize(self.recording.tenants.len(), TenantAccount::default());
        let account = &mut self.accounts[tenant];
        // A scheduled run is no request, and a WebSocket's time is spread over its life.
        if record.work.is_some() || record.status == Some(101.0) {
            account.background = account.background.saturating_add(cpu);
            return Ok(());
        }
        let latency = required("latency_ms", record.latency_ms)?;
        if cpu == 0 && (record.error.is_some() || record.status == Some(499.0)) {
            self.unserved += 1;
            return Ok(());
        }
        let settings = &mut self.recording.tenants[tenant];
        settings.weight = count("weight", record.weight)?;
        settings.isolates = count("isolates", record.isolates)?.get() as usize;

        self.imprecise += usize::from(record.start.is_none());
        let start = record.start.as_ref().map(|start| timestamp("start", start)).transpose()?;
        let read_at = start.unwrap_or(written.saturating_sub(latency));
        let work = if start.is_some() && record.queue_ms.is_none() {
            RecordedWork::Static { cpu }
        } else {
            let [queue, wait, load] =
                [("queue_ms", record.queue_ms), ("wait_ms", record.wait_ms), ("load_ms", record.load_ms)]
                    .map(|(name, millis)| required(name, millis.or(Some(0.0))));
            let (queue, wait, load) = (queue?, wait?, load?);
            let load = if load < SHORTEST_LOAD { 0 } else { load };
            // CPU time that does not fit in the request's callbacks was used between its answer and its record, or
            // else beside it while it waited.
            let callbacks = cpu.min(latency.saturating_sub(queue + wait));
            let tasks = if wait > 0 {
                (cpu - callbacks).saturating_sub(written.saturating_sub(read_at).saturating_sub(latency))
            } else {
                0
            };
            account.requests += 1;
            RecordedWork::Request(RequestTimes {
                load,
                callbacks,
                wait,
                tasks,
                after: cpu - callbacks - tasks,
            })
        };
        let at = read_at.saturating_sub(required("socket_ms", record.socket_ms.or(Some(0.0)))?);
        self.recording.add(RecordedJob { at, tenant, work })
    }

    fn finish(mut self) -> Recording {
        self.recording.entries.sort_by_key(|entry| entry.at);
        self.count_each_load_once();
        let left_out = self.share_out_background();
        let mut recording = self.recording.finish();
        if self.imprecise > 0 {
            recording.caveats.push(format!(
                "there is no `start` in {} of the records, so their arrivals are known only to the millisecond, and their waits for I/O are left out",
                self.imprecise
            ));
        }
        if self.unserved > 0 {
            recording.caveats.push(format!(
                "{} of the requests were refused or abandoned before they ran. Their sizes are unknown, so they are left out",
                self.unserved
            ));
        }
        let part = left_out as f64 / (left_out as f64 + recording.cpu as f64);
        if part > 0.05 {
            let percent = part * 100.0;
            recording
                .caveats
                .push(format!("{percent:.0}% of the CPU time belongs to no request, and is left out"));
        }
        recording
    }

    /// Requests that wait for the same load each record it. Only the first keeps it, and the rest will queue behind that.
    fn count_each_load_once(&mut self) {
        for (at, tenant, times) in requests(&mut self.recording) {
            let account = &mut self.accounts[tenant];
            let loaded_at = account.loaded_at.max(at.saturating_add(times.load));
            times.load = loaded_at - account.loaded_at.max(at);
            account.loaded_at = loaded_at;
            account.loading = account.loading.saturating_add(times.load);
        }
    }

    /// Gives each tenant's background time to its loads, and the rest in equal parts to its requests. Returns the time
    /// that none could take.
    fn share_out_background(&mut self) -> Nanos {
        let share_of = |account: &TenantAccount| {
            let rest = account.background.saturating_sub(account.loading);
            rest.checked_div(account.requests).unwrap_or(0).min(MAX_BACKGROUND_SHARE)
        };
        for (_, tenant, times) in requests(&mut self.recording) {
            let account = &self.accounts[tenant];
            if account.background == 0 {
                // The record of the load's CPU time has yet to be written.
                times.wait += std::mem::take(&mut times.load);
            } else if account.loading > account.background {
                times.load =
                    (times.load as f64 * account.background as f64 / account.loading as f64) as Nanos;
            }
            times.after += share_of(account);
        }
        let left_out = |account: &TenantAccount| {
            account.background.saturating_sub(account.loading) - share_of(account) * account.requests
        };
        self.accounts.iter().map(left_out).fold(0, Nanos::saturating_add)
    }
}

/// The arrival, tenant and times of each request that an isolate answered.
fn requests(recording: &mut Recording) -> impl Iterator<Item = (Nanos, usize, &mut RequestTimes)> {
    recording.entries.iter_mut().filter_map(|entry| match &mut entry.work {
        RecordedWork::Request(times) => Some((entry.at, entry.tenant, times)),
        _ => None,
    })
}

fn required(name: &str, millis: Option<f64>) -> Result<Nanos, String> {
    let millis = millis.ok_or_else(|| format!("the record has no `{name}`"))?;
    let time = (millis * 1e6).round();
    let is_valid = (0.0..=LONGEST_TIME as f64).contains(&time);
    is_valid
        .then_some(time as Nanos)
        .ok_or_else(|| format!("`{name}` must be from 0 to a week, not {millis:?}"))
}

/// A setting that the log leaves out when it is 1.
fn count(name: &str, number: Option<f64>) -> Result<NonZeroU32, String> {
    let number = number.unwrap_or(1.0);
    let count = NonZeroU32::new(number as u32).filter(|count| f64::from(count.get()) == number);
    count.ok_or_else(|| format!("`{name}` must be a whole number of 1 or more, not {number:?}"))
}
