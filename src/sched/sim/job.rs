//! What is simulated: jobs, as data that the real scheduler can execute too.

use std::borrow::Cow;

use crate::sched::{Hints, Nanos};

/// What one G does, from its spawn to its end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    /// The G's name.
    pub name: Cow<'static, str>,
    /// Its group, as an index into [`Simulation::weights`](super::Simulation::weights).
    pub group: usize,
    /// What policies are told. The deadline counts from the job's arrival, or from its fork.
    pub hints: Hints,
    /// What the job does, in order.
    pub steps: Vec<Step>,
}

/// One thing that a job does.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Uses this much CPU time, and gives way when asked.
    Compute(Nanos),
    /// Ends the turn and queues again.
    Yield,
    /// Waits for a timer.
    Sleep(Nanos),
    /// Makes a [`blocking`](crate::sched::blocking) call that takes this long.
    Block(Nanos),
    /// Spawns all of these, then joins all of them.
    Fork(Vec<Job>),
    /// Puts a message in the mailbox of this number, which is never full.
    Send(u64),
    /// Takes a message from the mailbox of this number, and waits if there is none.
    Receive(u64),
}

/// A job that comes from outside the scheduler, as a request from the network does.
#[derive(Clone, Debug, PartialEq)]
pub struct Arrival {
    /// When the job arrives.
    pub at: Nanos,
    /// The job that arrives.
    pub job: Job,
}
