//! Passing tenants' events to those who tail them, on this instance and on the others of a fleet.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_channel::mpsc;

use super::Supervisor;
use crate::sched;
use crate::serve::protocol::SupervisorMessage;
use crate::store::{PostgresStore, StoreResult};

/// How many events may wait for one reader. A reader that is slower than that misses some.
const WAITING_EVENTS: usize = 256;

/// How many bytes of events may wait to be sent to other instances.
const OUTGOING_BYTES: usize = 8 << 20;

const EXCHANGE_PERIOD: Duration = Duration::from_millis(250);

pub type TailEvents = mpsc::Receiver<Arc<str>>;

#[derive(Default)]
pub struct Tails(Mutex<TailState>);

#[derive(Default)]
struct TailState {
    readers: Vec<(String, mpsc::Sender<Arc<str>>)>,
    tailed_elsewhere: BTreeSet<String>,
    /// The tenants whose events the worker processes have been told to send.
    announced: BTreeSet<String>,
    /// Pairs of a tenant and an event, for other instances.
    outgoing: Vec<(String, String)>,
    outgoing_bytes: usize,
}

impl Tails {
    pub fn tailed(&self) -> BTreeSet<String> {
        self.0.lock().unwrap().announced.clone()
    }

    /// Takes an event from one of this instance's worker processes.
    pub fn publish(&self, tenant: String, event: String) {
        let mut state = self.0.lock().unwrap();
        state.deliver(&tenant, &event);
        if state.tailed_elsewhere.contains(&tenant) && state.outgoing_bytes < OUTGOING_BYTES {
            state.outgoing_bytes += event.len();
            state.outgoing.push((tenant, event));
        }
    }
}

impl TailState {
    fn deliver(&mut self, tenant: &str, event: &str) {
        let event = Arc::<str>::from(event);
        for (_, reader) in self.readers.iter_mut().filter(|(name, _)| name == tenant) {
            let _missed_if_full = reader.try_send(event.clone());
        }
    }

    fn tailed_here(&self) -> BTreeSet<String> {
        self.readers.iter().map(|(name, _)| name.clone()).collect()
    }
}

impl Supervisor {
    /// A tenant's events from now on. `None` if it has `most` readers already. After dropping the result, the caller
    /// must call [`announce_tails`](Self::announce_tails).
    pub(super) fn start_tail(&self, tenant: &str, most: usize) -> Option<TailEvents> {
        let (reader, events) = mpsc::channel(WAITING_EVENTS);
        let mut state = self.tails.0.lock().unwrap();
        if state.readers.iter().filter(|(name, _)| name == tenant).count() >= most {
            return None;
        }
        state.readers.push((tenant.into(), reader));
        drop(state);
        self.announce_tails();
        Some(events)
    }

    /// Tells the worker processes which tenants are tailed, if that has changed.
    pub(super) fn announce_tails(&self) {
        let processes = self.processes();
        let mut state = self.tails.0.lock().unwrap();
        state.readers.retain(|(_, reader)| !reader.is_closed());
        let tailed = &state.tailed_here() | &state.tailed_elsewhere;
        if tailed != state.announced {
            processes.iter().for_each(|process| process.link.tell(SupervisorMessage::Tail(tailed.clone())));
            state.announced = tailed;
        }
    }

    pub(super) async fn exchange_tails_regularly(self: Arc<Self>, fleet: Arc<PostgresStore>) {
        while !self.pool.lock().unwrap().is_stopping {
            self.storage.log_failure(&self.exchange_tails(&fleet).await);
            sched::sleep(EXCHANGE_PERIOD).await;
        }
    }

    async fn exchange_tails(&self, fleet: &PostgresStore) -> StoreResult<()> {
        let server = self.storage.server_id;
        let (tailed_here, outgoing) = {
            let mut state = self.tails.0.lock().unwrap();
            state.outgoing_bytes = 0;
            (state.tailed_here(), std::mem::take(&mut state.outgoing))
        };
        if !outgoing.is_empty() {
            fleet.send_tail_events(server, outgoing).await?;
        }
        if !tailed_here.is_empty() {
            for (tenant, event) in fleet.take_tail_events(server, tailed_here.into_iter().collect()).await? {
                self.tails.0.lock().unwrap().deliver(&tenant, &event);
            }
        }
        let tailed_elsewhere = fleet.tailed_elsewhere(server).await?.into_iter().collect();
        self.tails.0.lock().unwrap().tailed_elsewhere = tailed_elsewhere;
        self.announce_tails();
        Ok(())
    }
}
