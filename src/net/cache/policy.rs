//! Whether a response may be stored, for how long, and for which requests: RFC 9111's rules for a shared cache.
//!
//! A response that gives no lifetime and is not marked `public` is never stored, since it may be one user's own.

use std::time::{Duration, SystemTime};

use super::{CacheHeaders, CachedHead, FIELD_OVERHEAD};
use crate::sched::{Nanos, nanos, nanotime};

const STORABLE_STATUSES: [u16; 14] = [200, 203, 204, 300, 301, 302, 303, 307, 308, 404, 405, 410, 414, 501];

/// Each of these headers can forbid storing. Only `Cache-Control` gives a lifetime.
const CONTROL_FIELDS: [&str; 3] = ["cache-control", "cdn-cache-control", "cloudflare-cdn-cache-control"];

/// Headers that are about one user or one connection, and so are not stored.
const UNSHARED_FIELDS: [&str; 5] = ["set-cookie", "connection", "keep-alive", "transfer-encoding", "upgrade"];

/// The most headers that `Vary` may name. This bounds the work of a lookup.
const MAX_VARY_NAMES: usize = 32;

/// RFC 9111 lets a cache take any greater number of seconds as this one.
const MAX_SECONDS: u64 = 1 << 31;

/// How long a stored response is fresh, and which requests it suits.
pub struct CachePolicy {
    /// Each header that `Vary` names, with its value in the request that the response was stored for.
    pub varies: Vec<(String, Option<String>)>,
    received_at: Nanos,
    initial_age: Duration,
    expires_at: Nanos,
}

/// `None` if the response may not be stored.
pub fn terms(request: &CacheHeaders, head: &CachedHead) -> Option<CachePolicy> {
    let control = Directives::of(&head.fields, "cache-control");
    if !STORABLE_STATUSES.contains(&head.status) || !is_shareable(request, &head.fields, &control) {
        return None;
    }
    let initial_age = head.fields.list("age").next().and_then(seconds).unwrap_or_default();
    let time_left = time_left(head, &control, initial_age).filter(|left| !left.is_zero())?;
    let received_at = nanotime();
    let expires_at = received_at + nanos(time_left.min(Duration::from_secs(MAX_SECONDS)));
    Some(CachePolicy { varies: varies(request, &head.fields)?, received_at, initial_age, expires_at })
}

pub fn remove_unshared_fields(fields: &mut CacheHeaders) {
    for name in UNSHARED_FIELDS {
        fields.remove(name);
    }
}

fn is_shareable(request: &CacheHeaders, response: &CacheHeaders, control: &Directives) -> bool {
    let is_forbidden = CONTROL_FIELDS.iter().any(|name| Directives::of(response, name).forbids_storing())
        || (control.0.is_empty() && Directives::of(response, "pragma").forbids_storing());
    let has_own_cookie = response.get("set-cookie").is_some() && !control.0.iter().any(excludes_only_cookies);
    let is_for_one_user = request.get("authorization").is_some()
        && !["public", "s-maxage", "must-revalidate"].iter().any(|name| control.get(name).is_some());
    !is_forbidden && !has_own_cookie && !is_for_one_user
}

fn time_left(head: &CachedHead, control: &Directives, age: Duration) -> Option<Duration> {
    if let Some(lifetime) = control.get("s-maxage").or_else(|| control.get("max-age")) {
        return seconds(lifetime)?.checked_sub(age);
    }
    if head.fields.get("expires").is_some() {
        return head.fields.date("expires")?.duration_since(SystemTime::now()).ok();
    }
    control.get("public")?;
    // Cloudflare's defaults.
    let minutes = match head.status {
        200 | 301 => 120,
        302 | 303 => 20,
        404 | 410 => 3,
        _ => 0,
    };
    Duration::from_secs(60 * minutes).checked_sub(age)
}

fn varies(request: &CacheHeaders, response: &CacheHeaders) -> Option<Vec<(String, Option<String>)>> {
    let mut names: Vec<_> = response.list("vary").map(str::to_ascii_lowercase).collect();
    names.sort_unstable();
    names.dedup();
    let is_name = |name: &String| name != "*" && hyper::header::HeaderName::try_from(name).is_ok();
    let with_value = |name: String| {
        let value = request.get(&name).map(String::from);
        (name, value)
    };
    if names.len() > MAX_VARY_NAMES || !names.iter().all(is_name) {
        return None;
    }
    Some(names.into_iter().map(with_value).collect())
}

fn seconds(text: &str) -> Option<Duration> {
    let is_number = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    is_number.then(|| Duration::from_secs(text.parse().unwrap_or(MAX_SECONDS).min(MAX_SECONDS)))
}

impl CachePolicy {
    pub fn is_fresh(&self, now: Nanos) -> bool {
        now < self.expires_at
    }

    pub fn suits(&self, request: &CacheHeaders) -> bool {
        self.varies.iter().all(|(name, value)| request.get(name) == value.as_deref())
    }

    pub fn age(&self, now: Nanos) -> Duration {
        self.initial_age + Duration::from_nanos(now.saturating_sub(self.received_at))
    }

    pub fn size(&self) -> usize {
        let sizes =
            self.varies.iter().map(|(name, value)| name.len() + value.as_ref().map_or(0, String::len));
        sizes.map(|size| FIELD_OVERHEAD + size).sum()
    }
}

/// The directives of a header such as `Cache-Control`, as names and values in lower case. A directive without a value
/// has an empty one.
struct Directives(Vec<(String, String)>);

impl Directives {
    /// Splits at every comma and semicolon, even in quotes, so that malformed syntax cannot hide a `private`.
    fn of(fields: &CacheHeaders, name: &str) -> Self {
        let text = fields.get(name).unwrap_or_default().to_ascii_lowercase();
        let directives = text.split([',', ';']).map(str::trim).filter(|item| !item.is_empty()).map(|item| {
            let (name, value) = item.split_once('=').unwrap_or((item, ""));
            let unquoted = value.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            (name.trim().into(), unquoted.unwrap_or(value.trim()).into())
        });
        Self(directives.collect())
    }

    fn get(&self, wanted: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.as_str())
    }

    /// `no-cache` forbids storing too, because this cache has no origin to revalidate with.
    fn forbids_storing(&self) -> bool {
        let mut others = self.0.iter().filter(|directive| !excludes_only_cookies(directive));
        others.any(|(name, _)| matches!(name.as_str(), "no-store" | "no-cache" | "private"))
    }
}

/// `private=Set-Cookie` allows storing the response without that header.
fn excludes_only_cookies((name, value): &(String, String)) -> bool {
    matches!(name.as_str(), "private" | "no-cache") && value == "set-cookie"
}
