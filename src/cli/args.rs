//! The command line's grammar.

use std::time::Duration;

use isoproc::sched::{Config, Procs};

/// Runs JavaScript: thousands of isolates on a few threads.
#[derive(clap::Parser)]
#[command(name = "isoproc", version)]
pub struct Args {
    #[command(flatten)]
    pub scheduler: SchedulerArgs,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a JavaScript or TypeScript file
    Run {
        /// The file, then the arguments for it
        #[arg(required = true, trailing_var_arg = true, value_name = "FILE")]
        program: Vec<String>,
    },
}

#[derive(clap::Args)]
#[command(next_help_heading = "Scheduler")]
pub struct SchedulerArgs {
    /// How many isolates may run at once [default: the number of CPUs]
    #[arg(long, global = true, env = "ISOMAXPROCS", value_name = "N", allow_negative_numbers = true, value_parser = procs)]
    procs: Option<Procs>,
    /// The most threads that the scheduler may start
    #[arg(long, global = true, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u16).range(1..=10_000))]
    max_threads: u16,
    /// Tie each processor to a core
    #[arg(long, global = true)]
    pin: bool,
    /// Print the scheduler's state to standard error this often, as in 1s or 100ms
    #[arg(long, global = true, value_name = "PERIOD", value_parser = period)]
    schedtrace: Option<Duration>,
}

impl SchedulerArgs {
    pub fn config(&self) -> Config {
        Config {
            procs: self.procs,
            max_threads: self.max_threads.into(),
            pin: self.pin,
            schedtrace: self.schedtrace,
            ..Config::default()
        }
    }
}

fn procs(text: &str) -> Result<Procs, String> {
    text.parse().map_err(|error| format!("{error}, in --procs and in ISOMAXPROCS"))
}

fn period(text: &str) -> Result<Duration, &'static str> {
    let period = humantime::parse_duration(text).ok().filter(|period| *period >= Duration::from_millis(1));
    period.ok_or("it must be a time of at least 1ms, with its unit, such as 1s or 100ms")
}
