//! Every tenant's schedule, and the decision that an occurrence is this server's to run. Times are passed in, as
//! milliseconds since 1970.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::dispatch::Occurrence;
use crate::serve::cron::{CronExpression, MAX_EXPRESSIONS, RunOffer, RunOrigin};

pub const MINUTE: i64 = 60_000;

/// After the clock has jumped forward or the machine has been paused, occurrences that are this many minutes old are
/// no longer made up for.
const CATCH_UP_MINUTES: i64 = 60;

pub struct Timetable {
    schedules: BTreeMap<String, (RunOrigin, Vec<CronExpression>)>,
    /// The minute that the clock showed at the last claim.
    last_minute: i64,
    /// The minutes whose occurrences have been handed out. There is one range, and one more for each jump of the clock.
    /// A highest minute would not do: a clock that was once set years ahead would silence cron until a restart.
    claimed: Vec<RangeInclusive<i64>>,
}

impl Timetable {
    /// The minutes up to `now` count as claimed, since the server may have run them before it was restarted.
    pub fn new(now: i64) -> Self {
        let minute = now / MINUTE;
        Self { schedules: BTreeMap::new(), last_minute: minute, claimed: vec![i64::MIN..=minute] }
    }

    /// Replaces a tenant's schedule. The expressions were checked when they were read.
    pub fn set(&mut self, tenant: &str, origin: RunOrigin, crons: &[String]) {
        // A schedule may hold the expressions of two versions: the one on disk and the one in memory.
        let parsed =
            crons.iter().take(2 * MAX_EXPRESSIONS).filter_map(|text| CronExpression::parse(text).ok());
        if crons.is_empty() {
            self.schedules.remove(tenant);
        } else {
            self.schedules.insert(tenant.into(), (origin, parsed.collect()));
        }
    }

    pub fn crons(&self, tenant: &str) -> Vec<String> {
        let expressions = self.schedules.get(tenant).into_iter().flat_map(|(_, expressions)| expressions);
        expressions.map(|expression| expression.text.clone()).collect()
    }

    /// How many minutes have begun since the last claim. Negative if the clock has gone back.
    pub fn minutes_passed(&self, now: i64) -> i64 {
        now / MINUTE - self.last_minute
    }

    /// Returns the occurrences that have become due, and never returns one twice. If several minutes have passed, each
    /// expression gets only its latest occurrence.
    pub fn claim_due(&mut self, now: i64) -> Vec<RunOffer> {
        let minutes = self.claim_minutes(now / MINUTE);
        if minutes.is_empty() {
            return Vec::new();
        }
        let mut due = Vec::new();
        for (tenant, (origin, expressions)) in &self.schedules {
            for expression in expressions {
                if let Some(minute) = minutes.iter().rfind(|&&minute| expression.matches(minute)) {
                    let occurrence = Occurrence { cron: expression.text.clone(), time: minute * MINUTE };
                    due.push(RunOffer {
                        id: fastrand::u64(..),
                        tenant: tenant.clone(),
                        occurrence,
                        origin: *origin,
                    });
                }
            }
        }
        due
    }

    /// Claims the minutes that have passed up to `present`, and returns those that had not been claimed before.
    fn claim_minutes(&mut self, present: i64) -> Vec<i64> {
        let first = (self.last_minute + 1).clamp(present - CATCH_UP_MINUTES + 1, present);
        self.last_minute = present;
        let is_new = |minute: &i64| !self.claimed.iter().any(|range| range.contains(minute));
        let minutes: Vec<_> = (first..=present).filter(is_new).collect();
        for &minute in &minutes {
            match self.claimed.iter_mut().find(|range| *range.end() == minute - 1) {
                Some(range) => *range = *range.start()..=minute,
                None => self.claimed.push(minute..=minute),
            }
        }
        minutes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Midnight, in minutes since 1970.
    const START: i64 = 20_000 * 1440;

    /// Starts a timetable half a minute after `START`, shows it each of `minutes` in turn, and returns the minutes of the
    /// occurrences that it hands out. All minutes count from `START`.
    fn claims(crons: &[&str], minutes: &[i64]) -> Vec<i64> {
        let mut timetable = Timetable::new(START * MINUTE + 30_000);
        timetable.set(
            "a",
            RunOrigin::Settings,
            &crons.iter().map(|text| text.to_string()).collect::<Vec<_>>(),
        );
        let due = minutes.iter().flat_map(|minute| timetable.claim_due((START + minute) * MINUTE + 40_000));
        due.map(|run| run.occurrence.time / MINUTE - START).collect()
    }

    #[test]
    fn each_occurrence_is_claimed_once() {
        assert_eq!(claims(&["* * * * *"], &[1, 1, 2, 2, 3]), [1, 2, 3]);
        assert_eq!(claims(&["* * * * *", "*/2 * * * *"], &[1, 2, 3]), [1, 2, 2, 3]);
    }

    #[test]
    fn the_minute_in_which_the_server_starts_is_not_repeated() {
        assert_eq!(claims(&["* * * * *"], &[0, -5, 0, 1]), [1]);
    }

    #[test]
    fn a_clock_that_steps_back_repeats_nothing() {
        assert_eq!(claims(&["* * * * *"], &[1, 2, 3, 1, 2, 3, 4, 2, 5]), [1, 2, 3, 4, 5]);
    }

    #[test]
    fn a_clock_that_jumps_forward_causes_one_run_of_each_expression_at_most() {
        assert_eq!(claims(&["* * * * *", "7 * * * *"], &[30, 31]), [30, 7, 31]);
        assert_eq!(claims(&["* * * * *", "7 0 * * *"], &[500]), [500]);
    }

    #[test]
    fn a_clock_that_was_far_ahead_silences_only_the_minutes_that_it_showed() {
        assert_eq!(
            claims(&["* * * * *"], &[1, 900_000, 2, 3, 900_000, 900_001]),
            [1, 900_000, 2, 3, 900_001]
        );
    }

    #[test]
    fn a_schedule_that_is_set_again_does_not_repeat_its_minute() {
        let mut timetable = Timetable::new(0);
        for expected in [1, 0] {
            timetable.set("a", RunOrigin::WranglerFile, &["* * * * *".into()]);
            assert_eq!(timetable.claim_due(MINUTE).len(), expected);
        }
        timetable.set("a", RunOrigin::WranglerFile, &[]);
        assert!(timetable.claim_due(2 * MINUTE).is_empty());
    }
}
