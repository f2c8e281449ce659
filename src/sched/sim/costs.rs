//! What the scheduler's own work costs in virtual time, and the form of that as text.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::sched::{Nanos, nanos};

const LONGEST: Nanos = 1_000_000_000;

/// Declares [`Costs`] from entries of the form `name = default`.
macro_rules! costs {
    ($($(#[$doc:meta])* $name:ident = $default:literal,)*) => {
        /// What the scheduler's own work costs, in nanoseconds. The defaults were measured by `benches/costs.rs`.
        ///
        /// ```
        /// use isoproc::sched::sim::Costs;
        ///
        /// let costs: Costs = "free,steal=1us".parse().unwrap();
        /// assert_eq!(costs, Costs { steal: 1_000, ..Costs::FREE });
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
        pub struct Costs { $($(#[$doc])* pub $name: Nanos),* }

        impl Costs {
            /// The scheduler takes no time at all, as in queueing theory.
            pub const FREE: Self = Self { $($name: 0),* };

            const MEASURED: Self = Self { $($name: $default),* };

            fn fields(&mut self) -> Vec<(&'static str, &mut Nanos)> {
                vec![$((stringify!($name), &mut self.$name)),*]
            }
        }
    };
}

costs! {
    /// Choosing a G, and starting and ending its turn.
    turn = 120,
    /// Making a G, and freeing it.
    spawn = 280,
    /// Taking Gs from another P.
    steal = 80,
    /// Refilling the caches, in a turn on another P than the G's last.
    migration = 1_300,
    /// From one turn giving way to the next one running, on another thread.
    preemption = 10_000,
    /// From waking an idle P to its M running.
    wake = 11_000,
    /// The system call that wakes it, which the waker pays.
    signal = 3_700,
    /// How much too long a short sleep lasts, such as sysmon's or a spinning M's.
    oversleep = 54_000,
    /// Fetching a cache line that another core has written.
    transfer = 115,
    /// Looking at a P that has not changed since the last look.
    visit = 2,
    /// Sysmon's look at a turn, which reads a CPU clock.
    inspect = 600,
    /// Holding the lock of the idle lists, or of the list of all Gs.
    lock = 5,
    /// Holding the lock of the fair queue, or of a policy.
    ordered = 70,
    /// The netpoller's work for one arrival.
    poll = 100,
}

impl Default for Costs {
    fn default() -> Self {
        Self::MEASURED
    }
}

/// An unknown key, or an impossible value. It says what is allowed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidCosts(String);

/// `key=time,...`. The rest keep their defaults, or cost nothing if one item is the word `free`.
impl FromStr for Costs {
    type Err = InvalidCosts;

    fn from_str(text: &str) -> Result<Self, InvalidCosts> {
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        let (free, settings): (Vec<_>, Vec<_>) = items.partition(|&item| item == "free");
        let mut costs = if free.is_empty() { Self::MEASURED } else { Self::FREE };
        let mut fields = costs.fields();
        for setting in settings {
            let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
            let key = key.trim();
            let value = value.trim();
            let Some((_, field)) = fields.iter_mut().find(|(name, _)| *name == key) else {
                let names = fields.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
                return Err(InvalidCosts(format!(
                    "unknown cost {key:?}. The costs are {names}, and the word free sets the rest to 0"
                )));
            };
            let time = humantime::parse_duration(value).ok().map(nanos).filter(|&time| time <= LONGEST);
            **field = time.ok_or_else(|| {
                InvalidCosts(format!(
                    "`{key}` must be a time from 0 to 1s, with its unit, as in 300ns or 2us, not {value:?}"
                ))
            })?;
        }
        Ok(costs)
    }
}

/// Every cost, in the form that is parsed.
impl fmt::Display for Costs {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show = |(name, time): (&str, &mut Nanos)| {
            format!("{name}={}", humantime::format_duration(Duration::from_nanos(*time))).replace(' ', "")
        };
        f.write_str(&{ *self }.fields().into_iter().map(show).collect::<Vec<_>>().join(","))
    }
}
