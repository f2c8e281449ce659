//! `isoproc dev`, which serves one project and reloads it on save.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::path::PathBuf;

use clap::Parser;

use super::engine::EngineArgs;
use super::serve::{address, run_server};
use crate::serve::{DevProject, LogFormat, Mode, Options};

/// Serves one project on localhost, reloads it on save, and shows its errors in the browser.
#[derive(Parser)]
#[command(name = "isoproc dev", bin_name = "isoproc dev", args_override_self = true)]
pub struct DevArgs {
    /// The project's folder
    #[arg(value_name = "PROJECT", default_value = ".")]
    project: PathBuf,
    /// Where clients connect. A port alone is on loopback
    #[arg(long, visible_alias = "port", value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// The entry, as the setting `main` names it
    #[arg(long, value_name = "FILE")]
    main: Option<PathBuf>,
    /// The folder of static files, as the setting `assets` names it
    #[arg(long, value_name = "FOLDER")]
    assets: Option<PathBuf>,
    /// Where KV's data is kept [default: PROJECT/.isoproc]
    #[arg(long, value_name = "FOLDER")]
    state: Option<PathBuf>,
    #[arg(long, hide = true)]
    worker: bool,
    #[command(flatten)]
    engine: EngineArgs,
}

/// `words` are the arguments from which `args` came.
pub fn main(args: DevArgs, words: Vec<OsString>) -> u8 {
    let DevArgs { project, listen, main, assets, state, worker, engine } = args;
    run_server(&engine, worker, || {
        let unreadable = |error| format!("cannot read the folder {}: {error}", project.display());
        let folder = project.read_dir().and_then(|_| project.canonicalize()).map_err(unreadable)?;
        let (Some(directory), Some(name)) =
            (folder.parent(), folder.file_name().and_then(|name| name.to_str()))
        else {
            return Err(format!(
                "{} cannot be a project: its folder needs a name in UTF-8",
                folder.display()
            ));
        };
        Ok(Options {
            directory: directory.into(),
            state,
            dev_project: Some(DevProject { name: name.into(), main, assets }),
            mode: Mode::Serve { listen, admin: None, admin_token: None, access_log: None },
            log_format: LogFormat::Text,
            worker_arguments: ["dev".into(), "--worker".into()].into_iter().chain(words).collect(),
        })
    })
}
