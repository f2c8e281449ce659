//! A user's script as the subject of an experiment.
//!
//! Each run is a child process, since a script may never end, may crash, and warms V8 for the next.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use humantime::format_duration;

use crate::cli::process::{fail, raise_limit, warn};
use crate::lab::{Error, Experiment, Recorder, Run, Subject, Trial};
use crate::runtime::{Launcher, Script, exit};
use crate::sched::trace::TraceFile;
use crate::sched::{G, Observer};

pub struct ScriptSubject<'a> {
    path: String,
    arguments: &'a [String],
    /// A trace that each run joins.
    trace: Option<&'a Path>,
}

impl Subject for ScriptSubject<'_> {
    fn name(&self) -> &str {
        &self.path
    }

    fn check(&self, trial: &Trial) -> Result<(), Error> {
        let reason = if trial.experiment.simulate.is_some() {
            "--simulate cannot run a script. Describe its load in a .toml file".into()
        } else if trial.load.is_some() {
            "--load does not apply to a script, which makes its own load".into()
        } else if let Err(reason) = super::check_for_isolates(trial.contender) {
            reason
        } else if let Err(error) = File::open(&self.path) {
            format!("cannot read {}: {error}", self.path)
        } else {
            return Ok(());
        };
        Err(Error::Invalid(reason))
    }

    fn run(&self, trial: &Trial) -> Result<Run, Error> {
        let Experiment { duration, warmup, record_tasks, .. } = *trial.experiment;
        let child = Command::new(std::env::current_exe()?)
            .args(["lab", &format!("--trial={}", trial.contender.name)])
            .arg(Path::new(".").join(&self.path))
            .arg(format!("--sched={}", trial.contender.config.knobs))
            .arg(format!("--procs={}", trial.procs.get()))
            .arg(format!("--duration={}", format_duration(duration)))
            .arg(format!("--warmup={}", format_duration(warmup)))
            .args(record_tasks.then_some("--csv"))
            .args(self.trace.into_iter().flat_map(|path| ["--trace".into(), Path::new(".").join(path)]))
            .arg("--")
            .args(self.arguments)
            // The options in `ISOPROC_OPTIONS` are already among the arguments above.
            .env_remove("ISOPROC_OPTIONS")
            .stderr(Stdio::inherit())
            .output()?;
        let failure =
            |what| io::Error::other(format!("under {}, {} {what}", trial.contender.name, self.path));
        if !child.status.success() {
            return Err(failure(format!("failed ({})", child.status)).into());
        }
        let run: Run = serde_json::from_slice(&child.stdout).map_err(io::Error::from)?;
        if run.window.is_empty() {
            return Err(failure("ended within the warm-up. Shorten --warmup".into()).into());
        }
        Ok(run)
    }
}

impl<'a> ScriptSubject<'a> {
    pub fn new(path: &Path, arguments: &'a [String]) -> Self {
        Self { path: path.to_string_lossy().into(), arguments, trace: None }
    }

    /// The same script, with each run added to a trace that exists.
    pub fn traced<'b>(&'b self, trace: Option<&'b Path>) -> ScriptSubject<'b> {
        ScriptSubject { path: self.path.clone(), arguments: self.arguments, trace }
    }

    /// In the child: runs the script until it exits or its time is over, prints the [`Run`], and exits.
    pub fn measure(&self, experiment: &Experiment, name: &str) -> Result<(), Error> {
        // A script that spins must not outlive an experiment that is killed.
        // SAFETY: `prctl` must get the arguments that its option expects. This option takes a signal's number.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
        let mut results = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        let nowhere = File::create("/dev/null")?;
        // SAFETY: `dup2` must not close a descriptor that a value owns. Nothing owns standard output, which stays
        // open, and nothing has been written to it.
        unsafe { libc::dup2(nowhere.as_raw_fd(), libc::STDOUT_FILENO) };
        raise_limit(libc::RLIMIT_NOFILE, libc::RLIM_INFINITY);

        let trace = self
            .trace
            .map(|path| TraceFile::join(path)?.record(name, |problem| warn(problem)))
            .transpose()?;
        let contender = &mut experiment.contenders[0].clone();
        contender.config.observer = trace.clone().map(|trace| trace as _);
        let procs = experiment.procs[0];
        let trial = Trial { experiment, contender, procs, load: None, repeat: 0 };
        let launcher = Launcher::new(&trial.config());
        launcher.catch_traps();
        let script = Script::file(&self.path).args(self.arguments);
        // Only isolates can be interrupted. Other Gs are the runtime's own.
        let (recorder, config) = Recorder::start_for(&trial, G::is_interruptible);
        let (ended, ending) = mpsc::channel();
        std::thread::spawn(move || ended.send(config.block_on(async move { launcher.run(script).await })));

        let outcome = ending.recv_timeout(Duration::from_nanos(trial.window().end));
        let run = recorder.finish();
        if let Some(trace) = trace {
            trace.finish();
        }
        let code = outcome.unwrap_or(Ok(Ok(0)))?.unwrap_or_else(|error| fail(error, 1).into());
        results.write_all(&serde_json::to_vec(&run).map_err(io::Error::from)?)?;
        exit(code)
    }
}
