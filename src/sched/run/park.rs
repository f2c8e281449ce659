//! Ending a turn, with a reason.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use crate::sched::g::{GState, GStatus, Wait};
use crate::sched::m::Machine;

/// [`Poll::Pending`], with the reason that dumps show for the calling G.
pub fn park<T>(reason: Wait) -> Poll<T> {
    if let Some(machine) = Machine::current() {
        machine.set_status(GStatus(GState::Running, reason));
    }
    Poll::Pending
}

/// Awaits a future that knows nothing of this scheduler, with the reason that dumps show meanwhile.
pub async fn waiting<T>(reason: Wait, future: impl Future<Output = T>) -> T {
    let mut future = pin!(future);
    poll_fn(|cx| match future.as_mut().poll(cx) {
        Poll::Pending => park(reason),
        ready => ready,
    })
    .await
}

/// Ends this turn and goes to the back of the queue: Go's `Gosched`.
pub async fn yield_now() {
    futures_lite::future::yield_now().await;
}
