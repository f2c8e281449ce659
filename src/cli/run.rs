//! `isoproc run`, and the forms without a command: `-e`, `-p`, `--test`, `--watch`, standard input and the REPL.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::fd::FromRawFd;
use std::path::Path;
use std::sync::Arc;

use super::args::{self, Args, RunOptions};
use super::process::{fail, raise_limit, warn};
use super::{code_cache, node_options, profiles};
use crate::debugger::Debugger;
use crate::program::{CommandLine, ProfileFiles};
use crate::runtime::{Error, Script, dump_on_sigquit, exit};
use crate::sched::trace::TraceFile;
use crate::sched::{Config, Observer, STACK_SIZE};

/// The exit code for a bad option, which is the one that clap uses.
const BAD_OPTION: u8 = 2;

/// What a shell reports for a program that aborted, as Node does when it runs out of memory.
const OUT_OF_MEMORY: u8 = 134;

const WATCH_MODE: &str = "internal/watch/main";

pub fn main(args: &Args) -> u8 {
    if let Some(reason) = args.options.node.refusal() {
        args::fail(&reason);
    }
    let profiles = match profiles::prepare(&args.options.node) {
        Ok(profiles) => profiles,
        Err(error) => return fail(error, BAD_OPTION),
    };
    let script = match script(args, profiles.clone()) {
        Ok(script) => script,
        Err(error) => return fail(format_args!("cannot read the script from standard input: {error}"), 1),
    };
    // Node raises this limit too. Rust's own start-up does the rest of what Node's does: it opens `/dev/null` on a
    // closed descriptor 0 to 2, and ignores `SIGPIPE`.
    raise_limit(libc::RLIMIT_NOFILE, libc::RLIM_INFINITY);
    let config = match args.options.engine.trace.as_deref().map(start_trace).transpose() {
        Ok(observer) => Config { observer, ..args.options.engine.config() },
        Err(error) => return fail(error, BAD_OPTION),
    };
    let conditions = args.options.node.values("conditions").map(String::from).collect();
    let debugger = match debugger(args) {
        Ok(debugger) => debugger,
        Err(error) => return fail(error, 1),
    };
    let launcher =
        args.options.engine.start_with(&config, Some(debugger.clone())).with_conditions(conditions);
    launcher.catch_traps();

    let main = async move {
        dump_on_sigquit();
        debugger.serve();
        let outcome = launcher.run(script).await;
        if let Some(profiles) = profiles {
            profiles.finish().await;
        }
        exit(match outcome {
            Ok(code) => code,
            Err(error @ Error::OutOfMemory(_)) => fail(error, OUT_OF_MEMORY).into(),
            Err(error) => fail(error, 1).into(),
        });
    };
    // Any isolate may run on m0, so this thread can be m0 only if its stack can grow as large as an M's.
    let booted = if raise_limit(libc::RLIMIT_STACK, STACK_SIZE as _) {
        config.boot(main)
    } else {
        config.block_on(main)
    };
    booted.map_or_else(|error| fail(format_args!("cannot start the scheduler: {error}"), 1), |()| 1)
}

/// A program that starts without an open port can still open one, with `node:inspector`.
fn debugger(args: &Args) -> Result<Arc<Debugger>, String> {
    let RunOptions { inspect, node, .. } = &args.options;
    // Watch mode passes the options on to the process that it starts.
    if supervisor(args) == Some(WATCH_MODE) {
        return Ok(inspect.debugger(None));
    }
    // A child process inherits the options from a parent that has the port, and must run all the same.
    let is_inherited = !args.exec_argv.iter().any(|word| word.starts_with("--inspect"))
        || node.has("test-child")
        || std::env::var_os("NODE_CHANNEL_FD").is_some();
    match inspect.listen() {
        Err(error) if is_inherited => {
            warn(format_args!("going on without a debugger: {error}"));
            Ok(inspect.debugger(None))
        }
        listener => Ok(inspect.debugger(listener?)),
    }
}

fn start_trace(path: &Path) -> io::Result<Arc<dyn Observer>> {
    Ok(TraceFile::create(path)?.record("isoproc", |problem| warn(problem))?)
}

fn script(args: &Args, profiles: Option<Arc<ProfileFiles>>) -> io::Result<Script> {
    let Args { options, program, .. } = args;
    let script = match (supervisor(args), args.eval.as_ref().or(args.print.as_ref()), program.split_first()) {
        (Some(id), ..) => Script::builtin(id).args(program),
        (None, Some(code), _) => Script::source("[eval]", code).args(program),
        (None, None, Some((file, rest))) if file != "-" => {
            if options.input_type.is_some() {
                args::fail(
                    "--input-type is for --eval, --print and standard input. A file has its extension.",
                );
            }
            Script::file(file).args(rest)
        }
        (None, None, None) if args.interactive || (io::stdin().is_terminal() && !args.check) => {
            Script::repl()
        }
        (None, None, _) => Script::source("[stdin]", read_stdin()?).args(program),
    };
    let script = options.require.iter().fold(script, Script::require);
    let script = options.import.iter().fold(script, Script::import);
    let mut script = env_files(args).fold(script, Script::env_file);
    if let Some(format) = &options.input_type {
        script = script.module(format == "module");
    }
    let script = script.code_cache(code_cache::open(options.code_cache.as_deref()));
    let script = script.report_loads(options.node.number("watch-report").map(inherited_file));
    let script = script.command_line(CommandLine {
        ends_process: true,
        exec_argv: args.exec_argv.clone(),
        flags: options.node.words(),
        allowed_names: node_options::allowed_names().collect::<Vec<_>>().join(" "),
        limits: options.node.isolate_limits(),
        profiles,
    });
    Ok(script.print(args.print.is_some()).check_only(args.check))
}

/// The builtin module that runs the arguments, if they are not to be run directly.
fn supervisor(args: &Args) -> Option<&'static str> {
    let flags = &args.options.node;
    let (option, id) = if flags.has("test-child") || flags.has("watch-report") {
        // A supervisor has started this process, which may have the supervisor's options from `ISOPROC_OPTIONS`.
        return None;
    } else if flags.has("test") {
        ("--test", "internal/test_runner/main")
    } else if flags.has("watch") || flags.has("watch-path") {
        ("--watch", WATCH_MODE)
    } else {
        return None;
    };
    if args.eval.is_some() || args.print.is_some() || args.check || args.interactive {
        args::fail(&format!("{option} cannot be used with --eval, --print, --check or --interactive"));
    }
    if option == "--watch" && args.program.first().is_none_or(|file| file == "-") {
        args::fail("--watch needs a file");
    }
    Some(id)
}

fn env_files(args: &Args) -> impl Iterator<Item = &str> {
    let is_present = |path: &&str| {
        let is_missing = Path::new(path).try_exists().is_ok_and(|exists| !exists);
        if is_missing {
            warn(format_args!("{path} not found. Continuing without it."));
        }
        !is_missing
    };
    let optional = args.options.node.values("env-file-if-exists").filter(is_present);
    args.options.env_file.iter().map(String::as_str).chain(optional)
}

/// Takes over a descriptor that the parent process has passed on.
pub fn inherited_file(fd: usize) -> File {
    let fd = fd as i32;
    // SAFETY: `fcntl` takes only numbers. An open descriptor without `FD_CLOEXEC` has no owner in this process.
    unsafe {
        if libc::fcntl(fd, libc::F_GETFD) != 0 {
            args::fail(&format!("the descriptor {fd} was not passed to this process"));
        }
        libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC);
        File::from_raw_fd(fd)
    }
}

fn read_stdin() -> io::Result<String> {
    /// The loader's limit for a file.
    const LIMIT: u64 = 128 << 20;
    let mut bytes = Vec::new();
    let length = io::stdin().take(LIMIT + 1).read_to_end(&mut bytes)?;
    if length as u64 > LIMIT {
        return Err(io::Error::other("it is over the limit of 128 MiB"));
    }
    Ok(encoding_rs::UTF_8.decode_with_bom_removal(&bytes).0.into_owned())
}
