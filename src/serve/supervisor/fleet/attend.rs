//! Attending to one worker process: its questions and its end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_lite::future::{or, pending};

use super::{FAILED_START, START_PAUSE, Supervisor, Worker, dismiss};
use crate::sched;
use crate::serve::log::Level;
use crate::serve::protocol::{Order, Placement, Query};
use crate::serve::settings::Catalog;

/// A main worker that dies younger than this is not restarted at once.
const RESTART_PAUSE: Duration = Duration::from_millis(300);

impl Supervisor {
    /// Answers a worker for as long as it lives.
    pub(super) async fn attend(self: Arc<Self>, worker: Arc<Worker>, mut predecessor: Option<Arc<Worker>>) {
        let started = Instant::now();
        let listen = worker.link.listen(|query, answer| {
            let (supervisor, worker) = (self.clone(), worker.clone());
            match query {
                Query::Place(name) => answer.with(async move { supervisor.place(&worker, &name).await }),
                Query::ThreadStopped(name) => {
                    let must_leave = self.note_stopped_thread(worker, name);
                    answer.with(async move { must_leave });
                }
                Query::Replace => self.replace_after(Duration::ZERO, worker),
            }
        });
        let watch = async {
            worker.follow_heartbeat().await;
            self.note(Level::Error, &format!("worker process {} has hung", worker.pid));
        };
        let greet = async {
            if worker.link.ask::<(), _>(Order::Ping).await.is_some() {
                predecessor.take().into_iter().for_each(dismiss);
                let _ = worker.has_started.set(true).await;
            }
            pending().await
        };
        or(greet, or(listen, watch)).await;
        worker.kill();
        worker.link.hang_up();
        if !worker.has_started.is_initialized() {
            self.undo_start(&worker, predecessor);
            let _ = worker.has_started.set(false).await;
        } else if self.fleet.lock().unwrap().is_in_service(&worker) {
            worker.only.iter().for_each(|name| self.strike(&worker, name));
            self.replace_after(RESTART_PAUSE.saturating_sub(started.elapsed()), worker.clone());
        }
        let status = worker.exit_status().await;
        if let Some(status) = status.filter(|status| !status.success()) {
            self.note(Level::Error, &format!("worker process {} ended with {status}", worker.pid));
        }
        self.fleet.lock().unwrap().all.retain(|other| !Arc::ptr_eq(other, &worker));
    }

    /// It ran no tenant, so none gets a strike. Its predecessor serves on until the next try.
    fn undo_start(self: &Arc<Self>, worker: &Arc<Worker>, predecessor: Option<Arc<Worker>>) {
        let mut fleet = self.fleet.lock().unwrap();
        if !fleet.is_in_service(worker) {
            return predecessor.into_iter().for_each(dismiss);
        }
        fleet.failed_starts.insert(worker.only.clone(), Instant::now());
        if worker.only.is_some() && predecessor.is_none() {
            fleet.remove_quarantine(worker);
        } else {
            let stand_in = predecessor.unwrap_or_else(|| worker.clone());
            fleet.active.insert(worker.only.clone(), stand_in.clone());
            self.replace_after(START_PAUSE, stand_in);
        }
    }

    async fn place(self: &Arc<Self>, asker: &Arc<Worker>, name: &str) -> Placement {
        // The second look finds what a failed start has left.
        for _ in 0..2 {
            match self.with_catalog(|catalog| self.assign(catalog, name, None)).await {
                Ok((worker, spec)) if Arc::ptr_eq(&worker, asker) => return Placement::Here(spec.into()),
                Ok((worker, _)) if *worker.has_started.wait().await => {
                    return Placement::Elsewhere(worker.side_door.clone());
                }
                Ok(_) => {}
                Err(placement) => return placement,
            }
        }
        Placement::NoRoom(FAILED_START.into())
    }

    fn replace_after(self: &Arc<Self>, pause: Duration, worker: Arc<Worker>) {
        let supervisor = self.clone();
        sched::spawn("replace", async move {
            sched::sleep(pause).await;
            supervisor.replace(&worker).await;
        });
    }

    /// A quarantine's successor is started by the next request.
    pub(super) async fn replace(self: &Arc<Self>, worker: &Arc<Worker>) {
        if let Some(quarantine) = self.fleet.lock().unwrap().remove_quarantine(worker) {
            return dismiss(quarantine);
        }
        let Some(_alone) = worker.replacing.try_lock() else { return };
        let replace = |catalog: &mut Catalog| {
            let is_needed = self.fleet.lock().unwrap().is_in_service(worker);
            is_needed.then(|| self.start_worker(catalog, None, None)).transpose()
        };
        while let Err(error) = self.with_catalog(replace).await {
            self.note(Level::Error, &error.to_string());
            sched::sleep(START_PAUSE).await;
        }
    }
}
