//! What the operator says about one tenant's KV.

use serde::{Deserialize, Serialize};

use crate::serve::app::{KvNamespaces, Node, read_kv_namespaces};
use crate::spanned::{ParseResult, TomlValue};
use crate::store::{KvQuotas, MAX_NAME_BYTES};

const NAMESPACE_KEYS: [&str; 2] = ["binding", "id"];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct KvSettings {
    /// These are added to the wrangler file's, and replace any with the same binding.
    pub namespaces: KvNamespaces,
    /// Any text that tells this owner of the tenant's name from others.
    pub owner: Option<String>,
    pub quotas: KvQuotas,
}

pub fn namespaces(value: TomlValue) -> ParseResult<KvNamespaces> {
    let namespaces = read_kv_namespaces(&Node::try_from(value)?)?;
    let mut entries = value.list(TomlValue::entries)?.into_iter().flatten();
    match entries.find(|entry| !NAMESPACE_KEYS.contains(&entry.key)) {
        Some(unknown) => Err(unknown.unknown(NAMESPACE_KEYS)),
        None => Ok(namespaces),
    }
}

pub fn owner(value: TomlValue) -> ParseResult<String> {
    let owner = Some(value.text()?).filter(|owner| (1..=MAX_NAME_BYTES).contains(&owner.len()));
    owner.map(String::from).ok_or_else(|| value.must_be(format_args!("text of 1 to {MAX_NAME_BYTES} bytes")))
}
