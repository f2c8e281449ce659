//! Lending a P to a turn, and getting it back from one that runs too long or blocks.

pub mod checkpoint;
pub mod signals;
pub mod strays;
pub mod syscall;
pub mod sysmon;
pub mod turn;
#[cfg(feature = "js")]
pub mod unstoppable_mutex;
