//! What is behind a `tls.SecureContext`: identities, algorithms and trust, for either side of any number of connections.

use std::sync::{Arc, LazyLock};

use rustls::client::ResolvesClientCert;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::sign::CertifiedKey;
use rustls::{DistinguishedName, Error, InconsistentKeys, SignatureScheme};

use super::x509::{self, Authorities, ChainPolicy};
use super::{TlsError, public_key};

/// A peer refuses a handshake message that is much longer than this.
pub const MAX_MESSAGE_PART: usize = 60 << 10;

pub struct TlsContext {
    pub(super) provider: Arc<CryptoProvider>,
    pub(super) identities: Arc<Identities>,
    pub(super) policy: ChainPolicy,
    /// The names of the authorities, for a client to choose its certificate by.
    pub(super) subjects: Arc<[DistinguishedName]>,
}

/// Certificates and lists are DER, and keys are PKCS #8.
pub struct TlsContextOptions {
    /// Each chain starts with a leaf, and is used only if one of `keys` is that leaf's.
    pub chains: Vec<Vec<Vec<u8>>>,
    pub keys: Vec<Vec<u8>>,
    /// The authorities to trust instead of the default ones.
    pub authorities: Option<Vec<Vec<u8>>>,
    pub revocation_lists: Vec<Vec<u8>>,
    pub allows_partial_chain: bool,
    /// IANA's numbers, in order of preference. The suites decide which versions of TLS are allowed.
    pub suites: Vec<u16>,
    /// IANA's numbers, in order of preference. `None` stands for rustls's choice.
    pub groups: Option<Vec<u16>>,
}

/// Certificate chains with their keys. A handshake uses the first that the peer can verify.
#[derive(Debug, Default)]
pub struct Identities(pub(super) Vec<Arc<CertifiedKey>>);

impl TlsContext {
    pub fn new(options: TlsContextOptions) -> Result<Self, TlsError> {
        let mut provider = aws_lc_rs::default_provider();
        let suite =
            |&id: &u16| aws_lc_rs::ALL_CIPHER_SUITES.iter().find(|suite| u16::from(suite.suite()) == id);
        provider.cipher_suites = options.suites.iter().filter_map(suite).copied().collect();
        if let Some(groups) = &options.groups {
            let group =
                |&id: &u16| aws_lc_rs::ALL_KX_GROUPS.iter().find(|group| u16::from(group.name()) == id);
            provider.kx_groups = groups.iter().filter_map(group).copied().collect();
        }
        let lists = options.revocation_lists.iter().map(|der| x509::parse_revocation_list(der));
        let policy = ChainPolicy {
            authorities: options
                .authorities
                .map(|all| Authorities::new(&certificates(all)).map(Arc::new))
                .transpose()?,
            revocation_lists: lists.collect::<Result<_, _>>()?,
            allows_partial_chain: options.allows_partial_chain,
        };
        let mut subjects = policy.authorities.as_deref().map(Authorities::subjects).unwrap_or_default();
        if subjects.iter().map(|name| name.as_ref().len() + 2).sum::<usize>() > MAX_MESSAGE_PART {
            subjects.clear();
        }
        let chains = options.chains.into_iter().map(|chain| complete(certificates(chain), &policy));
        let identities = Identities::pair(chains.collect::<Result<_, _>>()?, options.keys, &provider)?;
        Ok(Self { provider: Arc::new(provider), identities, policy, subjects: subjects.into() })
    }

    /// The certificates of the first identity.
    pub fn chain(&self) -> &[CertificateDer<'static>] {
        self.identities.0.first().map_or(&[], |identity| &identity.cert)
    }
}

fn certificates(all: Vec<Vec<u8>>) -> Vec<CertificateDer<'static>> {
    all.into_iter().map(CertificateDer::from).collect()
}

/// Checks that a chain can be sent. As in OpenSSL, a leaf that is alone gets its issuers from the context's authorities.
fn complete(
    mut chain: Vec<CertificateDer<'static>>,
    policy: &ChainPolicy,
) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    chain.iter().try_for_each(|der| x509::parse_certificate(der).map(drop))?;
    if chain.len() == 1 && policy.authorities.is_some() {
        let built = policy.judge(&chain, true).chain;
        chain.extend(built.into_iter().skip(1));
    }
    if chain.iter().map(|der| der.len()).sum::<usize>() > MAX_MESSAGE_PART {
        return Err(TlsError::new("ERR_OUT_OF_RANGE", "A certificate chain is longer than 60 KiB"));
    }
    Ok(chain)
}

impl Identities {
    fn pair(
        chains: Vec<Vec<CertificateDer<'static>>>,
        keys: Vec<Vec<u8>>,
        provider: &CryptoProvider,
    ) -> Result<Arc<Self>, TlsError> {
        // rustls resumes a session only with the very identities that began it, so contexts that have none share these.
        static NONE: LazyLock<Arc<Identities>> = LazyLock::new(Arc::default);
        let mut pairs = Vec::new();
        for key in keys {
            let key = provider.key_provider.load_private_key(PrivatePkcs8KeyDer::from(key).into()).map_err(
                |_| {
                    let message = "key too small, or of an unsupported type: \
                               use RSA of 2,048 to 8,192 bits, P-256, P-384, P-521 or Ed25519";
                    TlsError::new("ERR_SSL_EE_KEY_TOO_SMALL", message)
                },
            )?;
            let is_for_key = |chain: &&Vec<CertificateDer>| {
                chain.first().is_some_and(|leaf| public_key::of(leaf).ok() == key.public_key())
            };
            match chains.iter().find(is_for_key) {
                Some(chain) => pairs.push(Arc::new(CertifiedKey::new(chain.clone(), key))),
                None if chains.is_empty() => {}
                None => return Err(Error::from(InconsistentKeys::KeyMismatch).into()),
            }
        }
        Ok(if pairs.is_empty() { NONE.clone() } else { Arc::new(Self(pairs)) })
    }

    pub(super) fn choose(&self, offered: &[SignatureScheme]) -> Option<&Arc<CertifiedKey>> {
        self.0.iter().find(|pair| pair.key.choose_scheme(offered).is_some())
    }
}

impl ResolvesClientCert for Identities {
    fn resolve(&self, _: &[&[u8]], offered: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        self.choose(offered).cloned()
    }

    fn has_certs(&self) -> bool {
        !self.0.is_empty()
    }
}
