//! How fast an isolate works through its queue, which predicts which queued requests will be answered too late. The
//! rate is measured on the wall clock, so it covers whatever holds the queue up: the requests' own work, other
//! tenants, or the `concurrent` limit.

use crate::sched::Nanos;

/// The shortest of this many intervals is used, so that only a queue that is slow throughout loses requests.
const SAMPLES: usize = 4;

pub struct DrainRate {
    /// Nothing is predicted until a backlog is this old, since a few slow requests say little about those behind
    /// them.
    least_age: Nanos,
    /// `None` once the queue has run empty.
    backlog: Option<Backlog>,
}

struct Backlog {
    began: Nanos,
    last_start: Nanos,
    /// The latest times between two starts.
    intervals: [Nanos; SAMPLES],
}

impl DrainRate {
    pub fn new(wall: Nanos) -> Self {
        Self { least_age: wall / 3, backlog: None }
    }

    pub fn reset(&mut self) {
        self.backlog = None;
    }

    pub fn note_start(&mut self, now: Nanos, others_wait: bool) {
        if !others_wait {
            return self.reset();
        }
        let backlog =
            self.backlog.get_or_insert(Backlog { began: now, last_start: now, intervals: [0; SAMPLES] });
        backlog.intervals.rotate_left(1);
        backlog.intervals[SAMPLES - 1] = now.saturating_sub(std::mem::replace(&mut backlog.last_start, now));
    }

    /// How long until a request is answered, if `ahead` others are before it in the queue and one is in progress.
    pub fn time_to_answer(&self, ahead: usize) -> Nanos {
        let old = self.backlog.iter().filter(|it| it.last_start.saturating_sub(it.began) >= self.least_age);
        old.flat_map(|backlog| backlog.intervals).min().unwrap_or(0).saturating_mul(ahead as Nanos + 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_queue_that_stays_slow_has_a_rate() {
        for (wall, expected) in [(0, [0, 0, 0, 0, 100, 200, 10, 0]), (240, [0, 0, 0, 0, 0, 200, 10, 0])] {
            let mut drain_rate = DrainRate::new(wall);
            let predictions = [0, 10, 30, 50, 70, 90, 91, 200].map(|now| {
                drain_rate.note_start(now, now < 200);
                drain_rate.time_to_answer(8)
            });
            assert_eq!(predictions, expected);
        }
    }
}
