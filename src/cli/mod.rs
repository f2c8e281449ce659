//! Arguments, signals and exit codes, with one file or folder for each command.

mod args;
mod builtins;
mod code_cache;
mod dev;
mod engine;
mod inspect;
mod lab;
mod node_flags;
mod node_options;
mod process;
mod profiles;
mod run;
mod serve;

use std::process::ExitCode;

use args::Command;

/// Does what the process's arguments say. Most commands end the process themselves.
pub fn main() -> ExitCode {
    match args::parse() {
        Command::Run(args) => run::main(&args),
        Command::Serve(args, words) => serve::main(*args, words),
        Command::Dev(args, words) => dev::main(*args, words),
        Command::Lab(args) => lab::main(&args),
        Command::Builtins => builtins::main(),
    }
    .into()
}
