//! One connection to PostgreSQL, over a socket on our netpoller: opening it, and checking the store's format.

use std::collections::HashMap;
use std::io;
use std::net::{Shutdown, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio_postgres::config::Host;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Row, Statement};
use tokio_util::compat::FuturesAsyncReadCompatExt;

use super::tls::PostgresTls;
use super::url::{PostgresUrl, with_cause};
use crate::net::{IpFamily, NetAccess, TcpStream, dial, lookup};
use crate::sched::{self, Wait, blocking, nanos, nanotime, within};
use crate::store::{StoreError, StoreResult};

/// What turns a store of each format into the next, from an empty schema on. A store's format version is how many of
/// these it has had.
const FORMATS: [&str; 1] = [include_str!("format_1.sql")];

/// Each statement is planned once, since planning a read costs more than running it. Every one has an index that suits
/// it, which a plan that is made while a table is empty must use too. The functions expect each of their steps to see
/// what others have committed. A write that is acknowledged must be on the database's disk.
const SESSION_SETTINGS: &str = "
    SET search_path = isoproc; SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan;
    SET default_transaction_isolation = 'read committed'; SET lock_timeout = '5s'; SET client_min_messages = error;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Any number of Gs may send queries at once. The server runs them in the order in which they were sent.
pub struct PostgresConnection {
    pub client: Client,
    socket: TcpStream,
    prepared: Mutex<HashMap<&'static str, Statement>>,
    /// When a query was last answered.
    answered_at: AtomicU64,
}

/// Why a query has no result.
pub enum QueryFailure {
    /// The query was not run, or was undone.
    Refused(String),
    /// The connection has ended, and the query may or may not have had its effect.
    Lost,
}

impl PostgresConnection {
    /// Connects to the first of the URL's servers that can be written to. The error's text is for the operator alone.
    pub async fn open(url: &PostgresUrl) -> StoreResult<Self> {
        let mut failures = Vec::new();
        for (host, port) in url.servers() {
            let timeout = url.connect_timeout();
            let outcome = within(timeout, Self::open_at(url, host, port)).await;
            let place = match host {
                Host::Tcp(name) => format!("{name}:{port}"),
                Host::Unix(folder) => folder.display().to_string(),
            };
            match outcome.unwrap_or_else(|| Err(format!("no answer in {timeout:?}"))) {
                Ok(connection) => return Ok(connection),
                Err(reason) => failures.push(format!("{place}: {reason}")),
            }
        }
        Err(StoreError::Failed(failures.join("; ")))
    }

    async fn open_at(url: &PostgresUrl, host: &Host, port: u16) -> Result<Self, String> {
        let (socket, is_local) = connect(host, port).await.map_err(|error| error.to_string())?;
        let (config, tls) = blocking(Wait::File, || url.settings(is_local))?;
        let name = if let Host::Tcp(name) = host { name.clone() } else { "localhost".into() };
        let opened =
            config.connect_raw(socket.clone().compat(), PostgresTls { client: tls, host: name }).await;
        let (client, driver) = opened.map_err(|error| with_cause(&error))?;
        // An error that ends the driver also reaches each query that waits.
        sched::spawn("postgres connection", driver);
        let connection = Self { client, socket, prepared: Mutex::default(), answered_at: 0.into() };

        let client = &connection.client;
        client.batch_execute(SESSION_SETTINGS).await.map_err(|error| with_cause(&error))?;
        let sql = "SELECT current_setting('transaction_read_only') = 'on'";
        if client.query_one(sql, &[]).await.map_err(|error| with_cause(&error))?.get(0) {
            return Err("it is read-only, as a standby is".into());
        }
        Ok(connection)
    }

    /// Creates the store, or brings its format up to date. Returns whether there was no store.
    pub async fn upgrade(&self) -> StoreResult<bool> {
        if self.format_version().await? == FORMATS.len() {
            return Ok(false);
        }
        self.client.batch_execute("BEGIN; SELECT pg_advisory_xact_lock(1769172850, 0)").await?;
        // The version is read again, since another instance may have come first.
        let version = self.format_version().await?;
        // `IF NOT EXISTS` would need the right to create a schema, even if the operator has made this one.
        if self.client.query_opt("SELECT FROM pg_namespace WHERE nspname = 'isoproc'", &[]).await?.is_none() {
            self.client.batch_execute("CREATE SCHEMA isoproc").await?;
        }
        self.client.batch_execute(&FORMATS[version..].concat()).await?;
        self.client.execute("UPDATE format SET version = $1", &[&(FORMATS.len() as i32)]).await?;
        self.client.batch_execute("COMMIT").await?;
        Ok(version == 0)
    }

    /// 0 if there is no store. Fails for a newer format.
    async fn format_version(&self) -> StoreResult<usize> {
        let sql = "SELECT FROM pg_tables WHERE schemaname = 'isoproc' AND tablename = 'format'";
        if self.client.query_opt(sql, &[]).await?.is_none() {
            return Ok(0);
        }
        let found: i32 =
            self.client.query_one("SELECT version FROM isoproc.format", &[]).await?.try_get(0)?;
        let version = usize::try_from(found).ok().filter(|&version| version <= FORMATS.len());
        version.ok_or(StoreError::NewerFormat { found: found.into(), known: FORMATS.len() as i64 })
    }

    /// Runs one statement, as a transaction of its own. The connection is ended if it has answered no query at all
    /// for `patience`.
    pub async fn query(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
        patience: Duration,
    ) -> Result<Vec<Row>, QueryFailure> {
        let mut answer = std::pin::pin!(sched::waiting(Wait::Io, self.run_prepared(sql, parameters)));
        let mut wait = patience;
        let outcome = loop {
            if let Some(outcome) = within(wait, &mut answer).await {
                break outcome;
            }
            let Some(rest) = (self.answered_at.load(Relaxed) + nanos(patience)).checked_sub(nanotime())
            else {
                self.close();
                return Err(QueryFailure::Lost);
            };
            wait = Duration::from_nanos(rest);
        };
        self.answered_at.store(nanotime(), Relaxed);
        outcome.map_err(|error| match error.as_db_error() {
            Some(refusal) if refusal.parsed_severity() == Some(Severity::Error) => {
                // After a failover the server may have become a standby, which only a new connection passes over.
                if *refusal.code() == SqlState::READ_ONLY_SQL_TRANSACTION {
                    self.close();
                }
                QueryFailure::Refused(with_cause(&error))
            }
            _ => QueryFailure::Lost,
        })
    }

    /// Prepares each text once. Texts are constants, so whatever a user gives can only be a parameter.
    async fn run_prepared(
        &self,
        sql: &'static str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, tokio_postgres::Error> {
        let known = self.prepared.lock().unwrap().get(sql).cloned();
        let statement = match known {
            Some(statement) => statement,
            None => {
                let statement = self.client.prepare(sql).await?;
                self.prepared.lock().unwrap().entry(sql).or_insert(statement).clone()
            }
        };
        self.client.query(&statement, parameters).await
    }

    /// Fails every query that waits.
    pub fn close(&self) {
        // Shutting down fails only for a socket that is no longer connected.
        let _ = self.socket.socket().shutdown(Shutdown::Both);
    }
}

/// Returns a socket, and whether its other end is on this machine.
async fn connect(host: &Host, port: u16) -> io::Result<(TcpStream, bool)> {
    let name = match host {
        Host::Tcp(name) => name.clone(),
        Host::Unix(folder) => {
            let socket = mio::net::UnixStream::connect(folder.join(format!(".s.PGSQL.{port}")))?;
            // Reading and writing are the same for both families of socket.
            return Ok((TcpStream::new(OwnedFd::from(socket).into())?, true));
        }
    };
    let addresses = sched::spawn("lookup", async move { lookup(&name, IpFamily::Any, 0) }).await;
    let mut failure = io::ErrorKind::NotFound.into();
    for address in addresses.map_err(io::Error::other)? {
        match dial(SocketAddr::new(address, port), NetAccess::default(), None).await {
            Ok(stream) => {
                stream.socket().set_nodelay(true)?;
                return Ok((stream, address.is_loopback()));
            }
            Err(error) => failure = error,
        }
    }
    Err(failure)
}

impl From<tokio_postgres::Error> for StoreError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Failed(with_cause(&error))
    }
}
