//! Percentiles of any number of times, in bounded memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::sched::Nanos;

/// The leading bits that a time keeps.
const BITS: u32 = 7;

/// Counts of times, each rounded by less than 1%.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Histogram(BTreeMap<Nanos, u64>);

impl Histogram {
    /// Counts one time.
    pub fn add(&mut self, time: Nanos) {
        let step = 1 << (Nanos::BITS - time.leading_zeros()).saturating_sub(BITS);
        *self.0.entry(time / step * step + step / 2).or_default() += 1;
    }

    /// Adds all the counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (time, count) in other.buckets() {
            *self.0.entry(time).or_default() += count;
        }
    }

    /// How many times there are.
    pub fn count(&self) -> u64 {
        self.0.values().sum()
    }

    /// Each rounded time and its count, shortest first.
    pub fn buckets(&self) -> impl Iterator<Item = (Nanos, u64)> {
        self.0.iter().map(|(&time, &count)| (time, count))
    }

    /// The least time that `percent` of the counted times do not exceed.
    pub fn percentile(&self, percent: f64) -> Option<Nanos> {
        let mut rank = (self.count() as f64 * percent / 100.0).ceil() as u64;
        self.buckets().find_map(|(time, count)| {
            rank = rank.saturating_sub(count);
            (rank == 0).then_some(time)
        })
    }

    /// The mean of the counted times.
    pub fn mean(&self) -> Option<f64> {
        let sum: f64 = self.buckets().map(|(time, count)| time as f64 * count as f64).sum();
        (!self.0.is_empty()).then(|| sum / self.count() as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_within_a_hundredth() {
        let mut times = Histogram::default();
        assert_eq!(times.percentile(50.0), None);
        (1..=100_000).for_each(|time| times.add(time * 1_000));
        for (percent, exact) in [(0.0, 1e3), (50.0, 5e7), (99.9, 9.99e7), (100.0, 1e8)] {
            assert!((times.percentile(percent).unwrap() as f64 / exact - 1.0).abs() < 0.01, "p{percent}");
        }
        assert!(times.buckets().count() < 1_000);
    }
}
