//! A `postgres://` URL: where the database is, and how its connections are secured. No error quotes the URL, which
//! may hold a password.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use crate::net::tls::{TlsClient, TlsOptions};

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// The parameters that tokio-postgres reads, and that have their effect on a socket of ours.
const PASSED_ON: [&str; 9] = [
    "application_name",
    "channel_binding",
    "connect_timeout",
    "dbname",
    "host",
    "options",
    "password",
    "port",
    "user",
];

pub struct PostgresUrl {
    config: Config,
    /// `None` if the URL has no `sslmode`.
    security: Option<TransportSecurity>,
    /// The PEM files of `sslrootcert`, `sslcert` and `sslkey`.
    authorities: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

#[derive(Clone, Copy)]
enum TransportSecurity {
    Plain,
    EncryptedIfOffered,
    Encrypted,
    Verified,
}

impl PostgresUrl {
    /// Relative paths in the URL start from `directory`.
    pub fn parse(text: &str, directory: &Path) -> Result<Self, String> {
        if !text.starts_with("postgres://") && !text.starts_with("postgresql://") {
            return Err("it must start with postgres://".into());
        }
        let after_password = text.find('@').unwrap_or(0);
        let query_start = text[after_password..].find('?').map_or(text.len(), |at| after_password + at);
        let (base, query) = text.split_at(query_start);
        let mut url =
            Self { config: Config::new(), security: None, authorities: None, certificate: None, key: None };
        let mut passed_on = Vec::new();
        for parameter in query.split(['?', '&']).filter(|parameter| !parameter.is_empty()) {
            let (key, value) = parameter.split_once('=').ok_or("each parameter must be NAME=VALUE")?;
            let path = || Some(directory.join(&*percent_decode_str(value).decode_utf8_lossy()));
            match (key, value) {
                ("sslmode", "disable") => url.security = Some(TransportSecurity::Plain),
                ("sslmode", "prefer") => url.security = Some(TransportSecurity::EncryptedIfOffered),
                ("sslmode", "require") => url.security = Some(TransportSecurity::Encrypted),
                ("sslmode", "verify-full") => url.security = Some(TransportSecurity::Verified),
                ("sslmode", _) => {
                    return Err("`sslmode` must be disable, prefer, require or verify-full".into());
                }
                ("sslrootcert", _) => url.authorities = path(),
                ("sslcert", _) => url.certificate = path(),
                ("sslkey", _) => url.key = path(),
                // A host that cannot be written to is always passed over.
                ("target_session_attrs", "read-write" | "primary") => {}
                _ if PASSED_ON.contains(&key) => passed_on.push(parameter),
                _ => return Err(format!("the parameter `{}` is not supported", key.escape_debug())),
            }
        }
        url.config = format!("{base}?{}", passed_on.join("&")).parse().map_err(|error| with_cause(&error))?;
        if url.config.get_hosts().is_empty() || url.config.get_user().is_none() {
            return Err("it must name a user and a host, as in postgres://USER:PASSWORD@HOST/DATABASE".into());
        }
        if url.certificate.is_some() != url.key.is_some() {
            return Err("`sslcert` and `sslkey` must be given together".into());
        }
        if url.config.get_application_name().is_none() {
            url.config.application_name("isoproc");
        }
        Ok(url)
    }

    /// The servers to try, in order.
    pub(super) fn servers(&self) -> impl Iterator<Item = (&Host, u16)> {
        let ports = self.config.get_ports();
        let port_of = |index| ports.get(index).or(ports.first()).copied().unwrap_or(DEFAULT_PORT);
        self.config.get_hosts().iter().enumerate().map(move |(index, host)| (host, port_of(index)))
    }

    pub(super) fn connect_timeout(&self) -> Duration {
        self.config.get_connect_timeout().copied().unwrap_or(DEFAULT_CONNECT_TIMEOUT)
    }

    /// The file that holds the client's private key, if there is one.
    pub fn key_file(&self) -> Option<&Path> {
        self.key.as_deref()
    }

    /// The settings for one connection. Unless the URL says otherwise, a server that is not on this machine must show
    /// a certificate that is trusted. This reads files, and so may block.
    pub(super) fn settings(&self, is_local: bool) -> Result<(Config, TlsClient), String> {
        let security = match self.security {
            // As in libpq, naming the authorities asks for the certificate to be checked.
            None | Some(TransportSecurity::Encrypted) if self.authorities.is_some() => {
                TransportSecurity::Verified
            }
            None if is_local => TransportSecurity::EncryptedIfOffered,
            named => named.unwrap_or(TransportSecurity::Verified),
        };
        let mut config = self.config.clone();
        config.ssl_mode(match security {
            TransportSecurity::Plain => SslMode::Disable,
            TransportSecurity::EncryptedIfOffered => SslMode::Prefer,
            TransportSecurity::Encrypted | TransportSecurity::Verified => SslMode::Require,
        });
        let read = |path: &Option<PathBuf>| {
            let read = |path: &PathBuf| {
                std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))
            };
            path.as_ref().map(read).transpose()
        };
        let options = TlsOptions {
            ca: read(&self.authorities)?,
            identity: read(&self.certificate)?.zip(read(&self.key)?),
            skip_verification: !matches!(security, TransportSecurity::Verified),
            ..TlsOptions::default()
        };
        Ok((config, TlsClient::new(options).map_err(|error| error.to_string())?))
    }
}

/// tokio-postgres's own text for an error gives only its kind.
pub fn with_cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
