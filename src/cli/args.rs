//! The command line's grammar.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};

use super::dev::DevArgs;
use super::engine::EngineArgs;
use super::lab::LabArgs;
use super::serve::ServeArgs;

const USAGE: &str = "\
isoproc [run] [OPTIONS] FILE [ARGS...]
       isoproc [OPTIONS] -e CODE [ARGS...]
       isoproc [OPTIONS] - [ARGS...]      Run the script on standard input
       isoproc [OPTIONS]                  The same, or the REPL on a terminal
       isoproc serve DIR [OPTIONS]        Serve a folder of tenants: see `isoproc serve --help`
       isoproc dev [PROJECT] [OPTIONS]    Serve one project as you edit it: see `isoproc dev --help`
       isoproc lab [WORKLOAD] [OPTIONS]   Compare scheduling policies: see `isoproc lab --help`
       isoproc builtins                   List the builtin modules and bindings";

/// Runs JavaScript, TypeScript and WebAssembly: thousands of isolates on a few threads.
#[derive(Parser)]
#[command(name = "isoproc", version, disable_version_flag = true, args_override_self = true, override_usage = USAGE)]
#[command(after_help = "ISOPROC_OPTIONS holds options that come before those on the command line.")]
pub struct Args {
    /// Run this code
    #[arg(short, long, value_name = "CODE", allow_hyphen_values = true, group = "mode")]
    pub eval: Option<String>,
    /// Run this code and print its value
    #[arg(short, long, value_name = "CODE", allow_hyphen_values = true, group = "mode")]
    pub print: Option<String>,
    /// Check the syntax and run nothing
    #[arg(short, long, group = "mode")]
    pub check: bool,
    /// Start the REPL, even if standard input is not a terminal
    #[arg(short, long, group = "mode", conflicts_with = "program")]
    pub interactive: bool,
    /// Print the version
    #[arg(short, short_alias = 'V', long, action = clap::ArgAction::Version)]
    version: (),
    #[command(flatten)]
    pub options: RunOptions,
    #[arg(trailing_var_arg = true, hide = true, value_name = "FILE")]
    pub program: Vec<String>,
}

// The options that `ISOPROC_OPTIONS` may hold too. This is not a doc comment, which clap would print as help.
#[derive(clap::Args)]
pub struct RunOptions {
    /// Load a CommonJS module first, in workers too
    #[arg(short, long, value_name = "MODULE")]
    pub require: Vec<String>,
    /// Load an ES module first, in workers too
    #[arg(long, value_name = "MODULE")]
    pub import: Vec<String>,
    /// Add the variables in this file to the environment
    #[arg(long, value_name = "FILE")]
    pub env_file: Vec<String>,
    /// The format of code that is not in a file [default: by its syntax]
    #[arg(long, value_name = "FORMAT", value_parser = ["commonjs", "module"])]
    pub input_type: Option<String>,
    /// Keep compiled code in this folder, or `off` for nowhere [default: ~/.cache/isoproc/code]
    #[arg(long, env = "ISOPROC_CODE_CACHE", value_name = "FOLDER")]
    pub code_cache: Option<PathBuf>,

    // Accepted for compatibility with Node. Stack traces follow source maps without this option.
    #[arg(long, hide = true)]
    enable_source_maps: bool,
    #[arg(long, hide = true, aliases = ["inspect-brk", "inspect-wait", "inspect-port"])]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "")]
    inspect: Option<String>,
    #[arg(long, hide = true, aliases = ["cpu-prof", "heap-prof", "prof-process"])]
    prof: bool,
    #[arg(long, hide = true, alias = "experimental-loader")]
    loader: Option<String>,

    #[command(flatten)]
    pub engine: EngineArgs,
}

pub enum Command {
    Run(Box<Args>),
    /// `Serve` and `Dev` also carry the raw arguments, which are passed on to worker processes.
    Serve(Box<ServeArgs>, Vec<OsString>),
    Dev(Box<DevArgs>, Vec<OsString>),
    Lab(Box<LabArgs>),
    Builtins,
}

/// Parses the process's arguments, and exits with a message if they are wrong.
pub fn parse() -> Command {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    words.splice(1..1, words_from_environment());
    let args = Args::parse_from(&words);
    // Options may come on both sides of a command's name, so the name is removed and the rest is parsed again.
    let command = args.program.first().filter(|_| args.eval.is_none() && args.print.is_none());
    let command = command.map(String::as_str);
    if matches!(command, Some("run" | "serve" | "dev" | "lab")) {
        words.remove(words.len() - args.program.len());
    }
    match command {
        Some("run") => {
            let args = Args::parse_from(&words);
            if args.program.is_empty() && args.eval.is_none() && args.print.is_none() {
                fail("`isoproc run` needs a file");
            }
            Command::Run(Box::new(args))
        }
        Some("serve") => Command::Serve(Box::new(ServeArgs::parse_from(&words)), words.split_off(1)),
        Some("dev") => Command::Dev(Box::new(DevArgs::parse_from(&words)), words.split_off(1)),
        Some("lab") => Command::Lab(Box::new(LabArgs::parse_from(&words))),
        Some("builtins") if args.program.len() > 1 => fail("`isoproc builtins` takes no arguments"),
        Some("builtins") => Command::Builtins,
        _ => Command::Run(Box::new(args)),
    }
}

fn words_from_environment() -> Vec<OsString> {
    let Some(text) = std::env::var_os("ISOPROC_OPTIONS") else { return Vec::new() };
    let words = shlex::split(&text.to_string_lossy())
        .unwrap_or_else(|| fail("ISOPROC_OPTIONS has a quote that is not closed"));
    let grammar = clap::Command::new("ISOPROC_OPTIONS")
        .no_binary_name(true)
        .disable_help_flag(true)
        .args_override_self(true);
    <RunOptions as clap::Args>::augment_args(grammar).get_matches_from(&words);
    words.into_iter().map(OsString::from).collect()
}

pub fn fail(message: &str) -> ! {
    Args::command().error(ErrorKind::InvalidValue, message).exit()
}

impl RunOptions {
    /// Why one of Node's options cannot be honoured, if it was given.
    pub fn refusal(&self) -> Option<&'static str> {
        let refusals = [
            (self.inspect.is_some(), "--inspect is not supported: isoproc has no debugger"),
            (self.prof, "--prof is not supported: isoproc has no profiler"),
            (self.loader.is_some(), "--loader is not supported: isoproc has no loader hooks"),
        ];
        refusals.into_iter().find_map(|(given, reason)| given.then_some(reason))
    }
}
