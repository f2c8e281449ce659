//! `isoproc builtins`, which lists the builtin modules and the native bindings.

use std::io::Write;

use crate::bindings::BINDINGS;
use crate::engine::builtins::{BUILTINS, SNAPSHOTS, find};
use crate::loader::builtin_names;

/// Lists first what scripts can import, then the private modules by their folder, then the bindings.
pub fn main() -> u8 {
    let public = builtin_names().map(|name| {
        let (name, id) = match name.trim_start_matches("node:") {
            "isoproc" => (name.to_owned(), "isoproc/index".to_owned()),
            "isoproc/host" => (name.to_owned(), name.to_owned()),
            name => (format!("node:{name}"), format!("node/{name}")),
        };
        row(&name, if find(&id).is_some() { "public" } else { "unsupported" }, in_snapshot(&id))
    });
    let private = BUILTINS.iter().filter_map(|builtin| {
        let kind = builtin.id.split('/').next().filter(|folder| !["node", "isoproc"].contains(folder))?;
        Some(row(builtin.id, kind, in_snapshot(builtin.id)))
    });
    let native = BINDINGS.iter().map(|binding| row(binding.name, "native", "no"));
    let table = row("NAME", "KIND", "SNAPSHOT") + &public.chain(private).chain(native).collect::<String>();
    // The write fails if the reader has closed the pipe, as `head` does.
    let _ = std::io::stdout().write_all(table.as_bytes());
    0
}

fn row(name: &str, kind: &str, snapshot: &str) -> String {
    format!("{name:64} {kind:12} {snapshot}\n")
}

fn in_snapshot(id: &str) -> &'static str {
    if SNAPSHOTS.iter().any(|snapshot| snapshot.has(id)) { "yes" } else { "no" }
}
