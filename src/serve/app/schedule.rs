//! The schedule that a wrangler file declares under `triggers`.

use std::path::{Path, PathBuf};

use super::document::Node;
use super::project::Project;
use super::wrangler;
use crate::serve::cron::{CronExpression, read_triggers};
use crate::serve::protocol::Spec;
use crate::spanned::{Mistake, ParseResult};

#[derive(Default)]
pub struct DeclaredSchedule {
    pub crons: Vec<String>,
    pub warnings: Vec<String>,
}

impl DeclaredSchedule {
    /// Reads the table `triggers`. `place` adds the file and the line to a warning.
    pub(super) fn read(triggers: &Node, place: impl Fn(Mistake) -> String) -> ParseResult<Self> {
        let mut schedule = Self::default();
        for (expression, node) in read_triggers(triggers)? {
            if !expression.ever_occurs() {
                schedule.warnings.push(place(node.mistake(never_occurs(&expression))));
            }
            schedule.crons.push(expression.text);
        }
        if let Some(other) =
            triggers.entries()?.iter().find(|entry| entry.key != "crons" && !entry.is_empty())
        {
            let warning = format!("`triggers.{}` is not applied: only `crons` is", other.key.escape_debug());
            schedule.warnings.push(place(other.mistake(warning)));
        }
        Ok(schedule)
    }

    /// The schedule of a tenant's wrangler file, as far as it counts. If the operator has set one, the file's is not
    /// used, and its mistakes do not matter.
    pub(super) fn in_force(declared: Option<Result<Self, String>>, spec: &Spec) -> Result<Self, String> {
        let Some(own) = &spec.crons else { return declared.unwrap_or_else(|| Ok(Self::default())) };
        let own = own.iter().filter_map(|text| CronExpression::parse(text).ok());
        let warnings = own.filter(|expression| !expression.ever_occurs()).map(|it| never_occurs(&it));
        Ok(Self { crons: Vec::new(), warnings: warnings.collect() })
    }
}

fn never_occurs(expression: &CronExpression) -> String {
    format!("the cron expression {:?} never occurs", expression.text)
}

/// The warning for an app whose schedule will not be followed.
pub(super) fn why_not_run(has_code: bool, is_dev: bool) -> Option<String> {
    if !has_code {
        Some("it has `triggers.crons` and no code, so every run fails".into())
    } else if is_dev {
        Some(
            "`isoproc dev` does not follow `triggers.crons`: request /cdn-cgi/local/scheduled to start a run"
                .into(),
        )
    } else {
        None
    }
}

/// The cron expressions of the project in `home`, and the files that were read to find them.
pub fn read_crons(home: &Path) -> (Result<Vec<String>, String>, Vec<PathBuf>) {
    let project = Project::new(home);
    // The folder of static files has no bearing on the schedule, so it need not exist.
    let schedule =
        wrangler::find(&project, true).and_then(|wrangler| wrangler.and_then(|it| it.schedule).transpose());
    let files = project.reader.loaded_files().into_iter().map(|file| file.path);
    (schedule.map(|schedule| schedule.unwrap_or_default().crons), files.collect())
}
