//! The scheduler without V8. Most of these can finish only if the mechanism under test works, so they
//! check progress and not time.

mod blocking;
mod endings;
mod fairness;
mod io;
mod locked;
mod policies;
mod preemption;
mod queues;
mod resize;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use isoproc::sched::{self, Config, JoinHandle, Procs, Scheduler, Spawn, Stats};

const WATCHDOG: Duration = Duration::from_secs(30);

fn config(procs: usize) -> Config {
    Config { procs: Some(Procs::new(procs).unwrap()), ..Config::default() }
}

fn run<T: Send + 'static>(config: Config, main: impl Future<Output = T> + Send + 'static) -> T {
    let ((booted, scheduler), (finished, outcome)) = (mpsc::channel(), mpsc::channel());
    let main = async move {
        booted.send(Scheduler::current()).unwrap();
        main.await
    };
    std::thread::spawn(move || finished.send(config.block_on(main).unwrap()));
    let scheduler = scheduler.recv().unwrap();
    outcome.recv_timeout(WATCHDOG).unwrap_or_else(|error| panic!("{error}\n{}", scheduler.dump()))
}

fn stats() -> Stats {
    Scheduler::current().stats()
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        sched::sleep(Duration::from_millis(1)).await;
    }
}

#[derive(Clone, Default)]
struct Flag(Arc<AtomicBool>);

impl Flag {
    fn set(&self) {
        self.0.store(true, SeqCst);
    }

    fn is_set(&self) -> bool {
        self.0.load(SeqCst)
    }

    /// One turn that keeps the CPU until the flag is set, and gives way when asked.
    fn hog(&self, g: Spawn) -> JoinHandle<()> {
        let flag = self.clone();
        g.interrupt(|| {}).spawn(async move {
            while !flag.is_set() {
                sched::checkpoint();
            }
        })
    }

    /// Keeps the CPU until the flag is set, and answers nothing.
    fn spin_deafly(&self) {
        while !self.is_set() {
            std::hint::spin_loop();
        }
    }
}

async fn join_all<T>(handles: impl IntoIterator<Item = JoinHandle<T>>) -> Vec<T> {
    let mut results = Vec::new();
    for handle in handles.into_iter().collect::<Vec<_>>() {
        results.push(handle.await);
    }
    results
}
