//! How fast an isolate works through its queue, which tells early who in it will be too late.
//!
//! It is measured on the wall clock, so it covers whatever holds the queue up: the requests' own work, neighbours,
//! or the `concurrent` limit.

use crate::sched::Nanos;

/// The quickest of this many counts, so that only a queue that is slow throughout loses requests.
const SAMPLES: usize = 4;

#[derive(Default)]
pub struct Pace {
    /// The latest times between two starts.
    intervals: [Nanos; SAMPLES],
    /// When a request last started with another waiting behind it.
    last_start: Option<Nanos>,
}

impl Pace {
    pub fn note_start(&mut self, now: Nanos, others_wait: bool) {
        if let Some(last) = self.last_start {
            self.intervals.rotate_left(1);
            self.intervals[SAMPLES - 1] = now.saturating_sub(last);
        }
        self.last_start = Some(now);
        if !others_wait {
            *self = Self::default();
        }
    }

    /// How long until a request is answered that has this many before it in the queue, and one in progress.
    pub fn time_to_answer(&self, ahead: usize) -> Nanos {
        self.intervals.into_iter().min().unwrap_or(0).saturating_mul(ahead as Nanos + 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_queue_that_stays_slow_has_a_pace() {
        let mut pace = Pace::default();
        let times =
            [(0, true), (10, true), (30, true), (50, true), (70, true), (90, true), (91, true), (200, false)];
        let predictions = times.map(|(now, others_wait)| {
            pace.note_start(now, others_wait);
            pace.time_to_answer(8)
        });
        assert_eq!(predictions, [0, 0, 0, 0, 100, 200, 10, 0]);
    }
}
