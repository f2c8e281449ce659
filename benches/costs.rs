//! Measures the simulator's default costs: `cargo bench --no-default-features --bench costs`.
//!
//! It needs two cores. Each figure is a low quantile of many short trials, since whatever else the
//! machine does can only add to them. `docs/simulation.md` describes the trials.

use std::hint::{black_box, spin_loop};
use std::io::Write;
use std::num::NonZeroU32;
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use isoproc::sched::sim::Costs;
use isoproc::sched::{self, Config, Group, JoinHandle, Knobs, Nanos, Procs, Scheduler, Spawn, nanotime};

const TRIALS: usize = 200;

/// Operations in one trial of something too short to time alone.
const BATCH: usize = 256;

/// What a G is taken to have in the cache.
const WORKING_SET: usize = 16 << 10;

fn main() {
    let turn = yielding(Knobs::FAIR, 1);
    let spawn = on(1, Knobs::FAIR, spawning()).saturating_sub(turn);
    let (wake, signal) = waking();
    // With no slice and no credit, a G is always over its share. Each turn then takes the lock three times.
    let always_over = Knobs { slice: 0, max_credit: 0, ..knobs("preempt=off") };
    let ordered = |groups| yielding(always_over.clone(), groups).saturating_sub(turn) / 3;
    let stats =
        |procs| on(procs, Knobs::FAIR, async { batched(|| _ = black_box(Scheduler::current().stats())) });
    let list = Mutex::new(Vec::new());
    let costs = Costs {
        turn,
        spawn,
        steal: robbing("preempt=off,pin=on,steal=one").saturating_sub(robbing("preempt=off,pin=on")),
        migration: on(2, knobs("preempt=off,pin=on"), rewriting(true)).saturating_sub(on(
            1,
            Knobs::FAIR,
            rewriting(false),
        )),
        preemption: on(1, knobs("go,slice=200us,tick=100us"), preempting()),
        wake,
        signal: signal.saturating_sub(spawn),
        oversleep: low((0..TRIALS).map(|_| time(|| thread::sleep(Duration::from_micros(100))) - 100_000)),
        transfer: on(2, knobs("preempt=off,pin=on"), bouncing()),
        visit: stats(257).saturating_sub(stats(1)).div_ceil(256),
        inspect: inspecting(),
        lock: batched(|| {
            list.lock().unwrap().push(0);
            list.lock().unwrap().pop();
        }) / 2,
        ordered: ordered(16),
        poll: polling(),
    };
    println!("{costs}\nordered, with 1000 groups: {}ns", ordered(1000));
}

/// One turn, among Gs that each have a group.
fn yielding(knobs: Knobs, groups: usize) -> Nanos {
    on(1, knobs, async move {
        let times = Arc::new(Mutex::new(Vec::new()));
        let turns = Arc::new(AtomicU64::new(0));
        let yielder = |_| {
            let (times, turns) = (times.clone(), turns.clone());
            interruptible("yielder").group(Group::new(NonZeroU32::MIN)).spawn(async move {
                while let turn = turns.fetch_add(1, SeqCst) as usize
                    && turn < TRIALS * BATCH
                {
                    if turn.is_multiple_of(BATCH) {
                        times.lock().unwrap().push(nanotime());
                    }
                    sched::yield_now().await;
                }
            })
        };
        join_all((0..groups).map(yielder).collect()).await;
        low(gaps(&times.lock().unwrap())) / BATCH as Nanos
    })
}

async fn spawning() -> Nanos {
    let mut times = vec![nanotime()];
    for _ in 0..TRIALS {
        join_all((0..BATCH).map(|_| interruptible("child").spawn(async {})).collect()).await;
        times.push(nanotime());
    }
    low(gaps(&times)) / BATCH as Nanos
}

/// From one G to the next, on a P that gets them all from another that never ends its turn.
fn robbing(settings: &str) -> Nanos {
    on(2, knobs(settings), async {
        let (gate, times) = (Arc::new(AtomicU64::new(0)), Arc::new(Mutex::new(Vec::new())));
        let keeper = gate.clone();
        sched::spawn("keeps the thief away", async move {
            keeper.store(1, SeqCst);
            spin_until(&keeper, 2);
        });
        spin_until(&gate, 1);
        for left in (0..TRIALS * 32).rev() {
            let (gate, times) = (gate.clone(), times.clone());
            interruptible("loot").spawn(async move {
                if left.is_multiple_of(32) {
                    times.lock().unwrap().push(nanotime());
                }
                if left == 0 {
                    gate.store(3, SeqCst);
                }
            });
        }
        gate.store(2, SeqCst);
        spin_until(&gate, 3);
        low(gaps(&times.lock().unwrap())) / 32
    })
}

/// A child's time to change what its parent has just written, on the parent's P or on another.
async fn rewriting(elsewhere: bool) -> Nanos {
    let rewrite = |memory: &mut [u8]| memory.iter_mut().step_by(64).for_each(|byte| *black_box(byte) ^= 1);
    let (mut memory, mut times) = (vec![0; WORKING_SET], Vec::new());
    let begun = Arc::new(AtomicU64::new(0));
    for trial in 1..=TRIALS as u64 {
        rewrite(&mut memory);
        let begins = begun.clone();
        let child = sched::spawn("child", async move {
            begins.store(trial, SeqCst);
            (time(|| rewrite(&mut memory)), memory)
        });
        if elsewhere {
            spin_until(&begun, trial);
        }
        let (time, returned) = child.await;
        memory = returned;
        times.push(time);
    }
    low(times)
}

/// From the last instruction of one hog to the first of the next.
async fn preempting() -> Nanos {
    let (last, gaps) = (Arc::new(AtomicU64::new(0)), Arc::new(Mutex::new(Vec::new())));
    let hog = |_| {
        let (last, gaps) = (last.clone(), gaps.clone());
        interruptible("hog").spawn(async move {
            while gaps.lock().unwrap().len() < TRIALS {
                let own = nanotime();
                last.store(own, SeqCst);
                sched::checkpoint();
                if let other = last.load(SeqCst)
                    && other != own
                {
                    gaps.lock().unwrap().push(nanotime() - other);
                }
            }
        })
    };
    join_all((0..2).map(hog).collect()).await;
    low(gaps.lock().unwrap().clone())
}

/// From a spawn on an idle scheduler until the G runs, and until the spawn returns.
fn waking() -> (Nanos, Nanos) {
    on(3, Knobs::FAIR, async {
        let (scheduler, (ran, runs)) = (Scheduler::current(), mpsc::channel());
        let trial = |_| {
            thread::sleep(Duration::from_micros(500));
            let (ran, before) = (ran.clone(), nanotime());
            let spawning = time(|| {
                drop(Spawn::on(scheduler.clone(), "woken").spawn(async move { ran.send(nanotime()) }))
            });
            (runs.recv().unwrap() - before, spawning)
        };
        sched::entersyscall(sched::Wait::Native);
        let (wakes, signals): (Vec<_>, Vec<_>) = (0..TRIALS).map(trial).unzip();
        (quantile(wakes, 2), low(signals))
    })
}

/// Two Ps take turns to write one word. Each write fetches its line twice: to read it, and to own it.
async fn bouncing() -> Nanos {
    const TRIPS: u64 = (TRIALS * BATCH) as u64;
    let line = Arc::new(AtomicU64::new(0));
    let bounce = |line: Arc<AtomicU64>, first| {
        let trips = (first..TRIPS).step_by(2).filter_map(|trip| {
            while line.load(SeqCst) != trip {}
            line.store(trip + 1, SeqCst);
            trip.is_multiple_of(BATCH as u64).then(nanotime)
        });
        trips.collect::<Vec<_>>()
    };
    let others = line.clone();
    sched::spawn("other", async move { bounce(others, 1) });
    low(gaps(&bounce(line, 0))) / (2 * BATCH) as Nanos
}

/// Reading the CPU clock of a thread that is running.
fn inspecting() -> Nanos {
    let (mut clock, done) = (0, AtomicU64::new(0));
    // SAFETY: the thread is our own, and `clock` is a valid place for the answer.
    unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
    thread::scope(|scope| {
        let reader = scope.spawn(|| {
            let mut reading = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: `reading` is a valid place for the answer.
            let time = batched(|| _ = unsafe { libc::clock_gettime(clock, &mut reading) });
            done.store(1, SeqCst);
            time
        });
        spin_until(&done, 1);
        reader.join().unwrap()
    })
}

/// The share of one ready socket in a call of `epoll_wait` that reports many.
fn polling() -> Nanos {
    let (mut poll, mut events) = (mio::Poll::new().unwrap(), mio::Events::with_capacity(BATCH));
    let connect = |token| {
        let (near, far) = UnixStream::pair().unwrap();
        let mut near = mio::net::UnixStream::from_std(near);
        poll.registry().register(&mut near, mio::Token(token), mio::Interest::READABLE).unwrap();
        (near, far)
    };
    let mut sockets: Vec<_> = (0..64).map(connect).collect();
    let trial = |_| {
        sockets.iter_mut().for_each(|(_, far)| far.write_all(&[0]).unwrap());
        time(|| poll.poll(&mut events, None).unwrap()) / 64
    };
    low((0..TRIALS / 2).map(trial))
}

fn on<T: Send + 'static>(procs: usize, knobs: Knobs, main: impl Future<Output = T> + Send + 'static) -> T {
    Config { procs: Procs::new(procs).ok(), knobs, ..Config::default() }.block_on(main).unwrap()
}

/// Interruptible, as a simulated job is.
fn interruptible(name: &'static str) -> Spawn {
    Spawn::new(name).interrupt(|| {})
}

fn knobs(settings: &str) -> Knobs {
    settings.parse().unwrap()
}

async fn join_all(handles: Vec<JoinHandle<()>>) {
    for handle in handles {
        handle.await;
    }
}

fn spin_until(word: &AtomicU64, value: u64) {
    while word.load(SeqCst) < value {
        spin_loop();
    }
}

fn time(body: impl FnOnce()) -> Nanos {
    let before = nanotime();
    body();
    nanotime() - before
}

fn batched(mut body: impl FnMut()) -> Nanos {
    low((0..TRIALS).map(|_| time(|| (0..BATCH).for_each(|_| body())))) / BATCH as Nanos
}

fn gaps(times: &[Nanos]) -> impl Iterator<Item = Nanos> {
    times.windows(2).map(|pair| pair[1] - pair[0])
}

fn low(samples: impl IntoIterator<Item = Nanos>) -> Nanos {
    quantile(samples, 10)
}

/// The sample that one in `parts` are below.
fn quantile(samples: impl IntoIterator<Item = Nanos>, parts: usize) -> Nanos {
    let mut samples: Vec<_> = samples.into_iter().collect();
    let index = samples.len() / parts;
    *samples.select_nth_unstable(index).1
}
