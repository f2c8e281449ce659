//! A worker process: it accepts connections and runs tenants, as its supervisor directs.
//!
//! Each connection is a G, and so is each isolate. A request goes from `connection.rs` through `request.rs` and
//! `submit.rs` to a `Tenant`, which has a `Version` running or loads one.

mod arrival_times;
mod billing;
mod body;
mod client;
mod client_socket;
mod code_saver;
mod connection;
mod cron;
mod damage;
mod debugging;
mod dump;
mod forward;
mod forwarded_calls;
mod host;
mod kv;
mod ports;
mod readiness;
mod recent_errors;
mod recordings;
mod refresh;
mod rejected;
mod request;
mod resources;
mod routing;
mod service_calls;
mod shortage;
mod static_files;
mod submit;
mod tail;
mod tenant;
mod tenant_log;
mod tenants;
mod usage;
mod version;
mod websocket;

use std::io;
use std::num::NonZeroU32;
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, RwLock};
use std::time::Duration;

use self::billing::CpuBills;
use self::connection::{Connections, ListenerRole};
use self::cron::RunAdmission;
use self::forwarded_calls::ForwardedCalls;
use self::kv::KvClient;
use self::recent_errors::RecentErrors;
use self::recordings::Recordings;
use self::resources::ResourceManager;
use self::routing::Unrouted;
use self::tail::TailedTenants;
use self::tenants::Tenants;
use self::usage::UsageMeters;
use super::link::{Link, Responder, read_setup};
use super::log::{Level, Log, LogSubject};
use super::protocol::{GlobalSettings, ProcessMessage, Setup, SupervisorMessage};
use super::socket::StreamListener;
use super::stats::{ProcessStats, scheduler_stats};
use crate::dispatch::Failure;
use crate::loader::CodeFolder;
use crate::permissions::SandboxStatus;
use crate::runtime::{Launcher, Signals, exit};
use crate::sched::trace::TraceFile;
use crate::sched::{self, Group, Spawn, within};

/// The weight of the server's own group. Connections carry the requests of all tenants, so they preempt any one tenant.
const SERVER_WEIGHT: NonZeroU32 = NonZeroU32::new(10_000).unwrap();

/// The state of this worker process. It is leaked, and so lives as long as the process.
struct Server {
    directory: PathBuf,
    uploads_folder: PathBuf,
    code_folder: Option<Arc<CodeFolder>>,
    runtime: Launcher,
    group: Arc<Group>,
    supervisor: Arc<Link>,
    port_channel: OwnedFd,
    kv: &'static KvClient,
    is_dev: bool,
    is_in_fleet: bool,
    /// Empty unless `is_dev`.
    recent_errors: RecentErrors,
    log: Log,
    sandbox: SandboxStatus,
    shared: RwLock<GlobalSettings>,
    connections: Connections,
    tenants: Tenants,
    resources: ResourceManager,
    runs: RunAdmission,
    bills: CpuBills,
    /// `None` if the supervisor keeps no usage.
    usage: Option<UsageMeters>,
    tailed: TailedTenants,
    recordings: Recordings,
    unrouted: Unrouted,
    forwarded_calls: ForwardedCalls,
}

/// Runs this process as a worker process of the [supervisor](super::supervise) that started it, until it has drained.
/// No other thread may have been started. Scheduler events are added to the file `trace`. `start` starts V8.
pub fn work(
    mut config: sched::Config,
    trace: Option<&Path>,
    start: impl FnOnce(&sched::Config) -> Launcher,
) -> io::Result<()> {
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let setup: Setup = read_setup(&control)?;
    // SAFETY: `PR_SET_NAME` needs a pointer to a C string, and gets a literal. `PR_SET_THP_DISABLE` takes only numbers.
    unsafe {
        // Otherwise `ps` would show the name of the link that was run.
        libc::prctl(libc::PR_SET_NAME, c"isoproc".as_ptr());
        // Budgets count page faults, and a huge page would be most of a small tenant's size.
        libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0);
    }
    // The trace file is opened first, since the sandbox would refuse it. Threads start afterwards, since the sandbox
    // does not confine a thread that already runs.
    let trace = trace.map(TraceFile::join);
    let sandbox_status = setup.sandbox.apply();
    let runtime = start(&config);
    runtime.catch_traps();
    crate::engine::fatal::catch_faults();
    let log = Log::start(setup.log_format, setup.access_log)?;
    log.write(
        Level::Info,
        LogSubject::default(),
        &format!("worker process {} has started: {sandbox_status}", std::process::id()),
    );
    let warnings = log.clone();
    let warn = move |message: &str| warnings.write(Level::Warn, LogSubject::default(), message);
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
            .spawn(run(setup, control, runtime, log, sandbox_status))
            .await
    })?
}

async fn run(
    setup: Setup,
    control: UnixStream,
    runtime: Launcher,
    log: Log,
    sandbox: SandboxStatus,
) -> io::Result<()> {
    let server: &'static Server = Box::leak(Box::new(Server {
        directory: setup.directory,
        uploads_folder: setup.uploads_folder,
        code_folder: setup
            .code_folder
            .map(|path| CodeFolder::new(path, setup.shared.server.code_cache).into()),
        runtime,
        group: sched::current_group(),
        supervisor: Link::new(control)?,
        // SAFETY: the descriptor must be open and have no other owner. The supervisor left it open for this process,
        // and only this line takes it from `Setup`.
        port_channel: unsafe { OwnedFd::from_raw_fd(setup.port_channel) },
        // SAFETY: the descriptor must be open and have no other owner. The supervisor left it open for this process,
        // and only this line takes it from `Setup`.
        kv: KvClient::start(unsafe { OwnedFd::from_raw_fd(setup.store_channel) })?,
        is_dev: setup.is_dev,
        is_in_fleet: setup.is_in_fleet,
        recent_errors: RecentErrors::default(),
        log,
        sandbox,
        shared: RwLock::new(setup.shared),
        connections: Connections::default(),
        tenants: Tenants::default(),
        resources: ResourceManager::new(setup.default_memory)?,
        runs: RunAdmission::default(),
        bills: CpuBills::default(),
        usage: setup.reports_usage.then(UsageMeters::default),
        tailed: TailedTenants::default(),
        recordings: Recordings::default(),
        unrouted: Unrouted::default(),
        forwarded_calls: ForwardedCalls::default(),
    }));
    server.tailed.set(setup.tailed);
    server.resources.limit_overruns(server);
    if setup.is_first {
        host::check(server)?;
    }
    if let Some(channel) = setup.move_channel {
        // SAFETY: the descriptor must be open and have no other owner. The supervisor left it open for this process,
        // and only this line takes it from `Setup`.
        super::moves::delegate(unsafe { OwnedFd::from_raw_fd(channel) });
    }
    resources::start_reclaimer(server);
    server.runtime.keep_spares(setup.usual_quotas);
    if let Some(debugger) = &server.runtime.debugger {
        debugger.serve();
        sched::spawn("debugged project", debugging::keep_project_loaded(server));
    }
    for (role, fd) in [
        (ListenerRole::Public, setup.public_listener),
        (ListenerRole::Forwarding, Some(setup.forward_listener)),
    ] {
        // SAFETY: each descriptor must be open and have no other owner. The supervisor left them open for this process,
        // and only this loop takes them from `Setup`.
        if let Some(socket) = fd.map(|fd| unsafe { OwnedFd::from_raw_fd(fd) }) {
            if role.notes_arrivals(server) {
                arrival_times::enable(&socket)?;
            }
            sched::spawn(
                "listener",
                connection::accept(server, StreamListener::new(socket, server.log.clone())?, role),
            );
        }
    }
    sched::spawn("sweep", resources::sweep(server));
    sched::spawn("code saver", code_saver::save_in_background(server));
    // A terminal signals the whole process group. The pause lets the supervisor see the signal first, in which case it
    // ignores the request for a replacement.
    let signals = Signals::new(&[libc::SIGTERM, libc::SIGINT, libc::SIGHUP])?;
    sched::spawn("signals", async move {
        signals.next().await;
        sched::sleep(Duration::from_millis(100)).await;
        server.supervisor.tell(ProcessMessage::Replace);
    });
    sched::spawn("SIGQUIT handler", dump::on_sigquit(server, Signals::new(&[libc::SIGQUIT])?));
    server.supervisor.listen(|order, answer| server.handle_message(order, answer)).await;
    let deadline = server.shared.read().unwrap().server.drain;
    server.drain(deadline, true).await;
    Ok(())
}

impl Server {
    fn handle_message(&'static self, order: SupervisorMessage, answer: Responder) {
        match order {
            SupervisorMessage::Ping => answer.with(sched::sysmon_tick()),
            SupervisorMessage::Readiness => answer.with(readiness::why_not_ready(self)),
            SupervisorMessage::Configure(shared) => {
                if let Some(folder) = &self.code_folder {
                    folder.set_limit(shared.server.code_cache);
                }
                *self.shared.write().unwrap() = *shared;
                self.resources.limit_overruns(self);
                let tenants = self.tenants.all();
                tenants.iter().for_each(|tenant| tenant.mark_stale());
                sched::spawn("reconfigure", refresh::one_by_one(tenants));
            }
            SupervisorMessage::TenantChanged { tenant, is_unlisted } => {
                let unlisted = &mut self.shared.write().unwrap().hosts.unlisted;
                let _was_otherwise =
                    if is_unlisted { unlisted.insert(tenant.clone()) } else { unlisted.remove(&tenant) };
                answer.with(refresh::take_up_change(self, tenant));
            }
            SupervisorMessage::Tail(names) => self.tailed.set(names),
            SupervisorMessage::ReportUsage => answer.with(async { usage::report(self).await }),
            SupervisorMessage::Reload(name) => answer.with(refresh::reload(self, name)),
            SupervisorMessage::Load(name) => answer.with(refresh::start(self, name)),
            SupervisorMessage::Check(spec) => answer.with(version::check(self, *spec)),
            SupervisorMessage::ReadSchedule { tenant, home } => {
                answer.with(cron::read_schedule(self, tenant, home))
            }
            SupervisorMessage::RunScheduled(offer) => answer.with(cron::take_offer(self, *offer)),
            SupervisorMessage::Inspect => answer.with(damage::inspect(self)),
            SupervisorMessage::MemoryElsewhere(bytes) => self.resources.set_memory_elsewhere(self, bytes),
            SupervisorMessage::Stats => answer.with(async { self.stats() }),
            SupervisorMessage::Record(order) => self.recordings.start(self, order, answer),
            SupervisorMessage::CancelRecording(id) => self.recordings.close(id),
            SupervisorMessage::Dump(tenant) => answer.with(dump::tasks(self, tenant)),
            SupervisorMessage::Drain { deadline, is_last } => {
                drop(sched::spawn("drain", self.drain(deadline, is_last)))
            }
        }
    }

    /// Whether anybody reads the method, host and path of a request that is over.
    #[inline]
    fn needs_request_lines(&self) -> bool {
        self.log.has_access_log() || self.tailed.is_any()
    }

    fn stats(&self) -> ProcessStats {
        let leaks = crate::engine::budget::leaks();
        ProcessStats {
            pid: std::process::id(),
            resident_bytes: self.resources.resident_bytes(),
            stopped_threads: leaks.threads as u64,
            leaked_bytes: leaks.bytes as u64,
            connections: self.connections.len() as u64,
            websockets: self.connections.websockets.load(Relaxed) as u64,
            connections_refused: self.connections.refused.load(Relaxed),
            unrouted_requests: self.unrouted.count.load(Relaxed),
            evictions: self.resources.evictions.load(Relaxed),
            scheduler: scheduler_stats(),
            tenants: self.tenants.all().iter().map(|tenant| (tenant.name().into(), tenant.stats())).collect(),
        }
    }

    /// Ends the process, once its connections have closed and its requests are over.
    async fn drain(&'static self, deadline: Duration, is_last: bool) {
        self.runtime.debugger.iter().for_each(|debugger| debugger.resume_all());
        let finish = async {
            self.connections.drain(is_last).await;
            within(deadline / 4, code_saver::save_all(self)).await;
            // Evict each tenant as it goes idle, so that one long stream does not keep all tenants in memory both here
            // and in the successor process.
            loop {
                let are_closed = self.connections.are_closed();
                let tenants = self.tenants.all();
                // A tenant that is loading may have been called by the `waitUntil` work of another.
                let done = tenants.iter().filter(|it| (are_closed && !it.is_awaited()) || it.is_idle());
                done.for_each(|tenant| self.tenants.evict(tenant));
                if are_closed
                    && self.tenants.retiring().next().is_none()
                    && self.runs.offers.load(Relaxed) == 0
                {
                    break;
                }
                sched::sleep(Duration::from_millis(5)).await;
            }
        };
        if within(deadline, finish).await.is_none() {
            self.log.write(
                Level::Warn,
                LogSubject::default(),
                &format!("requests were still in flight after {deadline:.0?}, and are cut short"),
            );
            self.tenants.all().iter().for_each(|tenant| self.tenants.evict(tenant));
            self.tenants.retiring().for_each(|dispatcher| {
                dispatcher.end(Failure::overload("drain"), None, "the server has stopped")
            });
            sched::sleep(Duration::from_millis(100)).await;
        }
        // The last request's access record is written just after the request ends.
        sched::sleep(Duration::from_millis(5)).await;
        self.bills.settle(&self.log, true);
        within(Duration::from_secs(1), usage::report(self)).await;
        self.log.flush().await;
        self.recordings.finish_before_exit(self).await;
        exit(0)
    }
}
