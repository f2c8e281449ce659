//! Work that an embedder's threads hand to the scheduler, and cancelling all of that work at shutdown.
//!
//! A job is queued under the lock that `close` takes. So a job is either refused, or queued while the scheduler still
//! runs, and then sees the closing in its next turn. Either way the job's caller gets a result.

use std::sync::{Arc, RwLock};

use async_lock::OnceCell;
use futures_channel::oneshot;
use futures_lite::future::or;

use super::Error;
use crate::sched::{self, Group, Scheduler, Spawn, Wait};

pub struct Jobs {
    pub scheduler: Scheduler,
    /// The group that jobs run in, so that a job which a host function starts is not charged to that function's
    /// caller.
    group: Arc<Group>,
    is_open: RwLock<bool>,
    closed: OnceCell<()>,
}

impl Jobs {
    /// Jobs that will run on the calling G's scheduler, in that G's group.
    pub fn new() -> Arc<Self> {
        let scheduler = Scheduler::current();
        let group = sched::current_group();
        Arc::new(Self { scheduler, group, is_open: RwLock::new(true), closed: OnceCell::new() })
    }

    /// Starts `work` as a G, which is dropped if nobody wants its result any more.
    pub fn run<T: Send + 'static, W: Future<Output = Result<T, Error>> + Send + 'static>(
        self: &Arc<Self>,
        name: &'static str,
        work: W,
    ) -> impl Future<Output = Result<T, Error>> + use<T, W> {
        let (mut report, outcome) = oneshot::channel();
        self.detach(name, async move {
            let unwanted = async {
                report.cancellation().await;
                None
            };
            if let Some(outcome) = or(unwanted, async { Some(work.await) }).await {
                _ = report.send(outcome);
            }
        });
        async { outcome.await.unwrap_or(Err(Error::ShutDown)) }
    }

    /// Starts `work` as a G, which is dropped when `close` is called.
    pub fn detach(self: &Arc<Self>, name: &'static str, work: impl Future<Output = ()> + Send + 'static) {
        let jobs = self.clone();
        let is_open = self.is_open.read().unwrap();
        if *is_open {
            let g = Spawn::on(self.scheduler.clone(), name).group(self.group.clone());
            g.spawn(async move { or(jobs.closing(), work).await });
        }
    }

    /// Refuses new jobs, and cancels the running ones. Returns false if this had been done already.
    pub fn close(&self) -> bool {
        let was_open = std::mem::take(&mut *self.is_open.write().unwrap());
        _ = self.closed.set_blocking(());
        was_open
    }

    pub fn is_closed(&self) -> bool {
        !*self.is_open.read().unwrap()
    }

    /// Waits until `close` is called.
    pub async fn closing(&self) {
        sched::waiting(Wait::Message, self.closed.wait()).await;
    }
}
