//! Dividing a program's CPU time among its requests. This is arithmetic alone: clocks are passed in.
//!
//! A callback of the main isolate, with its microtasks, belongs to the request in whose asynchronous
//! context it starts. All other time is *common*: workers, tasks, background jobs, and callbacks of no
//! request. It is split evenly among the requests that are waiting for something. If none is, it comes
//! out of an allowance that refills with time.
//!
//! A response that streams may last for hours, so its limit refills with time too. Both refill faster for
//! each stream, since one timer or one message often feeds them all.

use std::collections::BTreeMap;

use crate::sched::Nanos;

/// Names an event within its isolate. A key is small enough for V8 to store without allocating.
pub type EventKey = u32;

/// Between two callbacks of requests, this much CPU time is taken to be the event loop's own work, and is charged to
/// nobody.
const LOOP_OVERHEAD: Nanos = 100_000;

/// The least that the allowance can hold, so that one collection does not exceed it.
const MIN_ALLOWANCE: Nanos = 200_000_000;

/// A request adds this fraction of its time to the allowance, for collecting its garbage later.
const GARBAGE_DIVISOR: Nanos = 4;

/// Streams raise the rate of refilling to this part of a core at most, so that an endless loop still runs out.
const MAX_RAISED_REFILL: f64 = 0.5;

/// The CPU time that a program has used so far.
#[derive(Clone, Copy, Default)]
pub struct CpuClocks {
    /// Used by the main isolate.
    pub main: Nanos,
    /// Used by the program's workers, tasks and background jobs.
    pub rest: Nanos,
}

#[derive(Debug, PartialEq)]
pub enum CpuOverrun {
    Request(EventKey),
    Background,
}

/// The CPU time of each open request of one isolate. `T` is what the caller keeps with each request.
pub struct CpuAccounts<T> {
    /// The most CPU time that one request may use.
    limit: Nanos,
    /// The part of a core with which the allowance refills.
    refill: f64,
    accounts: BTreeMap<EventKey, EventCpuAccount<T>>,
    /// The request whose callback is running.
    owner: Option<EventKey>,
    /// The clocks' readings up to which time has been charged.
    settled: CpuClocks,
    /// Whether the main isolate is doing work for the server, for which nobody is charged.
    is_unbilled: bool,
    /// Whether the running callback draws on the allowance, even though requests are waiting.
    is_drawing: bool,
    /// How many accounts share common time.
    sharers: u64,
    /// The common time that an account would owe if it had shared from the start.
    common: Nanos,
    /// What has been drawn from the allowance for work outside any request.
    drawn: Nanos,
    /// When the allowance was last refilled.
    refilled_at: Nanos,
}

struct EventCpuAccount<T> {
    request: T,
    used: Nanos,
    /// The part of `used` that no longer counts against the limit.
    refilled: Nanos,
    /// The reading of `CpuAccounts::common` at which the account began to share common time. `None` while it does not
    /// share.
    sharing_from: Option<Nanos>,
}

impl<T> CpuAccounts<T> {
    pub fn new(limit: Nanos, refill: f64) -> Self {
        let accounts = BTreeMap::new();
        let settled = CpuClocks::default();
        Self {
            limit,
            refill,
            accounts,
            owner: None,
            settled,
            is_unbilled: false,
            is_drawing: false,
            sharers: 0,
            common: 0,
            drawn: 0,
            refilled_at: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.accounts.len()
    }

    pub fn owner(&self) -> Option<EventKey> {
        self.owner
    }

    pub fn get(&mut self, key: EventKey) -> Option<&mut T> {
        Some(&mut self.accounts.get_mut(&key)?.request)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.accounts.values().map(|account| &account.request)
    }

    /// Opens the account of a request whose first callback starts now.
    pub fn open(&mut self, key: EventKey, request: T, clocks: CpuClocks) {
        self.switch(None, clocks);
        self.accounts
            .insert(key, EventCpuAccount { request, used: 0, refilled: 0, sharing_from: Some(self.common) });
        self.owner = Some(key);
        self.sharers += 1;
    }

    /// Notes that a callback of `owner` starts now. `None` is for a callback of no request.
    pub fn switch(&mut self, owner: Option<EventKey>, clocks: CpuClocks) {
        self.settle(clocks, LOOP_OVERHEAD);
        self.is_drawing = false;
        self.owner = owner.filter(|key| self.accounts.contains_key(key));
    }

    /// Sets whether a request shares common time. One whose response streams does not, since that may last for hours.
    pub fn set_sharing(&mut self, key: EventKey, sharing: bool, clocks: CpuClocks) {
        self.settle(clocks, 0);
        let Some(account) = self.accounts.get_mut(&key) else { return };
        self.sharers = self.sharers + u64::from(sharing) - u64::from(account.sharing_from.is_some());
        account.used = account.total(self.common);
        account.sharing_from = sharing.then_some(self.common);
    }

    /// Makes the limits count from now for the running callback and for the common work that it starts, such as
    /// compression. Does nothing in a callback of a request that waits for its response.
    pub fn renew_limit(&mut self, clocks: CpuClocks) {
        self.settle(clocks, LOOP_OVERHEAD);
        match self.owner.and_then(|key| self.accounts.get_mut(&key)) {
            Some(account) if account.sharing_from.is_some() => return,
            Some(account) => account.refilled = account.used,
            None => self.is_drawing = true,
        }
        self.drawn = 0;
    }

    /// Closes a request's account, and returns the request with its CPU time.
    pub fn close(&mut self, key: EventKey, clocks: CpuClocks) -> Option<(T, Nanos)> {
        self.settle(clocks, 0);
        let account = self.accounts.remove(&key)?;
        let total = account.total(self.common);
        self.sharers -= u64::from(account.sharing_from.is_some());
        self.owner.take_if(|owner| *owner == key);
        self.drawn = self.drawn.saturating_sub(total / GARBAGE_DIVISOR);
        Some((account.request, total))
    }

    pub fn close_all(&mut self, clocks: CpuClocks) -> Vec<(EventKey, T, Nanos)> {
        let keys: Vec<_> = self.accounts.keys().copied().collect();
        keys.into_iter()
            .filter_map(|key| self.close(key, clocks).map(|(request, cpu)| (key, request, cpu)))
            .collect()
    }

    /// What the open accounts owe together.
    pub fn total(&mut self, clocks: CpuClocks) -> Nanos {
        self.settle(clocks, LOOP_OVERHEAD);
        self.accounts.values().map(|account| account.total(self.common)).sum()
    }

    /// Charges nobody for the time since the clocks were last read.
    pub fn skip_billing(&mut self, clocks: CpuClocks) {
        self.settled = clocks;
    }

    /// Begins or ends a spell in which the main isolate's time is charged to nobody.
    pub fn set_unbilled(&mut self, is_unbilled: bool, clocks: CpuClocks) {
        self.settle(clocks, LOOP_OVERHEAD);
        self.is_unbilled = is_unbilled;
    }

    /// Refills the allowances up to `now`, which is on the wall clock, and returns the limit that has been passed, if
    /// any.
    pub fn check_cpu(&mut self, clocks: CpuClocks, now: Nanos) -> Option<CpuOverrun> {
        let idle = now.saturating_sub(std::mem::replace(&mut self.refilled_at, now));
        let streams = self.accounts.len() as u64 - self.sharers;
        let rate = (self.refill * (1 + streams) as f64).min(self.refill.max(MAX_RAISED_REFILL));
        let refill = (idle as f64 * rate) as Nanos;
        self.drawn = self.drawn.saturating_sub(refill);
        for account in self.accounts.values_mut().filter(|account| account.sharing_from.is_none()) {
            account.refilled = account.used.min(account.refilled.saturating_add(refill));
        }
        self.settle(clocks, 0);
        let is_over =
            |account: &EventCpuAccount<T>| account.total(self.common) - account.refilled > self.limit;
        match self.accounts.iter().find(|(_, account)| is_over(account)) {
            Some((&key, _)) => Some(CpuOverrun::Request(key)),
            None => (self.drawn > self.limit.max(MIN_ALLOWANCE)).then_some(CpuOverrun::Background),
        }
    }

    /// Charges the time since the clocks were last read. If no request's callback is running, `free` of the main
    /// isolate's time is left out. Clocks that are read on another thread lag, so they may seem to go back.
    fn settle(&mut self, clocks: CpuClocks, free: Nanos) {
        let own = clocks.main.saturating_sub(self.settled.main);
        let mut common = clocks.rest.saturating_sub(self.settled.rest);
        self.settled = CpuClocks { main: self.settled.main + own, rest: self.settled.rest + common };
        match self.owner.and_then(|key| self.accounts.get_mut(&key)) {
            _ if self.is_unbilled => {}
            Some(account) => account.used += own,
            None if self.is_drawing => self.drawn += own,
            None => common += own.saturating_sub(free),
        }
        match common.checked_div(self.sharers) {
            Some(each) => self.common += each,
            None => self.drawn += common,
        }
    }
}

impl<T> EventCpuAccount<T> {
    fn total(&self, common: Nanos) -> Nanos {
        self.used + self.sharing_from.map_or(0, |from| common - from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Nanos = 1_000_000;

    fn at(main: Nanos, rest: Nanos) -> CpuClocks {
        CpuClocks { main: main * MS, rest: rest * MS }
    }

    #[test]
    fn unbilled_time_passes_no_limit_but_the_workers_time_still_counts() {
        let mut accounts = CpuAccounts::new(50 * MS, 0.0);
        accounts.open(1, "waiting", at(0, 0));
        accounts.set_unbilled(true, at(1, 0));
        assert_eq!(accounts.check_cpu(at(500, 10), 0), None);
        accounts.set_unbilled(false, at(900, 20));
        assert_eq!(accounts.close(1, at(902, 20)), Some(("waiting", 23 * MS)));
    }

    #[test]
    fn a_request_pays_for_its_callbacks_and_its_share_of_the_rest() {
        let mut accounts = CpuAccounts::new(1000 * MS, 0.0);
        accounts.open(1, "stream", at(0, 0));
        accounts.set_sharing(1, false, at(1, 0));
        accounts.open(2, "light", at(1, 0));
        accounts.open(3, "heavy", at(3, 0));
        accounts.switch(Some(2), at(103, 40));
        assert_eq!(accounts.close(2, at(104, 40)), Some(("light", 23 * MS)));
        assert_eq!(accounts.close(3, at(104, 50)), Some(("heavy", 130 * MS)));
        assert_eq!(accounts.close(1, at(104, 90)), Some(("stream", MS)));
    }

    #[test]
    fn the_loop_between_requests_is_charged_to_nobody() {
        let mut accounts = CpuAccounts::new(MS, 0.0);
        let mut main = 0;
        accounts.open(0, (), CpuClocks::default());
        accounts.switch(None, CpuClocks::default());
        for key in 1..100_000 {
            accounts.open(key, (), CpuClocks { main: main + 5_000, rest: 0 });
            main += 10_000;
            assert_eq!(accounts.close(key, CpuClocks { main, rest: 0 }), Some(((), 5_000)));
        }
        assert_eq!(accounts.check_cpu(CpuClocks { main, rest: 0 }, 0), None);
    }

    #[test]
    fn streams_may_do_a_little_for_hours_but_not_spin() {
        // How many streams, who works, the milliseconds that it uses in each second, and when that ends it.
        for (streams, owner, each_second, end) in [
            (1, Some(0), 80, None),
            (1, Some(0), 1000, Some((6, CpuOverrun::Request(0)))),
            (100, None, 400, None),
            (100, None, 1000, Some((10, CpuOverrun::Background))),
        ] {
            let mut accounts = CpuAccounts::new(5000 * MS, 0.05);
            for key in 0..streams {
                accounts.open(key, (), at(0, 0));
                accounts.set_sharing(key, false, at(0, 0));
            }
            accounts.switch(owner, at(0, 0));
            let check_cpu =
                |second| Some((second, accounts.check_cpu(at(each_second * second, 0), second * 1000 * MS)?));
            assert_eq!((1..=10_000).find_map(check_cpu), end);
            if end.is_none() && owner.is_some() {
                assert_eq!(accounts.close(0, at(0, 0)), Some(((), each_second * 10_000 * MS)));
            }
        }
    }

    #[test]
    fn a_renewed_limit_holds_for_each_message_but_never_helps_a_waiting_request() {
        for (owner, is_stream, overrun) in [
            (Some(1), true, CpuOverrun::Request(1)),
            (None, true, CpuOverrun::Background),
            (Some(1), false, CpuOverrun::Request(1)),
        ] {
            let mut accounts = CpuAccounts::new(500 * MS, 0.0);
            accounts.open(1, (), at(0, 0));
            accounts.set_sharing(1, !is_stream, at(0, 0));
            accounts.switch(owner, at(0, 0));
            for message in 0..100 {
                accounts.renew_limit(at(400 * message, 50 * message));
                let is_over = accounts.check_cpu(at(400 * (message + 1), 50 * (message + 1)), 0).is_some();
                assert_eq!(is_over, !is_stream && message > 0);
            }
            assert_eq!(accounts.check_cpu(at(40_200, 5000), 0), Some(overrun));
        }
    }

    #[test]
    fn a_message_of_no_request_costs_the_waiting_requests_nothing() {
        let mut accounts = CpuAccounts::new(500 * MS, 0.0);
        accounts.open(1, (), at(0, 0));
        accounts.switch(None, at(0, 0));
        accounts.renew_limit(at(0, 0));
        accounts.switch(None, at(400, 0));
        assert_eq!(accounts.close(1, at(400, 0)), Some(((), 0)));
    }

    #[test]
    fn overruns() {
        let mut accounts = CpuAccounts::new(500 * MS, 0.05);
        for second in 1..100 {
            assert_eq!(accounts.check_cpu(at(40 * second, 0), second * 1000 * MS), None);
        }
        assert_eq!(accounts.check_cpu(at(3960, 500), 99_000 * MS), Some(CpuOverrun::Background));
        accounts.open(7, (), at(3960, 500));
        assert_eq!(accounts.check_cpu(at(4461, 500), 200_000 * MS), Some(CpuOverrun::Request(7)));
    }
}
