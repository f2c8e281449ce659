//! Reporting a program whose isolates all wait for one another.
//!
//! When the program goes quiet, each isolate that has used a channel or a task is asked what it waits for. When the
//! program goes quiet again, every isolate has answered, and the program ends if any reported a wait.

use std::sync::Arc;

use slab::Slab;

use crate::engine::event_loop::callback;
use crate::engine::native::{Binding, Js, Result, natives};
use crate::engine::realm::{Realm, RealmState};
use crate::engine::{Exit, IsolateHandle};
use crate::program::{IsolateInfo, Program};
use crate::program::{OutputStream, SharedState};
use crate::sched::UnstoppableMutex;

pub const BINDING: Binding = Binding {
    name: "deadlock",
    natives: natives! {
        "enlist" => enlist(describe),
        "addWait" => add_wait(text),
        "addFailure" => add_failure(text),
    },
};

/// Go's exit code for a deadlock.
const DEADLOCKED: i32 = 2;
const MAX_FAILURES: usize = 3;
const MAX_WAITS: usize = 100;

#[derive(Default)]
pub struct Deadlock(UnstoppableMutex<DeadlockCheck>);

#[derive(Default)]
struct DeadlockCheck {
    reporters: Slab<Arc<IsolateHandle>>,
    asked: bool,
    /// Each reported wait, with the thread id of its isolate.
    waits: Vec<(u32, String)>,
    /// The last tasks that failed, one of which may have been about to wake the rest.
    failures: Vec<String>,
}

struct WaitReporter {
    program: Arc<Program>,
    key: usize,
    describe: v8::Global<v8::Function>,
}

impl RealmState for WaitReporter {
    fn release(&self) {
        self.program.state.get_or_default::<Deadlock>().0.lock().reporters.remove(self.key);
    }
}

impl SharedState for Deadlock {
    fn on_quiet(&self, program: &Program) {
        let mut check = self.0.lock();
        if std::mem::take(&mut check.asked) {
            let report = (!check.waits.is_empty()).then(|| check.report());
            drop(check);
            if let (Some(report), Some(main)) = (report, program.main.get()) {
                main.post(move |js| end_program(js, &report));
            }
        } else if !check.reporters.is_empty() {
            check.asked = true;
            let reporters: Vec<_> = check.reporters.iter().map(|(_, handle)| handle.clone()).collect();
            drop(check);
            program.busy_counter.begin();
            for handle in &reporters {
                handle.post(report_waits);
            }
            program.busy_counter.end();
        }
    }
}

impl DeadlockCheck {
    fn report(&mut self) -> String {
        self.waits.sort();
        let failures = self.failures.iter().map(|failure| format!("A task failed earlier: {failure}\n\n"));
        let waits = self.waits.iter().take(MAX_WAITS).map(|(_, wait)| format!("\n{wait}\n"));
        let more =
            self.waits.len().checked_sub(MAX_WAITS + 1).map(|more| format!("\n... and {} more\n", more + 1));
        failures
            .chain(["fatal error: all tasks are asleep - deadlock!\n".into()])
            .chain(waits)
            .chain(more)
            .collect()
    }
}

fn report_waits(js: &mut Js) -> Result<()> {
    callback(js, |js| {
        let realm = Realm::of(js);
        let Some(reporter) = realm.find::<WaitReporter>() else { return Ok(()) };
        let describe = v8::Local::new(js, &reporter.describe);
        realm.invoke(js, describe, &[]).map(drop)
    })
}

fn end_program(js: &mut Js, report: &str) -> Result<()> {
    // A failure to write the report is ignored, since there is nowhere else to report it.
    let _ = IsolateInfo::of(js).program.output.write(0, OutputStream::Error, report.as_bytes(), false);
    Realm::of(js).handle.stop(Exit::Code(DEADLOCKED));
    Ok(())
}

/// Registers this isolate for deadlock reports. `describe` must call `addWait` for everything that the isolate
/// waits for. Call this once per isolate.
fn enlist(js: &mut Js, describe: v8::Local<v8::Function>) -> Result<()> {
    let program = IsolateInfo::of(js).program.clone();
    let realm = Realm::of(js);
    let key = program.state.get_or_default::<Deadlock>().0.lock().reporters.insert(realm.handle.clone());
    realm.insert(WaitReporter { program, key, describe: v8::Global::new(js, describe) });
    Ok(())
}

fn add_wait(js: &mut Js, text: String) -> Result<()> {
    let info = IsolateInfo::of(js);
    info.program.state.get_or_default::<Deadlock>().0.lock().waits.push((info.thread_id, text));
    Ok(())
}

fn add_failure(js: &mut Js, text: String) -> Result<()> {
    let info = IsolateInfo::of(js);
    let failures = &mut info.program.state.get_or_default::<Deadlock>().0.lock().failures;
    if failures.len() == MAX_FAILURES {
        failures.remove(0);
    }
    failures.push(text);
    Ok(())
}
