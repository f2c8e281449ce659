//! The shape of the two kinds of settings file.

use std::collections::BTreeMap;
use std::path::Path;

use super::keys::{self, APP, Change, Draft, EnvSource, LIMITS, PERMISSIONS, SERVER, SHARE, SettingKey};
use super::{ServerSettings, hosts};
use crate::spanned::{ParseResult, TomlValue, located};

/// The content of `isoproc.toml`.
#[derive(Default)]
pub struct Common {
    pub server: ServerSettings,
    /// The URL in `[server] store`. It is kept apart from the rest of that table, which worker processes get.
    pub store: Option<EnvSource>,
    pub defaults: SettingsSection,
    pub tenants: BTreeMap<String, SettingsSection>,
}

/// The settings of one tenant, or the defaults for all.
#[derive(Default)]
pub struct SettingsSection {
    pub changes: Vec<Change<Draft>>,
    pub hosts: Vec<String>,
    pub crons: Option<Vec<String>>,
}

const TABLES: [&str; 4] = ["limits", "permissions", "env", "triggers"];

pub fn common(path: &Path, text: &str) -> std::result::Result<Common, String> {
    located(path, text, |file| {
        let mut common = Common::default();
        let mut owners = BTreeMap::new();
        for entry in file.entries()? {
            match entry.key {
                "server" => {
                    for setting in entry.entries()? {
                        match keys::read(SERVER, setting) {
                            Some(change) => change?(&mut common.server),
                            None if setting.key == "store" => common.store = Some(EnvSource::read(setting)?),
                            None => return Err(setting.unknown(keys::names(SERVER).chain(["store"]))),
                        }
                    }
                }
                "triggers" => common.defaults.crons = Some(keys::crons(entry)?),
                "tenants" => {
                    for tenant in entry.entries()? {
                        let section = tenant_section(tenant)?;
                        for host in &section.hosts {
                            if let Some(owner) =
                                owners.insert(host.clone(), tenant.key).filter(|owner| *owner != tenant.key)
                            {
                                return Err(tenant.mistake(format_args!(
                                    "the host {host} belongs to the tenant {owner:?} already"
                                )));
                            }
                        }
                        common.tenants.insert(tenant.key.into(), section);
                    }
                }
                _ => {
                    let allowed =
                        || ["server", "tenants"].into_iter().chain(TABLES).chain(keys::names(SHARE));
                    common.defaults.changes.extend(changes(entry).ok_or_else(|| entry.unknown(allowed()))??);
                }
            }
        }
        Ok(common)
    })
}

/// Parses a tenant's own `NAME.toml`.
pub fn own(path: &Path, text: &str) -> std::result::Result<SettingsSection, String> {
    located(path, text, tenant_section)
}

/// Parses one tenant's table. A limit may stand in that table itself, or in its `limits`.
fn tenant_section(tenant: TomlValue) -> ParseResult<SettingsSection> {
    let mut section = SettingsSection::default();
    for entry in tenant.entries()? {
        if entry.key == "hosts" {
            let expected = "a list of host names without ports, as in [\"example.com\", \"*.example.com\"]";
            section.hosts = entry
                .list(|host| hosts::normalize_pattern(host.text()?).ok_or_else(|| host.must_be(expected)))?;
        } else if entry.key == "triggers" {
            section.crons = Some(keys::crons(entry)?);
        } else if let Some(limit) = keys::read(LIMITS, entry) {
            if tenant.value.get("limits").is_some_and(|limits| limits.get_ref().get(entry.key).is_some()) {
                return Err(entry.mistake(format_args!("`{}` is set here and in `limits` too", entry.key)));
            }
            section.changes.push(limit?);
        } else if let Some(change) = keys::read(APP, entry) {
            section.changes.push(change?);
        } else {
            let allowed = || {
                ["hosts"]
                    .into_iter()
                    .chain(TABLES)
                    .chain([APP, SHARE, LIMITS].into_iter().flat_map(keys::names))
            };
            section.changes.extend(changes(entry).ok_or_else(|| entry.unknown(allowed()))??);
        }
    }
    Ok(section)
}

/// The keys that may be given for all tenants and for one.
fn changes(entry: TomlValue) -> Option<ParseResult<Vec<Change<Draft>>>> {
    Some(match entry.key {
        "limits" => table(LIMITS, entry),
        "permissions" => table(PERMISSIONS, entry),
        "env" => entry.entries().and_then(|variables| variables.into_iter().map(keys::variable).collect()),
        _ => keys::read(SHARE, entry)?.map(|change| vec![change]),
    })
}

fn table<T>(keys: &'static [SettingKey<T>], table: TomlValue) -> ParseResult<Vec<Change<T>>> {
    let read = |entry| keys::read(keys, entry).unwrap_or_else(|| Err(entry.unknown(keys::names(keys))));
    table.entries()?.into_iter().map(read).collect()
}
