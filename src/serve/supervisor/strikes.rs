//! Strikes: how often a tenant has damaged a worker process, and the quarantine and back-off that follow.

use std::time::{Duration, Instant};

/// How long a tenant stays in quarantine after its latest strike. A new version does not shorten this, or whoever can
/// deploy could restart the other tenants at will.
const QUARANTINE: Duration = Duration::from_secs(3600);

/// This many stopped threads in the main worker process are a strike, unless [`QUARANTINE`] passes between two of them.
pub const STOPS_FOR_A_STRIKE: u32 = 3;

const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// A count that starts again after a quiet time. It also serves for the stopped threads that lead up to a strike.
#[derive(Clone, Copy)]
pub struct Strikes {
    pub count: u32,
    latest: Instant,
}

impl Strikes {
    pub fn after(earlier: Option<Self>, now: Instant) -> Self {
        Self { count: earlier.map_or(0, |strikes| strikes.count) + 1, latest: now }
    }

    /// How much longer the tenant gets no process at all. The first strike costs no wait.
    pub fn backoff(self, now: Instant) -> Option<Duration> {
        let wait = FIRST_BACKOFF.saturating_mul(1 << self.count.checked_sub(2)?.min(16)).min(LONGEST_BACKOFF);
        wait.checked_sub(now - self.latest)
    }

    pub fn is_forgiven(self, now: Instant) -> bool {
        now - self.latest > QUARANTINE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_wait_doubles_up_to_a_ceiling() {
        let now = Instant::now();
        let strikes = std::iter::successors(Some(Strikes::after(None, now)), |last| {
            Some(Strikes::after(Some(*last), now))
        });
        let waits: Vec<_> =
            strikes.take(40).map(|strikes| strikes.backoff(now).map_or(0, |wait| wait.as_millis())).collect();
        assert_eq!(
            (&waits[..9], waits[39]),
            (&[0, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000][..], 30_000)
        );
        let strikes = Strikes::after(None, now);
        assert_eq!(
            [QUARANTINE / 2, QUARANTINE * 2].map(|later| strikes.is_forgiven(now + later)),
            [false, true]
        );
    }
}
