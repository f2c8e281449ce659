// The kinds of outcome that a task sends to its caller. `src/pool/task.rs` has some of the same numbers.

module.exports = {
  /** What the task returned. */
  RETURNED: 0,
  /** A description of what the task threw. */
  THROWN: 1,
  /** An error made by the pool: the task's isolate has ended, or what it sent cannot be read. */
  LOST: 2,
  CANCELLED: 3,
  TIMED_OUT: 4,

  // After any of the following, the task goes on.

  /** The task has returned a generator. The value is the channel for backpressure: see `internal/tasks/produce`. */
  STREAMING: 5,
  YIELDED: 6,
  /** The text of a warning. */
  WARNING: 7,
};
