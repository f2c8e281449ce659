//! A worker process: it accepts connections and runs tenants, as its supervisor directs.
//!
//! A connection is a G, and so is an isolate. A request goes from `connection.rs` through `request.rs`
//! to a `Tenant`, which has a `Version` running or loads one.

mod billing;
mod body;
mod client;
mod connection;
mod damage;
mod explanations;
mod forward;
mod host;
mod janitor;
mod journal;
mod ports;
mod readiness;
mod refresh;
mod rejected;
mod request;
mod routing;
mod shortage;
mod static_files;
mod tenant;
mod tenants;
mod version;
mod wire;

use std::io;
use std::num::NonZeroU32;
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use self::billing::Bills;
use self::connection::{Connections, Door};
use self::explanations::Explanations;
use self::janitor::Janitor;
use self::routing::Unrouted;
use self::tenants::Tenants;
use super::link::{Answerer, Link, read_introduction};
use super::log::{Level, Log, Subject};
use super::protocol::{Order, Query, Setup, Shared};
use super::signals::Signals;
use super::socket::Listener;
use super::stats::{WorkerStats, scheduler_stats};
use crate::dispatch::Failure;
use crate::permissions::SandboxStatus;
use crate::runtime::Launcher;
use crate::sched::trace::TraceFile;
use crate::sched::{self, Group, Spawn, within};

/// Connections carry the requests of all tenants, so they interrupt any one.
const SERVER_WEIGHT: NonZeroU32 = NonZeroU32::new(10_000).unwrap();

/// It lives as long as the process.
struct Server {
    directory: PathBuf,
    runtime: Launcher,
    group: Arc<Group>,
    supervisor: Arc<Link>,
    port_channel: OwnedFd,
    is_dev: bool,
    /// Empty unless `is_dev`.
    explanations: Explanations,
    log: Log,
    wall: SandboxStatus,
    shared: RwLock<Shared>,
    connections: Connections,
    tenants: Tenants,
    janitor: Janitor,
    bills: Bills,
    unrouted: Unrouted,
}

/// Makes this process a worker of the [supervisor](super::supervise) that started it, until it has drained.
/// No other thread may have been started. It adds its events to `trace`. `start` starts V8.
pub fn work(
    mut config: sched::Config,
    trace: Option<&Path>,
    start: impl FnOnce(&sched::Config) -> Launcher,
) -> io::Result<()> {
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let setup: Setup = read_introduction(&control)?;
    // SAFETY: the name is a C string, and the other arguments are numbers.
    unsafe {
        // Otherwise `ps` would show the name of the link that was run.
        libc::prctl(libc::PR_SET_NAME, c"isoproc".as_ptr());
        // Budgets count page faults, and a huge page would be most of a small tenant's size.
        libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0);
    }
    // The wall would refuse the file, and would not hold a thread that was started before it.
    let trace = trace.map(TraceFile::join);
    let raised = setup.wall.apply();
    let runtime = start(&config);
    runtime.catch_traps();
    crate::engine::fatal::catch_faults();
    let log = Log::start(setup.log_format, setup.access_log)?;
    log.write(
        Level::Info,
        Subject::default(),
        &format!("worker process {} has started: {raised}", std::process::id()),
    );
    let warnings = log.clone();
    let warn = move |message: &str| warnings.write(Level::Warn, Subject::default(), message);
    if !config.knobs.fairness {
        warn("tenants' weights have no effect, since --sched has fairness=off");
    }
    match trace.map(|file| file?.record("isoproc worker", warn.clone())) {
        Some(Ok(trace)) => config.observer = Some(trace),
        Some(Err(error)) => warn(&format!("this worker process is not traced: {error}")),
        None => {}
    }
    config.block_on(async {
        Spawn::new("server")
            .group(Group::foremost(SERVER_WEIGHT))
            .spawn(run(setup, control, runtime, log, raised))
            .await
    })?
}

async fn run(
    setup: Setup,
    control: UnixStream,
    runtime: Launcher,
    log: Log,
    wall: SandboxStatus,
) -> io::Result<()> {
    let server: &'static Server = Box::leak(Box::new(Server {
        directory: setup.directory,
        runtime,
        group: sched::current_group(),
        supervisor: Link::new(control)?,
        // SAFETY: the supervisor left this descriptor open for us, and nothing else knows of it.
        port_channel: unsafe { OwnedFd::from_raw_fd(setup.port_channel) },
        is_dev: setup.is_dev,
        explanations: Explanations::default(),
        log,
        wall,
        shared: RwLock::new(setup.shared),
        connections: Connections::default(),
        tenants: Tenants::default(),
        janitor: Janitor::new(setup.default_memory)?,
        bills: Bills::default(),
        unrouted: Unrouted::default(),
    }));
    server.janitor.limit_overruns(server);
    if setup.is_first {
        host::check(server)?;
    }
    if let Some(channel) = setup.move_channel {
        // SAFETY: the supervisor left this descriptor open for us, and nothing else knows of it.
        super::moves::delegate(unsafe { OwnedFd::from_raw_fd(channel) });
    }
    janitor::start_relief(server);
    for (door, fd) in [(Door::Front, setup.front_door), (Door::Side, Some(setup.side_door))] {
        // SAFETY: the supervisor left these descriptors open for us, and nothing else knows of them.
        if let Some(socket) = fd.map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }) {
            sched::spawn(
                "listener",
                connection::accept(server, Listener::new(socket, server.log.clone())?, door),
            );
        }
    }
    sched::spawn("janitor", janitor::sweep(server));
    // A terminal signals the whole group. If the supervisor has had the signal too, it replaces nothing.
    let signals = Signals::new(&[libc::SIGTERM, libc::SIGINT, libc::SIGHUP])?;
    sched::spawn("signals", async move {
        signals.next().await;
        sched::sleep(Duration::from_millis(100)).await;
        server.supervisor.tell(Query::Replace);
    });
    server.supervisor.listen(|order, answer| server.obey(order, answer)).await;
    let deadline = server.shared.read().unwrap().server.drain;
    server.drain(deadline, true).await;
    Ok(())
}

impl Server {
    fn obey(&'static self, order: Order, answer: Answerer) {
        match order {
            Order::Ping => answer.with(sched::sysmon_tick()),
            Order::Readiness => answer.with(readiness::obstacle(self)),
            Order::Configure(shared) => {
                *self.shared.write().unwrap() = *shared;
                self.janitor.limit_overruns(self);
                let tenants = self.tenants.all();
                tenants.iter().for_each(|tenant| tenant.mark_stale());
                sched::spawn("reconfigure", refresh::one_by_one(tenants));
            }
            Order::Reload(name) => answer.with(refresh::reload(self, name)),
            Order::Load(name) => answer.with(refresh::start(self, name)),
            Order::Check(spec) => answer.with(version::check(self, *spec)),
            Order::Inspect => answer.with(damage::inspect(self)),
            Order::MemoryElsewhere(bytes) => self.janitor.set_memory_elsewhere(self, bytes),
            Order::Stats => answer.with(async { self.stats() }),
            Order::Drain { deadline, is_last } => drop(sched::spawn("drain", self.drain(deadline, is_last))),
        }
    }

    fn stats(&self) -> WorkerStats {
        let leaks = crate::engine::budget::leaks();
        WorkerStats {
            pid: std::process::id(),
            resident_bytes: self.janitor.resident_bytes(),
            stopped_threads: leaks.threads as u64,
            leaked_bytes: leaks.bytes as u64,
            connections: self.connections.len() as u64,
            connections_refused: self.connections.refused.load(Relaxed),
            unrouted_requests: self.unrouted.count.load(Relaxed),
            evictions: self.janitor.evictions.load(Relaxed),
            scheduler: scheduler_stats(),
            tenants: self.tenants.all().iter().map(|tenant| (tenant.name().into(), tenant.stats())).collect(),
        }
    }

    /// Ends the process, once its connections have closed and its requests are over.
    async fn drain(&'static self, deadline: Duration, is_last: bool) {
        let finish = async {
            self.connections.drain(is_last).await;
            // One long stream must not keep the other tenants in memory, beside their successors.
            loop {
                let (are_closed, tenants) = (self.connections.are_closed(), self.tenants.all());
                let done = tenants.iter().filter(|tenant| are_closed || tenant.is_idle());
                done.for_each(|tenant| self.tenants.evict(tenant));
                if are_closed && self.tenants.retiring().next().is_none() {
                    break;
                }
                sched::sleep(Duration::from_millis(5)).await;
            }
        };
        if within(deadline, finish).await.is_none() {
            self.log.write(
                Level::Warn,
                Subject::default(),
                &format!("requests were still in flight after {deadline:.0?}, and are cut short"),
            );
            self.tenants.all().iter().for_each(|tenant| self.tenants.evict(tenant));
            self.tenants.retiring().for_each(|dispatcher| {
                dispatcher.end(Failure::overload("drain"), None, "the server has stopped")
            });
            sched::sleep(Duration::from_millis(100)).await;
        }
        // The last request's record follows its end.
        sched::sleep(Duration::from_millis(5)).await;
        self.bills.settle(&self.log, true);
        sched::finish_observing();
        self.log.flush().await;
        // SAFETY: nothing is left to flush, and C++ destructors must not run while threads are inside V8.
        unsafe { libc::_exit(0) }
    }
}
