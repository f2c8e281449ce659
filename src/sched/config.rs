//! The settings that a scheduler boots with.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use super::fair::policy::{Policy, PolicyMaker};
use super::knobs::Knobs;
use super::observe::observer::Observer;

/// How to boot a scheduler. Finish with [`block_on`](Self::block_on) or [`boot`](Self::boot).
#[derive(Clone, Debug)]
pub struct Config {
    /// The number of Ps. By default, one for each CPU that the process may use.
    pub procs: Option<Procs>,
    /// The ceiling on Ms, which is Go's `maxmcount`.
    pub max_threads: usize,
    /// Print a summary of the scheduler to standard error this often.
    pub schedtrace: Option<Duration>,
    /// The settings of the built-in policy.
    pub knobs: Knobs,
    /// A policy to use instead: see [`policy`](Self::policy).
    pub policy: Option<PolicyMaker>,
    /// An observer that is told of each scheduling event. A trace is one.
    pub observer: Option<Arc<dyn Observer>>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            procs: None,
            max_threads: 10_000,
            schedtrace: None,
            knobs: Knobs::FAIR,
            policy: None,
            observer: None,
        }
    }
}

impl Config {
    /// Has a policy of your own choose among the runnable Gs.
    #[must_use]
    pub fn policy<P: Policy>(self, make: impl Fn() -> P + Send + Sync + 'static) -> Self {
        Self { policy: Some(PolicyMaker(Arc::new(move || Box::new(make())))), ..self }
    }
}

/// A valid number of Ps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Procs(usize);

/// The number of Ps is out of range, or is not a number.
#[derive(Debug, thiserror::Error)]
#[error("the number of processors must be a whole number from 1 to {}", Procs::MAX)]
pub struct InvalidProcs;

impl Procs {
    /// The most Ps that a scheduler can have.
    pub const MAX: usize = 1024;

    /// Checks that `count` is from 1 to [`MAX`](Self::MAX).
    pub fn new(count: usize) -> Result<Self, InvalidProcs> {
        (1..=Self::MAX).contains(&count).then_some(Self(count)).ok_or(InvalidProcs)
    }

    pub(super) fn clamped(count: usize) -> Self {
        Self(count.clamp(1, Self::MAX))
    }

    /// The number of Ps.
    pub fn get(self) -> usize {
        self.0
    }
}

impl FromStr for Procs {
    type Err = InvalidProcs;

    fn from_str(text: &str) -> Result<Self, InvalidProcs> {
        Self::new(text.trim().parse().map_err(|_| InvalidProcs)?)
    }
}
