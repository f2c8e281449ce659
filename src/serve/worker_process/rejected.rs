//! The record of a version that failed to load, and when to try it again.

use super::shortage::SHORTAGE;
use super::tenant::any_stale;
use super::version::LoadFailure;
use crate::dispatch::Failure;
use crate::sched::{Nanos, nanotime};
use crate::serve::protocol::Spec;

/// Unchanged versions are retried, since a load may fail for a reason outside its files, such as a package that is
/// still being installed.
const FIRST_RETRY: Nanos = 500_000_000;
const LONGEST_RETRY: Nanos = 30_000_000_000;

/// The wait after a load that failed because the server had no room, which is not the tenant's fault.
const ROOM_RETRY: Nanos = 50_000_000;

pub struct RejectedVersion {
    /// `None` if the supervisor gave none, as when the settings are wrong.
    pub spec: Option<Spec>,
    pub load_failure: LoadFailure,
    retry_at: Nanos,
    wait: Nanos,
}

impl RejectedVersion {
    /// Records a failed load. The wait doubles for as long as the same settings and files fail, whatever the error
    /// says.
    pub fn after(earlier: Option<&Self>, spec: Option<Spec>, load_failure: LoadFailure) -> Self {
        let wait = match earlier.filter(|earlier| earlier.is_of(spec.as_ref())) {
            _ if [Failure::NO_ROOM, SHORTAGE].contains(&load_failure.failure) => ROOM_RETRY,
            Some(earlier) => (earlier.wait * 2).min(LONGEST_RETRY),
            None => FIRST_RETRY,
        };
        Self { spec, load_failure, retry_at: nanotime() + wait, wait }
    }

    /// Whether the settings and the files are still those that failed to load.
    pub fn is_of(&self, spec: Option<&Spec>) -> bool {
        self.spec.as_ref() == spec && !any_stale(&self.load_failure.files)
    }

    /// Whether it is time to load the version again. While an older version serves, a version that went over a limit is
    /// not retried until it changes.
    pub fn is_due(&self, has_older: bool) -> bool {
        nanotime() >= self.retry_at
            && !(has_older && [Failure::STARTUP, Failure::MEMORY].contains(&self.load_failure.failure))
    }
}
