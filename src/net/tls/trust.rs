//! The certificate authorities that a client trusts.

use std::error::Error;
use std::io::{self, Write};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::{env, fs};

use rustls::RootCertStore;
use rustls::pki_types::CertificateDer;

use super::TlsError;
use super::x509::Authorities;
use crate::sched::{self, Wait};

#[derive(Debug)]
pub struct Trust {
    pub roots: RootCertStore,
    /// What the roots were made from.
    pub certificates: Vec<CertificateDer<'static>>,
    /// How many of the last certificates are from `NODE_EXTRA_CA_CERTS`.
    pub extra_count: usize,
    authorities: OnceLock<Arc<Authorities>>,
}

impl Trust {
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        Self { roots, certificates, extra_count: 0, authorities: OnceLock::new() }
    }

    /// The same certificates in AWS-LC's form, which are parsed when they are first needed.
    pub fn authorities(&self) -> Result<Arc<Authorities>, TlsError> {
        if let Some(authorities) = self.authorities.get() {
            return Ok(authorities.clone());
        }
        // They are parsed outside `get_or_init`, so that no thread waits for another with its P.
        let authorities = Arc::new(Authorities::of_parsable(&self.certificates)?);
        Ok(self.authorities.get_or_init(|| authorities).clone())
    }

    /// The system's authorities and those in `NODE_EXTRA_CA_CERTS`, read once in the life of the process.
    pub fn system() -> Arc<Self> {
        static SYSTEM: OnceLock<Arc<Trust>> = OnceLock::new();
        // `get_or_init` is inside `blocking`, because a thread that waits for another thread's read blocks too.
        sched::blocking(Wait::File, || SYSTEM.get_or_init(|| Arc::new(read_system())).clone())
    }
}

fn read_system() -> Trust {
    let mut certificates = rustls_native_certs::load_native_certs().certs;
    let system_count = certificates.len();
    if let Some(path) = env::var_os("NODE_EXTRA_CA_CERTS").filter(|path| !path.is_empty()) {
        match read_file(path.as_ref()) {
            Ok(extra) => certificates.extend(extra),
            // As in Node, a stale variable does not stop connections that need none of its certificates.
            Err(error) => {
                let path = path.display();
                _ = writeln!(io::stderr(), "isoproc: ignoring NODE_EXTRA_CA_CERTS ({path}): {error}");
            }
        }
    }
    Trust { extra_count: certificates.len() - system_count, ..Trust::new(certificates) }
}

fn read_file(path: &Path) -> Result<Vec<CertificateDer<'static>>, Box<dyn Error>> {
    Ok(super::certificates(&fs::read(path)?)?)
}
