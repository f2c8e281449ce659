//! `select`: one of several operations, or a place in the queues of all their channels.

use std::sync::Arc;

use super::channel::{Channel, ChannelWaiter, Outcome, WaitEntry};
use crate::engine::IsolateHandle;
use crate::messaging::Message;

pub struct Case {
    pub channel: Arc<Channel>,
    /// `None` to receive.
    pub to_send: Option<Message>,
}

/// Returns the case that went ahead. If none can, `waiter` joins every queue.
///
/// As in Go, all the channels are locked at once, in the order of their addresses, so that nothing
/// changes between trying the cases and joining the queues.
pub fn select(
    cases: Vec<Case>,
    by: &IsolateHandle,
    waiter: Option<&Arc<ChannelWaiter>>,
) -> Option<(usize, Outcome)> {
    let (channels, mut values): (Vec<_>, Vec<_>) =
        cases.into_iter().map(|case| (case.channel, case.to_send)).unzip();
    let mut distinct: Vec<_> = channels.iter().collect();
    distinct.sort_by_key(|channel| Arc::as_ptr(channel));
    distinct.dedup_by_key(|channel| Arc::as_ptr(channel));
    let mut states: Vec<_> = distinct.iter().map(|channel| channel.lock()).collect();
    let lock_of =
        |case: usize| distinct.partition_point(|channel| Arc::as_ptr(channel) < Arc::as_ptr(&channels[case]));

    let mut order: Vec<_> = (0..channels.len()).collect();
    fastrand::shuffle(&mut order);
    for &case in &order {
        let channel = &channels[case];
        let state = &mut *states[lock_of(case)];
        let done = match values[case].take() {
            Some(message) => {
                channel.try_send(state, message).map_err(|message| values[case] = Some(message)).ok()
            }
            None => channel.try_recv(state, by, waiter.is_some()),
        };
        if let Some(done) = done {
            drop(states);
            return Some((case, done.finish()));
        }
    }
    let waiter = waiter?;
    for case in order {
        states[lock_of(case)].enqueue(WaitEntry { waiter: waiter.clone(), case }, values[case].take());
    }
    None
}
