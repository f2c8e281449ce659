//! An M:N scheduler in the manner of Go's. It knows nothing of V8 or JavaScript.
//!
//! A **G** is a future, an **M** is a thread, and a **P** is the right to run Gs. One poll of a G is
//! a *turn*. Unlike an async executor, this scheduler can stop a G in the middle of a turn, and can
//! take the P from a turn that blocks or does not answer.
//!
//! ```
//! use isoproc::sched::{self, Config};
//!
//! let sum = Config::default().block_on(async {
//!     let halves = [0..500, 500..1000].map(|range| sched::spawn("sum", async { range.sum::<u32>() }));
//!     let [low, high] = halves;
//!     low.await + high.await
//! });
//! assert_eq!(sum.unwrap(), 499_500);
//! ```
//!
//! Start reading at `boot.rs`, then `schedule.rs`. `DESIGN.md` has the map.

// The model checker swaps out the parts that talk to the kernel.
#![cfg_attr(loom, allow(dead_code, unused_imports))]
// Some parts are there for the engine and the server alone.
#![cfg_attr(not(any(loom, feature = "js")), allow(dead_code))]

mod allgs;
mod boot;
mod ceiling;
mod cgroup;
mod config;
mod decisions;
mod dump;
mod fair;
mod free;
mod g;
mod gfree;
mod group;
mod idle;
mod io;
mod knobs;
mod m;
mod meter;
#[cfg(all(test, loom))]
mod model;
mod netpoll;
mod observer;
mod ordered;
mod os;
mod p;
mod park;
mod policy;
mod preempt;
mod progress;
mod queues;
mod ready;
mod resize;
mod schedule;
mod scheduler;
mod short;
mod signals;
#[cfg(not(loom))]
pub mod sim;
mod spawn;
#[cfg(not(all(test, loom)))]
mod spin;
mod stats;
mod steal;
mod stint;
mod strays;
mod sync;
mod syscall;
mod sysmon;
mod timer;
#[cfg(not(loom))]
pub mod trace;
mod turn;

pub use config::{Config, InvalidProcs, Procs};
pub use g::{G, Wait};
pub use group::Group;
pub use io::{Direction, Io};
pub use knobs::{InvalidKnobs, Knobs, Order, Queue, Steal, Victims};
pub use m::STACK_SIZE;
pub use meter::{Meter, Reading, cpu_clock};
pub use observer::{Event, Observer, Stop, finish_observing, note_pause};
pub use os::{Nanos, nanos, nanotime};
pub use park::{park, waiting, yield_now};
pub use policy::{Hints, Policy, PolicyMaker, Task};
pub use preempt::checkpoint;
pub use scheduler::Scheduler;
pub use spawn::{JoinHandle, Spawn, current_group, spawn};
pub use stats::Stats;
pub use strays::restrain_strays;
pub use syscall::{abandon, blocking, entersyscall, exitsyscall};
pub use timer::{Sleep, sleep, sleep_until, within};
#[cfg(feature = "js")]
pub(crate) use {
    ceiling::{Cost, Exhausted, is_out_of_threads, is_short_of_descriptors, largest_share, reserve},
    free::{free_mappings, free_memory, total_memory},
    observer::is_observed,
    os::Thread,
    ready::without_hurry,
    signals::{
        handle_signal, is_final_stop_put_off, is_unstoppable, may_stop, never_return, put_off_final_stop,
        unstoppable,
    },
    strays::is_given_up,
    sysmon::sysmon_tick,
};
