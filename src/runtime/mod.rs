//! The embedding API, which wires the scheduler, the engine, the bindings and the loader together.
//!
//! A [`Runtime`] is a [`Launcher`] with a scheduler of its own. The command line and the server boot
//! theirs themselves, and use the launcher directly.

mod error;
mod handler;
mod isolate;
mod jobs;
mod launcher;
mod limits;
mod module;
mod observer;
mod pending;
mod policy;
mod process;
mod script;
mod signals;

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{fmt, thread};

pub use error::{Error, Exception};
pub(crate) use handler::Handler;
pub use isolate::Isolate;
use jobs::Jobs;
pub(crate) use launcher::Launcher;
pub use limits::{CallLimits, Limits};
pub use module::{HostError, Module, Stream};
pub use pending::Pending;
pub(crate) use policy::ScriptPolicy;
pub(crate) use process::{dump_on_sigquit, exit};
pub use script::Script;
pub(crate) use signals::Signals;

use crate::sched::{self, Config, STACK_SIZE};

/// How long shutting down waits for code that has not noticed its end. It is well over the time after
/// which the scheduler gives up on such code.
const GRACE: Duration = Duration::from_secs(5);

/// How often a shutdown checks whether the scheduler has finished.
const TICK: Duration = Duration::from_millis(1);

/// Runs isolates on threads of its own. Any thread or executor may use it.
///
/// Dropping it [shuts it down](Self::shutdown).
pub struct Runtime {
    launcher: Launcher,
    jobs: Arc<Jobs>,
}

impl Runtime {
    /// A runtime that runs as many isolates at once as the process has CPUs.
    pub fn new() -> Result<Self, Error> {
        Self::with_config(Config::default())
    }

    /// A runtime with these settings for its scheduler.
    pub fn with_config(config: Config) -> Result<Self, Error> {
        if !config.knobs.preemption {
            return Err(Error::Invalid("a runtime cannot enforce limits without preemption".into()));
        }
        let launcher = Launcher::new(&config);
        let (booted, booting) = mpsc::channel();
        let m0 = thread::Builder::new().name("isoproc-m0".into()).stack_size(STACK_SIZE).spawn(move || {
            if let Err(error) = config.boot(main(booted.clone())) {
                _ = booted.send(Err(error));
            }
        });
        let jobs = m0.and_then(|_| booting.recv().expect("m0 reports how the boot went"));
        Ok(Self { launcher, jobs: jobs.map_err(|error| Error::Start(error.to_string()))? })
    }

    /// Lets the process survive the scripts that make V8 trap, and lets limits stop code that ignores V8's
    /// interrupts. Call it before running code that may be hostile.
    ///
    /// It takes over `SIGTRAP`, and `SIGRTMIN` to `SIGRTMIN + 2`, for the whole process and for good.
    pub fn catch_traps(&self) {
        self.launcher.catch_traps();
    }

    /// Loads a module in a new isolate, which is then ready for calls.
    pub fn start(&self, module: Module) -> Pending<Isolate> {
        Pending::new(self.jobs.run("start", Isolate::start(self.launcher.clone(), self.jobs.clone(), module)))
    }

    /// Runs a program to its end, as `isoproc run` does, and gives its exit code.
    pub fn run(&self, script: Script) -> Pending<i32> {
        let launcher = self.launcher.clone();
        Pending::new(self.jobs.run("run", async move { launcher.run(script).await }))
    }

    /// Ends every isolate, and waits for the scheduler's threads to finish. Calls in flight, and any later
    /// ones, fail with [`Error::ShutDown`].
    ///
    /// It blocks, usually for a few milliseconds. After some seconds it leaves behind the threads that are
    /// [stuck](Error::Stuck).
    pub fn shutdown(self) -> Result<(), Error> {
        self.stop()
    }

    fn stop(&self) -> Result<(), Error> {
        if !self.jobs.close() {
            return Ok(());
        }
        let deadline = Instant::now() + GRACE + Duration::from_secs(1);
        loop {
            match self.jobs.scheduler.live_threads() {
                0 => return Ok(()),
                stuck if Instant::now() > deadline => return Err(Error::Stuck(stuck)),
                _ => thread::sleep(TICK),
            }
        }
    }
}

/// The main G. The scheduler stops when it returns.
async fn main(booted: mpsc::Sender<std::io::Result<Arc<Jobs>>>) {
    let jobs = Jobs::new();
    _ = booted.send(Ok(jobs.clone()));
    jobs.closing().await;
    // Isolates need a turn to end in, and those that do not answer need sysmon.
    let quiet = async {
        while !jobs.scheduler.is_quiet() {
            sched::sleep(TICK).await;
        }
    };
    sched::within(GRACE, quiet).await;
    sched::finish_observing();
}

impl Drop for Runtime {
    fn drop(&mut self) {
        _ = self.stop();
    }
}

impl fmt::Debug for Runtime {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Runtime").finish_non_exhaustive()
    }
}
