//! A server in a temporary folder, and a client that writes its own bytes.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

use crate::common;

const WATCHDOG: Duration = Duration::from_secs(60);

pub const HELLO: &str = "export default { fetch: () => new Response('hello') };";

/// It answers with a number that is new each time it is loaded.
pub const STATEFUL: &str = "const life = Math.random(); export default { fetch: () => new Response(life) };";

pub fn saying(text: &str) -> String {
    HELLO.replace("hello", text)
}

/// A tenant whose handler has this body.
pub fn handler(body: &str) -> String {
    let prelude = "const path = new URL(request.url).pathname, sleep = (ms) => new Promise((done) => setTimeout(done, ms));";
    format!(
        "export default {{ async fetch(request, env, ctx) {{ {prelude} if (path === '/ok') return new Response('ok'); {body} }} }};"
    )
}

thread_local! {
    /// The database of each server that this thread starts, if they are to use one.
    pub static STORE_URL: RefCell<Option<String>> = const { RefCell::new(None) };
}

fn add_store_to_settings(directory: &Path) {
    let Some(url) = STORE_URL.with_borrow(Clone::clone) else { return };
    let path = directory.join("isoproc.toml");
    let settings = fs::read_to_string(&path).unwrap_or_default();
    if !settings.contains("store =") {
        fs::write(path, format!("server.store = '{url}'\n{settings}")).unwrap();
    }
}

pub struct Server {
    pub directory: Arc<TempDir>,
    pub child: Child,
    pub port: u16,
    pub admin: u16,
    log: Arc<Mutex<String>>,
    access_log: Arc<Mutex<String>>,
}

impl Server {
    pub fn start(files: &[(&str, &str)]) -> Self {
        Self::start_in(common::write_files(files).into(), &[])
    }

    pub fn start_in(directory: Arc<TempDir>, options: &[&str]) -> Self {
        Self::start_by(common::isoproc(), directory, options)
    }

    pub fn start_by(mut command: Command, directory: Arc<TempDir>, options: &[&str]) -> Self {
        add_store_to_settings(directory.path());
        command.arg("serve").arg(directory.path()).env("FROM_OUTSIDE", "outside");
        command.args(["--listen", "0", "--admin", "0", "--access-log", "--log-format", "json"]).args(options);
        let mut server = Self::spawn(command, directory);
        server.admin = server.port_after("admin on http");
        server
    }

    /// `isoproc dev`, for a folder in `directory`.
    pub fn start_dev(directory: TempDir, project: &str) -> Self {
        let mut command = common::isoproc();
        command.args(["dev", "--listen", "0"]).current_dir(directory.path().join(project));
        Self::spawn(command, directory.into())
    }

    fn spawn(mut command: Command, directory: Arc<TempDir>) -> Self {
        let mut child = command.spawn().unwrap();
        let (log, access_log) = (follow(child.stderr.take().unwrap()), follow(child.stdout.take().unwrap()));
        let mut server = Self { directory, child, port: 0, admin: 0, log, access_log };
        server.port = server.port_after("listening on http");
        server
    }

    fn port_after(&self, words: &str) -> u16 {
        self.await_log(words);
        let log = self.log();
        let address = log.split(words).nth(1).unwrap().split(['"', '\n']).next().unwrap();
        address.rsplit(':').next().unwrap().parse().unwrap()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Points `name` at `target` in one step.
    pub fn link(&self, name: &str, target: impl AsRef<std::path::Path>) {
        std::os::unix::fs::symlink(target, self.path(".next")).unwrap();
        fs::rename(self.path(".next"), self.path(name)).unwrap();
    }

    pub fn connect(&self) -> Client {
        Client::to(self.port)
    }

    pub fn get(&self, tenant: &str, path: &str) -> Reply {
        self.connect().get(tenant, path)
    }

    /// Sends a request, and leaves its reply to be read.
    pub fn begin(&self, tenant: &str, path: &str) -> Client {
        let mut client = self.connect();
        client.send(format!("GET {path} HTTP/1.1\r\nhost: {tenant}.localhost\r\n\r\n"));
        client
    }

    pub fn ask_admin(&self, line: &str) -> Reply {
        Client::to(self.admin).send(format!("{line} HTTP/1.1\r\nhost: localhost\r\n\r\n")).reply()
    }

    pub fn stats(&self) -> Value {
        self.ask_admin("GET /stats").json()
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// The log, for reading after the server has gone.
    pub fn shared_log(&self) -> Arc<Mutex<String>> {
        self.log.clone()
    }

    #[track_caller]
    pub fn await_log(&self, text: &str) {
        eventually(|| self.log().contains(text));
    }

    #[track_caller]
    pub fn await_body(&self, tenant: &str, body: &str) {
        eventually(|| self.get(tenant, "/").body == body);
    }

    pub fn access_log(&self) -> Vec<Value> {
        self.access_log.lock().unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn record_of(&self, reply: &Reply) -> Value {
        let find = || {
            self.access_log().into_iter().find(|record| record["id"] == reply.header("isoproc-request-id"))
        };
        eventually(|| find().is_some());
        find().unwrap()
    }

    pub fn signal(&self, signal: i32) {
        send_signal(self.child.id().into(), signal);
    }

    pub fn await_exit(&mut self) -> Option<i32> {
        eventually(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", self.log());
        }
        if self.child.try_wait().unwrap().is_none() {
            // The second signal ends the workers without waiting for them.
            let deadline = Instant::now() + Duration::from_secs(10);
            while self.child.try_wait().unwrap().is_none() {
                self.signal(if Instant::now() < deadline { libc::SIGTERM } else { libc::SIGKILL });
                thread::sleep(Duration::from_millis(10));
            }
        }
    }
}

pub fn send_signal(pid: u64, signal: i32) {
    // SAFETY: it takes no pointers, and the process is one that this test has started.
    assert_eq!(unsafe { libc::kill(pid as i32, signal) }, 0);
}

fn follow(pipe: impl Read + Send + 'static) -> Arc<Mutex<String>> {
    let text = Arc::<Mutex<String>>::default();
    let own = text.clone();
    thread::spawn(move || {
        BufReader::new(pipe).lines().for_each(|line| own.lock().unwrap().push_str(&(line.unwrap() + "\n")))
    });
    text
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + WATCHDOG;
    while !condition() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Sets a flag when it is dropped, so that threads which watch the flag end even if a test fails.
pub struct SetOnDrop<'a>(pub &'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}

/// Runs `body` while clients, with connections kept alive and fresh, keep asking these tenants.
/// Every answer must be a 200. Returns how many there were.
pub fn under_load(port: u16, tenants: &[&str], body: impl FnOnce()) -> usize {
    let is_over = AtomicBool::new(false);
    let ask = |keeps_alive: bool| {
        let mut client = Client::to(port);
        let replies = tenants.iter().cycle().take_while(|_| !is_over.load(Relaxed)).map(|tenant| {
            let reply = client.get(tenant, "/");
            assert_eq!(reply.status, 200, "{reply:?}");
            if !keeps_alive || reply.header("connection") == "close" {
                client = Client::to(port);
            }
            thread::sleep(Duration::from_millis(1));
        });
        replies.count()
    };
    thread::scope(|scope| {
        let clients = [true, true, false].map(|keeps_alive| scope.spawn(move || ask(keeps_alive)));
        let stop = SetOnDrop(&is_over);
        body();
        drop(stop);
        clients.into_iter().map(|client| client.join().unwrap()).sum()
    })
}

pub struct Client(pub BufReader<TcpStream>);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Reply {
    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    pub fn failure(&self) -> (u16, &str) {
        (self.status, self.header("isoproc-error"))
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

impl Client {
    pub fn to(port: u16) -> Self {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_read_timeout(Some(WATCHDOG)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn get(&mut self, tenant: &str, path: &str) -> Reply {
        self.send(format!("GET {path} HTTP/1.1\r\nhost: {tenant}.localhost\r\n\r\n")).reply()
    }

    pub fn reply(&mut self) -> Reply {
        let mut reply = self.head();
        if reply.header("transfer-encoding") == "chunked" {
            let chunks = std::iter::repeat_with(|| self.chunk().expect("the body was cut short"));
            reply.body = chunks.take_while(|chunk| !chunk.is_empty()).collect();
        } else {
            reply.body = self.text(reply.header("content-length").parse().unwrap_or(0)).unwrap();
        }
        reply
    }

    pub fn head(&mut self) -> Reply {
        let status = self.line().expect("there was no response")[9..12].parse().unwrap();
        let headers = std::iter::from_fn(|| {
            self.line()?.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.into()))
        });
        Reply { status, headers: headers.collect(), body: String::new() }
    }

    /// Empty at the end of a body, and `None` if the connection ends first.
    pub fn chunk(&mut self) -> Option<String> {
        let size = usize::from_str_radix(&self.line()?, 16).unwrap();
        let chunk = self.text(size)?;
        self.line().map(|_| chunk)
    }

    /// Waits for the server to close.
    pub fn is_closed(&mut self) -> bool {
        self.0
            .fill_buf()
            .map_or_else(|error| error.kind() == std::io::ErrorKind::ConnectionReset, <[u8]>::is_empty)
    }

    fn text(&mut self, size: usize) -> Option<String> {
        let mut bytes = vec![0; size];
        self.0.read_exact(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into())
    }

    fn line(&mut self) -> Option<String> {
        let mut line = Vec::new();
        self.0.read_until(b'\n', &mut line).ok()?;
        Some(String::from_utf8_lossy(line.strip_suffix(b"\r\n")?).into())
    }
}
