//! One worker process.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use super::{ServeError, Supervisor, because, ports};
use crate::permissions::Sandbox;
use crate::sched::{self, within};
use crate::serve::link::Link;
use crate::serve::protocol::{Order, Setup, Shared};
use crate::serve::{lease, moves};

/// A worker that leaves this many heartbeats in a row unanswered has hung. They are counted, not timed,
/// so that a pause of the whole machine is not held against it.
const MISSED_BEATS: u32 = 5;
const BEAT: Duration = Duration::from_secs(1);

/// This is still our own code when the file has been replaced by an upgrade.
const OWN_BINARY: &str = "/proc/self/exe";

/// What a worker keeps of the environment. The rest may hold secrets.
const KEPT_VARIABLES: [&str; 9] = [
    "ISOMAXPROCS",
    "LANG",
    "LC_ALL",
    "LD_LIBRARY_PATH",
    "NODE_EXTRA_CA_CERTS",
    "RUST_BACKTRACE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TZ",
];

/// A tenant that is kept apart gets less of the machine than the others together.
const QUARANTINE_NICENESS: i32 = 10;

pub struct Worker {
    pub pid: u32,
    pub link: Arc<Link>,
    /// The one tenant of a quarantine.
    pub only: Option<String>,
    pub wall: Sandbox,
    pub side_door: String,
    /// Set when it first answers, or ends without having done so.
    pub has_started: async_lock::OnceCell<bool>,
    /// Held by whoever is trying to start its successor.
    pub replacing: async_lock::Mutex<()>,
    /// Held by whoever is asking whether it can go on after a stopped thread.
    pub inspecting: async_lock::Mutex<()>,
    /// When it was told to drain, while the server goes on.
    pub dismissed_at: OnceLock<Instant>,
    child: Mutex<Child>,
}

impl Worker {
    pub fn spawn(
        supervisor: &Arc<Supervisor>,
        only: Option<String>,
        wall: Sandbox,
        shared: Shared,
    ) -> Result<Self, ServeError> {
        std::fs::read_link(OWN_BINARY).map_err(because("cannot start a worker process without /proc"))?;
        let output = supervisor.open_access_log()?;
        let is_first = supervisor.fleet.lock().unwrap().main_workers_started == 0;
        let spawn = || -> io::Result<_> {
            let name = format!("isoproc-{:032x}", fastrand::u128(..));
            let side_door = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
            let (port_channel, their_port_channel) = lease::socket_pair()?;
            let port_channel = ports::pollable(port_channel)?;
            let move_channel = moves::offer(&wall)?;
            let front_door = supervisor.front_door.lock().unwrap();
            let setup = Setup {
                directory: supervisor.directory.clone(),
                front_door: front_door.as_ref().filter(|_| only.is_none()).map(OwnedFd::as_raw_fd),
                side_door: side_door.as_raw_fd(),
                port_channel: their_port_channel.as_raw_fd(),
                move_channel: move_channel.as_ref().map(OwnedFd::as_raw_fd),
                default_memory: supervisor.default_memory,
                is_first,
                is_dev: supervisor.is_dev,
                wall: wall.clone(),
                log_format: supervisor.log_format,
                access_log: supervisor.access_log.is_some(),
                shared,
            };
            let (ours, theirs) = UnixStream::pair()?;
            let mut command = Command::new(OWN_BINARY);
            command.arg0(std::env::args_os().next().unwrap_or_default()).args(&supervisor.worker_arguments);
            command
                .env_clear()
                .envs(KEPT_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
            command.stdin(OwnedFd::from(theirs)).stdout(output);
            inherit(
                &mut command,
                [Some(setup.side_door), Some(setup.port_channel), setup.front_door, setup.move_channel],
                only.is_some(),
            );
            let link = Link::new(ours)?;
            let child = command.spawn()?;
            link.introduce(&setup);
            sched::spawn("ports", supervisor.clone().lend_ports(port_channel));
            Ok(Self {
                pid: child.id(),
                link,
                only,
                wall,
                side_door: name,
                has_started: async_lock::OnceCell::new(),
                replacing: ().into(),
                inspecting: ().into(),
                dismissed_at: OnceLock::new(),
                child: Mutex::new(child),
            })
        };
        spawn().map_err(because("cannot start a worker process"))
    }

    /// Returns when it has hung, or has gone.
    pub async fn follow_heartbeat(&self) {
        while within_beats(MISSED_BEATS, self.link.ask::<(), _>(Order::Ping)).await.is_some() {
            sched::sleep(BEAT).await;
        }
    }

    /// In bytes. All workers share the pages of the program's files, so those count only if `with_files`.
    pub fn resident_size(&self, with_files: bool) -> u64 {
        let statm = std::fs::read_to_string(format!("/proc/{}/statm", self.pid)).unwrap_or_default();
        let pages =
            |field| statm.split(' ').nth(field).and_then(|pages| pages.parse::<u64>().ok()).unwrap_or(0);
        pages(1).saturating_sub(if with_files { 0 } else { pages(2) }) * rustix::param::page_size() as u64
    }

    pub fn kill(&self) {
        // It fails only for a process that has exited.
        let _ = self.child.lock().unwrap().kill();
    }

    pub async fn exit_status(&self) -> Option<ExitStatus> {
        loop {
            let status = self.child.lock().unwrap().try_wait();
            match status {
                Ok(None) => sched::sleep(Duration::from_millis(5)).await,
                status => return status.ok().flatten(),
            }
        }
    }
}

/// `None` if `answer` takes longer than this many heartbeats.
pub async fn within_beats<T>(beats: u32, answer: impl Future<Output = T>) -> Option<T> {
    let mut answer = std::pin::pin!(answer);
    for _ in 0..beats {
        if let Some(answer) = within(BEAT, &mut answer).await {
            return Some(answer);
        }
    }
    None
}

fn inherit(command: &mut Command, sockets: [Option<i32>; 4], is_quarantine: bool) {
    let prepare = move || {
        for socket in sockets.into_iter().flatten() {
            // SAFETY: the caller keeps the descriptors open until the child has been spawned.
            rustix::io::fcntl_setfd(unsafe { BorrowedFd::borrow_raw(socket) }, rustix::io::FdFlags::empty())?;
        }
        if is_quarantine {
            rustix::process::nice(QUARANTINE_NICENESS)?;
        }
        Ok(())
    };
    // SAFETY: the closure makes system calls and nothing else.
    unsafe { command.pre_exec(prepare) };
}
