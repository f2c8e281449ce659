//! What `--sched` may name: a preset or a policy in JavaScript, each with its knobs.

use std::path::Path;

use super::subjects::has_extension;
use crate::cli::process::fail;
use crate::lab::{Contender, Error, Experiment};
use crate::runtime::{ScriptPolicy, exit};
use crate::sched::sim::Simulation;
use crate::sched::{Config, Knobs, Ranking};

const POLICIES: [&str; 3] = ["js", "mjs", "cjs"];

pub fn contender(text: &str) -> Result<Contender, String> {
    let name = text.trim().trim_start_matches("preset=");
    // A path may have commas too, so the file is the shortest run of items that ends as a policy's name does.
    let ends = name.match_indices(',').map(|(end, _)| end).chain([name.len()]);
    let mut splits = ends.map(|end| name.split_at(end));
    let Some((path, settings)) = splits.find(|(path, _)| has_extension(Path::new(path), &POLICIES)) else {
        let knobs = text.parse::<Knobs>().map_err(|error| error.to_string())?;
        return Ok(Contender::knobs(if name.is_empty() { "fair" } else { name }, knobs));
    };
    let knobs = Knobs::FAIR.for_policy(path, settings).map_err(|error| error.to_string())?;
    let code = std::fs::read_to_string(path).map_err(|error| format!("cannot read {path}: {error}"))?;
    let config = ScriptPolicy::config(path.into(), code, |failure| exit(fail(failure, 1).into()));
    Ok(Contender { name: name.into(), config: Config { knobs, ..config } })
}

/// Refuses policies in JavaScript outside the simulator. Loads each of them once, so that a mistake in one shows before
/// any run is made.
pub fn check_scripted(experiment: &Experiment) -> Result<(), Error> {
    for contender in experiment.contenders.iter().filter(|contender| contender.config.policy.is_some()) {
        if experiment.simulate.is_none() {
            return Err(Error::Invalid(only_simulated(contender)));
        }
        Simulation { config: contender.config.clone(), ..Simulation::default() }
            .run(std::iter::empty(), drop);
    }
    Ok(())
}

/// Refuses a contender that cannot schedule a script's isolates.
pub fn check_for_isolates(contender: &Contender) -> Result<(), String> {
    let hint = match contender.config.knobs.ranking {
        _ if contender.config.policy.is_some() => return Err(only_simulated(contender)),
        Some(Ranking::Deadline) => "deadlines",
        Some(Ranking::Remaining) => "sizes",
        Some(Ranking::Attained) | None => return Ok(()),
    };
    Err(format!(
        "{} goes by {hint}, which the lab's jobs have and a script's isolates do not",
        contender.name
    ))
}

fn only_simulated(contender: &Contender) -> String {
    format!("{} is a policy in JavaScript, which runs only in `isoproc lab --simulate`", contender.name)
}
