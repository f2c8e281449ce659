//! Boot and shutdown.

use std::io;
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::{Arc, mpsc};
use std::task::Waker;

use futures_lite::FutureExt;

use super::Spawn;
use super::config::{Config, Procs};
use super::m::{M, STACK_SIZE, mstart};
use super::p::retry;
use super::preempt::sysmon;
use super::scheduler::{Sched, Scheduler};
use super::sys::os::{NEVER, Os, osinit};

impl Config {
    /// Makes the calling thread m0, and runs `main` as the main G.
    ///
    /// The thread's stack should be [`STACK_SIZE`] or more.
    ///
    /// When `main` finishes the scheduler stops, and, as in Go, nothing waits for the other Gs.
    /// This returns only once m0 is between turns, which may be never: a program should end the
    /// process from `main`, and a library should use [`block_on`](Self::block_on).
    pub fn boot(self, main: impl Future<Output = ()> + Send + 'static) -> io::Result<()> {
        let os = osinit();
        let sched = schedinit(os, &self)?;
        let p0 = sched.pidleget();
        sysmon::start(&sched, self.schedtrace)?;
        newproc(&sched, main);
        mstart(sched, M::new(0), p0, false);
        Ok(())
    }

    /// Like [`boot`](Self::boot), but gives m0 a thread of its own and returns what `main` returns.
    pub fn block_on<T: Send + 'static>(
        self,
        main: impl Future<Output = T> + Send + 'static,
    ) -> io::Result<T> {
        let (finished, outcome) = mpsc::channel();
        let m0 = std::thread::Builder::new().name("isoproc-m0".into()).stack_size(STACK_SIZE);
        let m0 = m0.spawn(|| {
            self.boot(async move { drop(finished.send(AssertUnwindSafe(main).catch_unwind().await)) })
        })?;
        match outcome.recv() {
            Ok(outcome) => Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic))),
            Err(_) => {
                Err(m0.join().unwrap_or_else(|panic| resume_unwind(panic)).expect_err("main never ran"))
            }
        }
    }
}

pub(super) fn schedinit(os: Os, config: &Config) -> io::Result<Arc<Sched>> {
    config.knobs.check().map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?;
    let procs = config.procs.unwrap_or(Procs::clamped(os.ncpu));
    let sched = Sched::new(os, config)?;
    sched.procresize(procs);
    Ok(sched)
}

/// Queues the main G. No M is woken, since m0 is about to search the queues.
fn newproc(sched: &Arc<Sched>, main: impl Future<Output = ()> + Send + 'static) {
    let scheduler = Scheduler(sched.clone());
    let (runnable, _detached) = Spawn::on(scheduler.clone(), "main").essential().prepare(async move {
        let _stop = StopSchedulerOnDrop(scheduler);
        main.await;
    });
    sched.global.push(runnable);
}

/// Stops the scheduler when the main G ends, by panic too.
struct StopSchedulerOnDrop(Scheduler);

impl Drop for StopSchedulerOnDrop {
    fn drop(&mut self) {
        self.0.0.stop();
    }
}

impl Sched {
    /// Makes every M exit at the end of its turn, and drops the Gs that are queued or asleep.
    pub(super) fn stop(self: &Arc<Self>) {
        self.idle.stop();
        self.sysmon.wakeup(());
        for g in self.allgs.to_vec() {
            g.kill();
            g.lockedm.close_channel();
        }
        self.wind_down();
    }

    /// Drops the Gs that are queued or asleep. Each thread also calls this as it exits, since its last turn may have added some.
    pub(super) fn wind_down(&self) {
        // An interrupt ends only one wait in the netpoller, and another M may be about to start the next.
        self.netpoll.interrupt();
        self.due_timers(NEVER).into_iter().chain(self.netpoll.all_waiters()).for_each(Waker::wake);
        let _dropped_unlocked = std::mem::take(&mut *self.reported_strays.lock());
        self.allp.iter().flat_map(|p| p.drain()).for_each(drop);
        std::iter::from_fn(|| retry(|| self.global.steal())).for_each(drop);
        self.ordered.clear();
        // A meter's watcher may own a G, and so this scheduler.
        std::iter::from_fn(|| self.readings.pop()).for_each(drop);
    }
}
