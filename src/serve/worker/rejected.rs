//! What is on disk, when that has failed to load, and when it is worth another try.

use super::shortage::SHORTAGE;
use super::tenant::any_stale;
use super::version::Unloadable;
use crate::dispatch::Failure;
use crate::sched::{Nanos, nanotime};
use crate::serve::protocol::Spec;

/// A version may fail for a reason outside its files, such as a package that is still being installed.
const FIRST_RETRY: Nanos = 500_000_000;
const LONGEST_RETRY: Nanos = 30_000_000_000;

/// When the server had no room, which is not the tenant's fault.
const ROOM_RETRY: Nanos = 50_000_000;

pub struct Rejected {
    /// `None` if the supervisor gave none, as when the settings are wrong.
    pub spec: Option<Spec>,
    pub unloadable: Unloadable,
    retry_at: Nanos,
    wait: Nanos,
}

impl Rejected {
    /// The wait doubles for as long as the same thing fails, whatever its error says.
    pub fn after(earlier: Option<&Self>, spec: Option<Spec>, unloadable: Unloadable) -> Self {
        let wait = match earlier.filter(|earlier| earlier.is_of(spec.as_ref())) {
            _ if [Failure::NO_ROOM, SHORTAGE].contains(&unloadable.failure) => ROOM_RETRY,
            Some(earlier) => (earlier.wait * 2).min(LONGEST_RETRY),
            None => FIRST_RETRY,
        };
        Self { spec, unloadable, retry_at: nanotime() + wait, wait }
    }

    /// Whether neither the settings nor the files have changed since.
    pub fn is_of(&self, spec: Option<&Spec>) -> bool {
        self.spec.as_ref() == spec && !any_stale(&self.unloadable.files)
    }

    /// While an older version serves, one that went over a limit is not tried again until it changes.
    pub fn is_due(&self, has_older: bool) -> bool {
        nanotime() >= self.retry_at
            && !(has_older && [Failure::STARTUP, Failure::MEMORY].contains(&self.unloadable.failure))
    }
}
