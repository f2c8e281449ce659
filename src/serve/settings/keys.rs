//! Every key that holds one setting, with its type and its range.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::path::{Component, PathBuf};
use std::sync::Arc;

use ipnet::IpNet;

use super::{KvSettings, ServerSettings, TenantSettings, UploadLimits, hosts, is_tenant_name, kv};
use crate::assets::AssetSettings;
use crate::dispatch::ServiceBinding;
use crate::permissions::Permissions;
use crate::serve::app::{ASSET_KEYS, Node, SERVICE_KEYS, read_assets, read_services};
use crate::serve::cron::read_triggers;
use crate::spanned::{ParseResult, TomlValue};
use crate::store::MAX_VALUE_BYTES;

/// A tenant's settings while they are put together from the files.
#[derive(Clone)]
pub struct Draft {
    pub settings: TenantSettings,
    /// The permissions, with their paths as they were written.
    pub permissions: Permissions,
    pub env: BTreeMap<String, EnvSource>,
    pub main: Option<PathBuf>,
    pub assets: Option<AssetSettings>,
    pub services: Vec<Arc<ServiceBinding>>,
    pub kv: KvSettings,
    pub uploads: UploadLimits,
}

impl Draft {
    pub fn new(home: PathBuf) -> Self {
        let permissions = Permissions::new(home);
        Self {
            settings: TenantSettings::default(),
            permissions,
            env: BTreeMap::new(),
            main: None,
            assets: None,
            services: Vec::new(),
            kv: KvSettings::default(),
            uploads: UploadLimits::default(),
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum EnvSource {
    Text(String),
    /// The name of one of the supervisor's environment variables.
    Env(String),
    File(PathBuf),
}

impl EnvSource {
    pub fn read(value: TomlValue) -> ParseResult<Self> {
        Ok(match value.entries().as_deref() {
            Ok([source]) if source.key == "env" => Self::Env(source.text()?.into()),
            Ok([source]) if source.key == "file" => Self::File(path(*source)?),
            _ => {
                let expected = || value.must_be("text in quotes, { env = \"NAME\" } or { file = \"PATH\" }");
                Self::Text(value.value.as_str().ok_or_else(expected)?.into())
            }
        })
    }

    pub fn file(&self) -> Option<&PathBuf> {
        if let Self::File(path) = self { Some(path) } else { None }
    }
}

/// The effect of one key on the settings. Changes are kept, and applied with the common ones first and a tenant's own
/// last.
pub type Change<T> = Box<dyn Fn(&mut T) + Send + Sync>;

pub type SettingKey<T> = (&'static str, fn(TomlValue) -> ParseResult<Change<T>>);

/// Entries of the form `"key" => field.path: |value| how to read it`.
macro_rules! keys {
    ($($name:literal => $($field:ident).+: $read:expr),* $(,)?) => {
        &[$(($name, |value| {
            let read: fn(TomlValue) -> ParseResult<_> = $read;
            let setting = read(value)?;
            Ok(Box::new(move |target| target.$($field).+.clone_from(&setting)))
        })),*]
    };
}

const MANY: usize = 1_000_000;
const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;
const TIB: u64 = 1 << 40;

pub const SERVER: &[SettingKey<ServerSettings>] = keys! {
    "memory" => memory: |value| value.size(64 * MIB..=64 * TIB).map(Some),
    "connections" => connections: |value| value.count(1..=MANY),
    "websockets" => websockets: |value| value.count(0..=10 * MANY),
    "header_size" => header_size: |value| Ok(value.size(KIB..=MIB)? as usize),
    "header_timeout" => header_timeout: |value| value.time(),
    "idle_timeout" => idle_timeout: |value| value.time(),
    "shrink_after" => shrink_after: |value| value.time(),
    "evict_after" => evict_after: |value| value.time(),
    "drain" => drain: |value| value.time(),
    "code_cache" => code_cache: |value| value.size(0..=64 * TIB),
    "kv_hold_after" => kv_hold_after: |value| value.time(),
    "domains" => domains: |value| value.list(domain).map(Into::into),
    "trusted_proxies" => trusted_proxies: |value| value.list(network).map(Into::into),
};

/// The keys that are for one tenant only.
pub const APP: &[SettingKey<Draft>] = keys! {
    "main" => main: |value| inner_path(value).map(Some),
    "assets" => assets: |value| assets(value).map(Some),
    "services" => services: |value| services(value),
    "kv_namespaces" => kv.namespaces: kv::namespaces,
    "owner" => kv.owner: |value| kv::owner(value).map(Some),
};

pub const SHARE: &[SettingKey<Draft>] = keys! {
    "weight" => settings.weight: |value| Ok(NonZeroU32::new(value.count(1..=1000)? as u32).expect("it is in range")),
    "isolates" => settings.isolates: |value| value.count(1..=256),
};

pub const LIMITS: &[SettingKey<Draft>] = keys! {
    "cpu" => settings.limits.cpu: |value| value.time(),
    "wall" => settings.limits.wall: |value| value.time(),
    "startup" => settings.limits.startup: |value| value.time(),
    "wait_until" => settings.limits.wait_until: |value| value.time(),
    "cron_wall" => settings.cron_wall: |value| value.time(),
    "background" => settings.limits.background: |value| value.percentage(),
    "memory" => settings.quotas.memory: |value| Ok(value.size(8 * MIB..=TIB)? as usize),
    "concurrent" => settings.limits.concurrent: |value| value.count(1..=MANY),
    "queued" => settings.limits.queued: |value| value.count(0..=MANY),
    "calls" => settings.calls: |value| value.count(1..=MANY),
    "body" => settings.limits.body: |value| value.size(0..=64 * TIB),
    "websockets" => settings.limits.websockets: |value| value.count(0..=MANY),
    "websocket_message" => settings.limits.websocket.message: |value| Ok(value.size(KIB..=256 * MIB)? as usize),
    "websocket_buffer" => settings.limits.websocket.buffer: |value| Ok(value.size(KIB..=TIB)? as usize),
    "workers" => settings.quotas.workers: |value| value.count(0..=10_000),
    "timers" => settings.quotas.timers: |value| value.count(0..=10 * MANY),
    "sockets" => settings.quotas.sockets: |value| value.count(0..=MANY),
    "files" => settings.quotas.files: |value| value.count(0..=MANY),
    "cache" => settings.cache: |value| Ok(value.size(0..=TIB)? as usize),
    "kv_keys" => kv.quotas.keys: |value| Ok(value.count(0..=1000 * MANY)? as u64),
    "kv_size" => kv.quotas.size: |value| value.size(0..=64 * TIB),
    "kv_value" => kv.quotas.value: |value| value.size(0..=MAX_VALUE_BYTES as u64),
    "upload_size" => uploads.size: |value| value.size(0..=TIB),
    "upload_files" => uploads.files: |value| value.count(0..=MANY),
    "versions" => uploads.versions: |value| value.count(1..=1000),
    "log" => settings.log: |value| value.size(0..=TIB),
};

pub const PERMISSIONS: &[SettingKey<Draft>] = keys! {
    "read" => permissions.read: |value| value.list(path),
    "write" => permissions.write: |value| value.list(path),
    "connect" => permissions.connect: |value| value.list(|item| item.text()?.parse().map_err(|error| item.mistake(error))),
    "call" => permissions.call: |value| value.list(tenant_name),
    "listen" => permissions.listen: |value| value.list(|item| item.text()?.parse().map_err(|error| item.mistake(error))),
};

/// Reads a value by its key. `None` if `keys` has no such key.
pub fn read<T>(keys: &[SettingKey<T>], value: TomlValue) -> Option<ParseResult<Change<T>>> {
    keys.iter().find(|(name, _)| *name == value.key).map(|(_, read)| read(value))
}

pub fn names<T>(keys: &'static [SettingKey<T>]) -> impl Iterator<Item = &'static str> {
    keys.iter().map(|(name, _)| *name)
}

/// An entry of `[env]`.
pub fn variable(value: TomlValue) -> ParseResult<Change<Draft>> {
    if value.key.is_empty() || value.key.contains(['=', '\0']) {
        return Err(value.mistake("the name of a variable must not be empty or hold `=`"));
    }
    let variable = EnvSource::read(value)?;
    let name = value.key.to_owned();
    Ok(Box::new(move |draft| drop(draft.env.insert(name.clone(), variable.clone()))))
}

fn path(value: TomlValue) -> ParseResult<PathBuf> {
    let text = value.text()?;
    if text.is_empty() || text.contains('\0') { Err(value.must_be("a path")) } else { Ok(text.into()) }
}

/// A path in the tenant's folder. Where its links lead is checked when the tenant loads.
fn inner_path(value: TomlValue) -> ParseResult<PathBuf> {
    let path = path(value)?;
    let is_inside = path.components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir));
    if is_inside { Ok(path) } else { Err(value.must_be("a path inside the tenant's folder, without `..`")) }
}

/// A folder, or a table with the keys that wrangler has.
fn assets(value: TomlValue) -> ParseResult<AssetSettings> {
    let Ok(entries) = value.entries() else { return Ok(AssetSettings::of_folder(inner_path(value)?)) };
    if let Some(unknown) = entries.iter().find(|entry| !ASSET_KEYS.contains(&entry.key)) {
        return Err(unknown.unknown(ASSET_KEYS));
    }
    let directory = entries.into_iter().find(|entry| entry.key == "directory");
    let directory =
        inner_path(directory.ok_or_else(|| value.must_be("a path, or a table with a `directory`"))?)?;
    read_assets(&Node::try_from(value)?, AssetSettings::of_folder(directory))
}

fn services(value: TomlValue) -> ParseResult<Vec<Arc<ServiceBinding>>> {
    let entries = value.list(TomlValue::entries)?;
    match entries.iter().flatten().find(|entry| !SERVICE_KEYS.contains(&entry.key)) {
        Some(unknown) => Err(unknown.unknown(SERVICE_KEYS)),
        None => read_services(&Node::try_from(value)?),
    }
}

fn tenant_name(value: TomlValue) -> ParseResult<String> {
    let name = value.text()?;
    let is_valid = is_tenant_name(name) && !name.contains('*');
    let expected = "a list of the names of tenants' folders, without `*`, as in [\"prices\"]";
    if is_valid { Ok(name.into()) } else { Err(value.must_be(expected)) }
}

/// The expressions of a `triggers` table.
pub fn crons(value: TomlValue) -> ParseResult<Vec<String>> {
    if let Some(unknown) = value.entries()?.iter().find(|entry| entry.key != "crons") {
        return Err(unknown.unknown(["crons"]));
    }
    let triggers = Node::try_from(value)?;
    triggers.required("crons")?;
    Ok(read_triggers(&triggers)?.into_iter().map(|(expression, _)| expression.text).collect())
}

fn domain(value: TomlValue) -> ParseResult<String> {
    let expected = "a list of domain names without ports or `*`, as in [\"apps.example.com\"]";
    hosts::normalize_domain(value.text()?).ok_or_else(|| value.must_be(expected))
}

fn network(value: TomlValue) -> ParseResult<IpNet> {
    let text = value.text()?;
    let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    network
        .map_err(|_| value.must_be("a list of addresses or networks, as in [\"127.0.0.1\", \"10.0.0.0/8\"]"))
}
