//! `--check`: loading tenants, and printing what came of each.

use std::io::Write;
use std::sync::Arc;

use super::{Check, ServeError, Supervisor};
use crate::serve::app::NO_ENTRY;
use crate::serve::protocol::SupervisorMessage;
use crate::serve::settings::CandidateCode;

/// Prints a line for each tenant, and fails if any did.
pub async fn run(supervisor: &Arc<Supervisor>, Check { tenant, source }: Check) -> Result<(), ServeError> {
    let (folders, named) = {
        let mut catalog = supervisor.catalog.lock().await;
        // Discard the problems found so far, since each is reported below with its tenant.
        catalog.take_changes();
        (catalog.folders().clone(), catalog.named().cloned().collect::<std::collections::BTreeSet<_>>())
    };
    let names: Vec<_> =
        tenant.clone().map_or_else(|| folders.union(&named).cloned().collect(), |name| vec![name]);
    let candidate = source.clone().map(CandidateCode::Folder);
    let mut checked = 0;
    let mut failed = 0;
    for name in names {
        let outcome =
            supervisor.deploy(&name, candidate.as_ref(), |spec| SupervisorMessage::Check(spec.into())).await;
        let catalog = supervisor.catalog.lock().await;
        let lines = match outcome.or_else(|| catalog.mistake(&name).map(Err)) {
            Some(Ok(release)) => {
                let warnings = release
                    .warnings
                    .into_iter()
                    .chain(catalog.unreachable(&name).filter(|_| source.is_none()));
                warnings.fold(format!("ok, version {}", release.version), |text, warning| {
                    format!("{text}\nwarning: {warning}")
                })
            }
            None if tenant.is_none() && !folders.contains(&name) => {
                "warning: it has settings, but no folder".into()
            }
            // `node_modules` is no tenant: it usually holds packages that tenants share.
            None if tenant.is_none() && name == "node_modules" => continue,
            None if tenant.is_none() => {
                print(&name, &format!("warning: it is not served, since it {NO_ENTRY}"));
                continue;
            }
            None if name.contains('/') => {
                return Err(ServeError(format!(
                    "{name} is not a tenant's name. To check a folder, use --check NAME --from FOLDER"
                )));
            }
            None => {
                let folder = source.unwrap_or_else(|| supervisor.directory.join(&name));
                return Err(ServeError(format!("{} {NO_ENTRY}", folder.display())));
            }
            Some(Err(error)) => {
                failed += 1;
                format!("failed\n{error}")
            }
        };
        checked += 1;
        print(&name, &lines);
    }
    match (checked, failed) {
        (0, _) => Err(ServeError(format!(
            "{} has no tenants, which would be folders in it that each hold a project",
            supervisor.directory.display()
        ))),
        (_, 0) => Ok(()),
        _ => Err(ServeError(format!("{failed} of {checked} tenants failed the check"))),
    }
}

fn print(name: &str, lines: &str) {
    let printable: String =
        lines.chars().map(|c| if c.is_control() && c != '\n' { ' ' } else { c }).collect();
    // The write fails when the reader has closed the pipe, as `head` does.
    let _ = writeln!(std::io::stdout(), "{}: {}", name.escape_debug(), printable.replace('\n', "\n  "));
}
