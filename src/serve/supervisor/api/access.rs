//! Who a caller is: tenants' tokens, and the signed tickets that stand in for a token in uploads and tails.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use base64_simd::URL_SAFE_NO_PAD as BASE64;
use hyper::Request;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::serve::settings::is_tenant_name;
use crate::serve::supervisor::Supervisor;
use crate::serve::supervisor::admin::bearer_token;
use crate::serve::supervisor::uploads::{ApiError, ApiResult, Author, TenantRecord, TenantToken, random_hex};
use crate::store::unix_millis;

/// A token is this, 64 random digits, `_`, and its tenant's name. The name says which record has the token's hash.
const TOKEN_PREFIX: &str = "isoproc_";

/// As long as files that no version has are kept.
const TICKET_SECONDS: i64 = 3600;

/// Wrangler makes up to ten calls at once.
const CALLS_AT_ONCE: usize = 16;
const LARGE_REPLIES_AT_ONCE: usize = 2;

/// Returns a new token's text, and what is stored of it.
pub fn issue_token(tenant: &str, note: String) -> (String, TenantToken) {
    let text =
        format!("{TOKEN_PREFIX}{}_{}", random_hex::<32>(), utf8_percent_encode(tenant, NON_ALPHANUMERIC));
    let hash = blake3::hash(text.as_bytes()).to_string();
    (text, TenantToken { id: random_hex::<6>(), hash, note, created: unix_millis() })
}

/// The tenant whose token a request has.
pub async fn identify<B: Sync>(supervisor: &Supervisor, request: &Request<B>) -> ApiResult<Author> {
    let text = bearer_token(request.headers()).ok_or_else(ApiError::bad_token)?;
    let name = text.strip_prefix(TOKEN_PREFIX).and_then(|rest| rest.split_once('_'));
    let tenant = percent_decode_str(name.ok_or_else(ApiError::bad_token)?.1).decode_utf8_lossy().into_owned();
    let record = record_of(supervisor, &tenant).await?;
    // Comparing BLAKE3's hashes takes constant time.
    let hash = blake3::hash(text.as_bytes());
    let token =
        record.tokens.iter().find(|token| blake3::Hash::from_hex(&token.hash).is_ok_and(|it| it == hash));
    let author = Author::Token { tenant, id: token.ok_or_else(ApiError::bad_token)?.id.clone() };
    supervisor.check_author(&author, Some(&record)).await?;
    Ok(author)
}

/// The record for a name that anybody may have sent.
async fn record_of(supervisor: &Supervisor, tenant: &str) -> ApiResult<TenantRecord> {
    if !is_tenant_name(tenant) {
        return Err(ApiError::bad_token());
    }
    Ok(supervisor.read_record(tenant).await?.ok_or_else(ApiError::bad_token)?.1)
}

/// Permission to do one thing for a tenant, on any instance, for a while and for as long as its token lasts. It is
/// shaped like a JWT, since wrangler reads `exp` from its middle part.
#[derive(Serialize, Deserialize)]
pub struct Ticket<T> {
    pub tenant: String,
    /// The id of the token that got the ticket. `None` for the operator.
    token: Option<String>,
    /// In seconds since 1970.
    pub exp: i64,
    pub grant: T,
}

impl<T: Serialize + DeserializeOwned> Ticket<T> {
    pub fn new(tenant: &str, author: &Author, grant: T) -> Self {
        let token = if let Author::Token { id, .. } = author { Some(id.clone()) } else { None };
        Self { tenant: tenant.into(), token, exp: unix_millis() / 1000 + TICKET_SECONDS, grant }
    }

    pub fn sign(&self, record: &TenantRecord) -> String {
        let claims = BASE64.encode_to_string(serde_json::to_vec(self).expect("its keys are strings"));
        format!("e30.{claims}.{}", signature(record, &claims))
    }

    pub async fn verify(supervisor: &Supervisor, text: &str) -> ApiResult<Self> {
        let parse = || {
            let (claims, signature) = text.strip_prefix("e30.")?.split_once('.')?;
            let ticket: Self = serde_json::from_slice(&BASE64.decode_to_vec(claims).ok()?).ok()?;
            Some((ticket, claims, blake3::Hash::from_hex(signature).ok()?))
        };
        let (ticket, claims, given) = parse().ok_or_else(ApiError::bad_token)?;
        let record = record_of(supervisor, &ticket.tenant).await?;
        if signature(&record, claims) != given || ticket.exp < unix_millis() / 1000 {
            return Err(ApiError::bad_token());
        }
        supervisor.check_author(&ticket.author(), Some(&record)).await?;
        Ok(ticket)
    }

    pub fn author(&self) -> Author {
        self.token.clone().map_or(Author::Operator, |id| Author::Token { tenant: self.tenant.clone(), id })
    }
}

fn signature(record: &TenantRecord, claims: &str) -> blake3::Hash {
    blake3::keyed_hash(blake3::hash(record.signing_key.as_bytes()).as_bytes(), claims.as_bytes())
}

/// How many calls, and large replies, each tenant has going. Each holds a clone of its tenant's entry.
#[derive(Default)]
pub struct CallsInFlight {
    calls: CountsByTenant,
    large_replies: CountsByTenant,
}

type CountsByTenant = Mutex<HashMap<String, Arc<()>>>;

impl CallsInFlight {
    pub fn admit(&self, author: &Author) -> ApiResult<Arc<()>> {
        count(&self.calls, author, CALLS_AT_ONCE, "calls")
    }

    pub fn admit_large_reply(&self, author: &Author) -> ApiResult<Arc<()>> {
        count(&self.large_replies, author, LARGE_REPLIES_AT_ONCE, "large replies")
    }
}

fn count(counts: &CountsByTenant, author: &Author, most: usize, what: &str) -> ApiResult<Arc<()>> {
    let Some(tenant) = author.tenant() else { return Ok(Arc::default()) };
    let mut counts = counts.lock().unwrap();
    counts.retain(|_, count| Arc::strong_count(count) > 1);
    let count = counts.entry(tenant.into()).or_default();
    if Arc::strong_count(count) > most {
        return Err(ApiError::too_many(format_args!("a tenant may have {most} {what} going at once")));
    }
    Ok(count.clone())
}
