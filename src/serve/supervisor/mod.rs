//! The supervisor: it holds the sockets and the settings, and keeps worker processes running.

mod admin;
mod api;
mod backup;
mod check;
mod cron;
mod kv;
mod metrics;
mod options;
mod permits;
mod ports;
mod process;
mod process_pool;
mod quit;
mod state;
mod storage;
mod strikes;
mod tails;
mod uploads;
mod usage;

use std::fs::File;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_lite::future::or;
use rustix::process::{Resource, getrlimit};

use self::admin::OpenProfiles;
use self::api::CallsInFlight;
pub use self::backup::{back_up, move_store, restore};
use self::cron::CronScheduler;
use self::kv::KvService;
pub use self::options::{AccessLog, Check, Mode, Options};
use self::ports::OpenPorts;
use self::process_pool::ProcessPool;
use self::state::StateFolder;
use self::storage::Storage;
use self::tails::Tails;
use self::uploads::Uploads;
use self::usage::UsageLedger;
use super::LogFormat;
use super::log::{Level, Log, LogSubject};
use super::protocol::{GlobalSettings, SupervisorMessage};
use super::settings::{Catalog, TenantSettings, kept_descriptors};
use super::socket::StreamListener;
use crate::loader::CodeFolder;
use crate::runtime::Signals;
use crate::sched::{self, Procs, Wait, blocking};

/// How often the settings are checked. The period grows if there are so many files that checking would keep a core
/// busy.
const WATCH_PERIOD: Duration = Duration::from_millis(200);

/// Why the server could not start, or what a check found.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ServeError(String);

struct Supervisor {
    directory: PathBuf,
    state: StateFolder,
    storage: Arc<Storage>,
    kv: Arc<KvService>,
    uploads: Uploads,
    usage: Arc<UsageLedger>,
    tails: Tails,
    profiles: OpenProfiles,
    api_calls: CallsInFlight,
    /// The folder in which main worker processes keep compiled code, if they do.
    code_folder: Option<PathBuf>,
    is_dev: bool,
    log: Log,
    log_format: LogFormat,
    access_log: Option<AccessLog>,
    worker_arguments: Vec<std::ffi::OsString>,
    /// The socket that clients connect to. `None` once the server has stopped accepting.
    public_listener: Mutex<Option<OwnedFd>>,
    catalog: async_lock::Mutex<Catalog>,
    pool: Mutex<ProcessPool>,
    ports: Mutex<OpenPorts>,
    cron: CronScheduler,
    /// The limit on open descriptors at the start, which worker processes inherit.
    descriptor_limit: u64,
    /// Three quarters of the memory that was free at the start. A worker process that measured for itself would count
    /// its predecessor's memory as taken.
    default_memory: u64,
    started: Instant,
}

/// Runs the server, or a check, to its end. It takes over `SIGTERM`, `SIGINT`, `SIGHUP` and `SIGQUIT`.
pub fn supervise(options: Options) -> Result<(), ServeError> {
    // Otherwise the C allocator comes to keep freed blocks of up to 32 MiB, and KV's large values would stay resident.
    // SAFETY: `mallopt` takes only numbers.
    unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20) };
    let config = sched::Config { procs: Procs::new(1).ok(), ..sched::Config::default() };
    config.block_on(run(options)).map_err(because("cannot start the scheduler"))?
}

async fn run(options: Options) -> Result<(), ServeError> {
    let Options { directory: given, state, dev_project, mode, log_format, worker_arguments } = options;
    let unreadable = because(format!("cannot read the folder {}", given.display()));
    let directory = given.read_dir().and_then(|_| given.canonicalize()).map_err(unreadable)?;
    if directory.to_str().is_none() {
        return Err(ServeError(format!("the path {} is not UTF-8", directory.display())));
    }
    let is_state_named = state.is_some();
    let state = match &dev_project {
        Some(project) => StateFolder::for_project(state, &directory.join(&project.name))?,
        None => StateFolder::for_tenants(state, &directory)?,
    };
    // A check may be run by root or by whoever deploys, and must not leave a folder that the server cannot write.
    let is_check = matches!(mode, Mode::Check(_));
    let _state_lock = match &dev_project {
        None if !is_check => state.lock_for(&directory, &given)?,
        Some(project) if is_state_named => {
            state.lock_for(&directory.join(&project.name), &given.join(&project.name))?
        }
        _ => None,
    };
    let code_folder = dev_project.is_none().then(|| state.code_path());
    let code_folder = code_folder.filter(|path| !is_check || CodeFolder::is_in_own_folder(path));
    let (public_listener, admin_listener, access_log) = match &mode {
        Mode::Check(_) => (None, None, None),
        Mode::Serve { admin: Some(admin), admin_token: None, .. } if !admin.ip().is_loopback() => {
            return Err(ServeError(format!(
                "--admin {admin} is not on loopback, so it needs --admin-token-file or ISOPROC_ADMIN_TOKEN"
            )));
        }
        Mode::Serve { listen, admin, access_log, .. } => {
            (Some(bind(*listen)?), admin.map(bind).transpose()?, access_log.clone())
        }
    };
    let addresses = [&public_listener, &admin_listener]
        .map(|listener| listener.as_ref().and_then(|listener| listener.local_addr().ok()));
    let log = Log::start(log_format, false).map_err(because("cannot start the log"))?;
    if !is_check && !is_state_named && dev_project.is_none() && state.moves_with_link(&directory, &given) {
        let message = format!(
            "{} passes through a link, and the store is kept behind it: swapping the link would leave the data \
             behind. Name a fixed folder with --state",
            given.display()
        );
        log.write(Level::Warn, LogSubject::default(), &message);
    }
    let is_dev = dev_project.is_some();
    let mut catalog = Catalog::open(directory.clone(), addresses[1], dev_project).map_err(ServeError)?;
    // A developer's data is always local.
    let url = if is_dev { None } else { catalog.store_url().map_err(ServeError)? };
    let storage =
        if is_check { Storage::in_memory(log.clone()) } else { Storage::open(&state, url, log.clone()) };
    let usage =
        UsageLedger::new(storage.fleet.is_some() || matches!(mode, Mode::Serve { admin_token: Some(_), .. }));
    let supervisor = Arc::new(Supervisor {
        kv: KvService::new(storage.clone(), usage.clone(), is_dev, log.clone()),
        storage,
        uploads: Uploads::new(state.uploads_path()),
        usage,
        tails: Tails::default(),
        profiles: OpenProfiles::default(),
        api_calls: CallsInFlight::default(),
        is_dev,
        catalog: catalog.into(),
        directory,
        state,
        code_folder,
        log,
        log_format,
        access_log,
        worker_arguments,
        public_listener: Mutex::new(public_listener.map(OwnedFd::from)),
        pool: Mutex::default(),
        ports: Mutex::default(),
        cron: CronScheduler::default(),
        descriptor_limit: getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX),
        default_memory: sched::free_memory().unwrap_or_else(sched::total_memory) / 4 * 3,
        started: Instant::now(),
    });
    let outcome = match mode {
        Mode::Check(check) => check::run(&supervisor, check).await,
        Mode::Serve { admin_token, .. } => supervisor.serve(admin_listener, admin_token, addresses).await,
    };
    supervisor.stop_processes().await;
    supervisor.profiles.finish_sending().await;
    supervisor.storage.log_failure(&supervisor.usage.save(&supervisor.storage).await);
    supervisor.storage.close().await;
    supervisor.log.flush().await;
    outcome
}

impl Supervisor {
    async fn serve(
        self: &Arc<Self>,
        admin: Option<TcpListener>,
        token: Option<String>,
        addresses: [Option<SocketAddr>; 2],
    ) -> Result<(), ServeError> {
        let listen_for = |signals| Signals::new(signals).map_err(because("cannot handle signals"));
        let stop = listen_for(&[libc::SIGTERM, libc::SIGINT])?;
        let hangup = listen_for(&[libc::SIGHUP])?;
        sched::spawn("SIGQUIT handler", self.clone().quit_on(listen_for(&[libc::SIGQUIT])?));
        self.storage.check_format().await?;
        let fetch_uploads = async {
            if !self.is_dev {
                self.start_following_store().await;
            }
            false
        };
        let is_stopped = async {
            stop.next().await;
            true
        };
        if or(fetch_uploads, is_stopped).await {
            return Ok(());
        }
        self.start_main_process().await?;
        self.warn_of_little_memory();
        if let Some(admin) = admin {
            let listener = StreamListener::new(admin.into(), self.log.clone())
                .map_err(because("cannot listen for the operator"))?;
            sched::spawn("admin", admin::serve(self.clone(), listener, token));
        }
        for (what, address) in ["listening", "admin"].into_iter().zip(addresses) {
            if let Some(address) = address {
                self.note(Level::Info, &format!("{what} on http://{address}"));
            }
        }
        sched::spawn("worker bounds", self.clone().enforce_process_limits());
        sched::spawn("settings", self.clone().watch_settings());
        if !self.is_dev {
            sched::spawn("kv owners", self.clone().watch_kv_owners());
        }
        if self.usage.is_kept {
            sched::spawn("usage", self.clone().save_usage_regularly());
        }
        if let Some(fleet) = &self.storage.fleet {
            sched::spawn("tails", self.clone().exchange_tails_regularly(fleet.clone()));
        }
        sched::spawn("listening tenants", self.clone().load_listening_tenants());
        // `wrangler dev` does not follow schedules either.
        if !self.is_dev {
            sched::spawn("cron", self.clone().run_schedules());
        }

        let replace_on_hangup = async {
            loop {
                hangup.next().await;
                self.replace_all_processes().await;
            }
        };
        or(stop.next(), replace_on_hangup).await;
        self.note(Level::Info, "stopping: finishing the requests in flight");
        let supervisor = self.clone();
        sched::spawn("second signal", async move {
            stop.next().await;
            supervisor.processes().iter().for_each(|process| process.kill());
        });
        Ok(())
    }

    async fn watch_settings(self: Arc<Self>) {
        loop {
            let began = Instant::now();
            // Skip the check while descriptors are short, or unreadable files would be reported as wrong.
            if !sched::is_short_of_descriptors() {
                self.with_catalog(Catalog::refresh).await;
            }
            self.end_quarantines();
            sched::sleep(WATCH_PERIOD.max(began.elapsed() * 20).min(Duration::from_secs(2))).await;
        }
    }

    /// Runs `body` on the catalog. Then logs any new problems, and sends any changed settings to the worker processes.
    async fn with_catalog<T>(&self, body: impl FnOnce(&mut Catalog) -> T) -> T {
        let mut catalog = self.catalog.lock().await;
        let result = blocking(Wait::File, || body(&mut catalog));
        let (has_changed, problems) = catalog.take_changes();
        for (tenant, problem) in problems {
            let subject = LogSubject { tenant: tenant.as_deref(), ..LogSubject::default() };
            self.log.write(Level::Error, subject, &problem);
        }
        if has_changed && catalog.take_change_of_store() {
            self.note(
                Level::Warn,
                "`store` has changed, which takes effect only when the server is restarted",
            );
        }
        if has_changed {
            let shared = self.shared(&catalog);
            self.processes()
                .iter()
                .for_each(|process| process.link.tell(SupervisorMessage::Configure(shared.clone().into())));
        }
        result
    }

    /// The settings for worker processes, with no more connections and WebSockets than there are descriptors for.
    fn shared(&self, catalog: &Catalog) -> GlobalSettings {
        let mut shared = catalog.shared();
        let limit = self.descriptor_limit;
        let most = (limit - kept_descriptors(limit)) as usize;
        shared.server.descriptors = most;
        // WebSockets last, so they must leave room for requests.
        shared.server.websockets = shared.server.websockets.min(most / 4 * 3);
        if shared.server.connections > most {
            shared.server.connections = most;
            if self.public_listener.lock().unwrap().is_some() {
                let message = format!("server.connections is lowered to {most}, since ulimit -n is {limit}");
                self.note(Level::Warn, &message);
            }
        }
        shared
    }

    /// Makes the folder for compiled code, and returns it if it exists. A read-only one still has its uses.
    fn prepare_code_folder(&self) -> Option<PathBuf> {
        let path = self.code_folder.clone()?;
        if let Err(error) = self.state.prepare(&path) {
            let message = format!(
                "compiled code is not saved, so tenants start more slowly: cannot write to {}: {error}. See --state",
                path.display()
            );
            self.note(Level::Warn, &message);
        }
        path.is_dir().then_some(path)
    }

    fn warn_of_little_memory(&self) {
        if sched::largest_share() < TenantSettings::default().quotas.memory {
            let share = sched::largest_share() >> 20;
            let total = sched::total_memory() >> 20;
            let message =
                format!("limits.memory is lowered to {share} MiB, since the server has only {total} MiB");
            self.note(Level::Warn, &message);
        }
    }

    fn note(&self, level: Level, message: &str) {
        self.log.write(level, LogSubject::default(), message);
    }

    /// What a worker process gets as its standard output.
    fn open_access_log(&self) -> Result<std::process::Stdio, ServeError> {
        Ok(match &self.access_log {
            None => std::process::Stdio::null(),
            Some(AccessLog::Stdout) => std::process::Stdio::inherit(),
            Some(AccessLog::File(path)) => {
                let file = File::options().append(true).create(true).open(path);
                file.map_err(because(format!("cannot open the access log {}", path.display())))?.into()
            }
        })
    }
}

fn bind(address: SocketAddr) -> Result<TcpListener, ServeError> {
    let listen = || -> io::Result<_> {
        let listener = TcpListener::bind(address)?;
        // Connections inherit `TCP_NODELAY`. The kernel cuts the backlog down to its own maximum.
        rustix::net::sockopt::set_tcp_nodelay(&listener, true)?;
        rustix::net::listen(&listener, i32::MAX)?;
        Ok(listener)
    };
    listen().map_err(because(format!("cannot listen on {address}")))
}

fn because(what: impl std::fmt::Display) -> impl FnOnce(io::Error) -> ServeError {
    move |error| ServeError(format!("{what}: {error}"))
}
