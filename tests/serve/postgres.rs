//! A PostgreSQL server in a temporary folder, and a way to run any test again with its store there.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::harness::{STORE_URL, eventually, send_signal};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub const PASSWORD: &str = "p@ss/w0rd?";

/// Runs the named tests of the module again, with PostgreSQL as the store of their servers.
macro_rules! also_on_postgres {
    ($($test:ident),* $(,)?) => {
        mod on_postgres {
            $(#[test]
            fn $test() {
                let database = $crate::postgres::Postgres::start();
                database.use_for_new_servers();
                super::$test();
            })*
        }
    };
}
pub(crate) use also_on_postgres;

pub struct Postgres {
    folder: TempDir,
    pub port: u16,
    child: Option<Child>,
}

impl Postgres {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        fs::write(folder.path().join("password"), PASSWORD).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut database = Self { folder, port, child: None };
        let options =
            "-D data -U isoproc -E UTF8 --no-locale --no-sync --pwfile password --auth-host scram-sha-256";
        let output = database
            .tool("initdb")
            .args(options.split(' '))
            .args(["--auth-local", "trust"])
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        database.run(&[]);
        database
    }

    /// Starts the server, with these `NAME=VALUE` settings.
    pub fn run(&mut self, settings: &[&str]) {
        let mut command = self.tool("postgres");
        command
            .args(["-D", "data", "-h", "127.0.0.1", "-p", &self.port.to_string(), "-k"])
            .arg(self.folder.path());
        command.args(settings.iter().chain(&["shared_buffers=16MB"]).flat_map(|setting| ["-c", setting]));
        self.child = Some(command.stderr(Stdio::null()).spawn().unwrap());
        eventually(|| self.try_query("SELECT 1").is_ok());
    }

    /// Ends the server as a crash would: it writes nothing more, and recovers from its log at its next start.
    pub fn crash(&mut self) {
        if let Some(mut child) = self.child.take() {
            send_signal(child.id().into(), libc::SIGQUIT);
            child.wait().unwrap();
        }
    }

    pub fn url(&self) -> String {
        format!("postgres://isoproc:p%40ss%2Fw0rd%3F@localhost:{}/postgres", self.port)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn use_for_new_servers(&self) {
        STORE_URL.set(Some(self.url()));
    }

    /// Writes a file that only the server can read, and returns its path.
    pub fn write_private(&self, name: &str, content: &str) -> String {
        let path = self.folder.path().join(name);
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(&path, Some(NOBODY), Some(NOBODY)).unwrap();
        }
        path.display().to_string()
    }

    #[track_caller]
    pub fn query(&self, sql: &str) -> String {
        self.try_query(sql).unwrap()
    }

    fn try_query(&self, sql: &str) -> Result<String, String> {
        let mut command = self.tool("psql");
        command.args([
            "-XAtq",
            "-U",
            "isoproc",
            "-d",
            "postgres",
            "-p",
            &self.port.to_string(),
            "-c",
            sql,
            "-h",
        ]);
        let output = command.arg(self.folder.path()).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    fn tool(&self, name: &str) -> Command {
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let debians = versions
            .map(|version| version.path().join("bin"))
            .filter(|bin| bin.join("initdb").exists())
            .max();
        let mut command = Command::new(debians.map_or_else(|| PathBuf::from(name), |bin| bin.join(name)));
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(self.folder.path());
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
