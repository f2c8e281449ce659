//! The list `kv_namespaces`, which has the same keys in a wrangler file and in the operator's settings.

use std::collections::BTreeMap;

use super::document::Node;
use crate::spanned::ParseResult;
use crate::store::MAX_NAME_BYTES;

/// The id of each binding's namespace, by the binding's name.
pub type KvNamespaces = BTreeMap<String, String>;

/// As in `wrangler dev`, a namespace with no id has its binding's name as its id. Unknown keys are the caller's to
/// judge.
pub fn read_kv_namespaces(list: &Node) -> ParseResult<KvNamespaces> {
    let mut namespaces = KvNamespaces::new();
    for table in list.items()? {
        let binding = table.required("binding")?;
        let name = short_text(binding)?;
        if name.is_empty() {
            return Err(binding.mistake("`binding` must not be empty"));
        }
        let id = table.get("id").map(short_text).transpose()?.filter(|id| !id.is_empty());
        if namespaces.insert(name.into(), id.unwrap_or(name).into()).is_some() {
            return Err(binding.mistake(format_args!("`kv_namespaces` has the binding {name:?} twice")));
        }
    }
    Ok(namespaces)
}

fn short_text(entry: &Node) -> ParseResult<&str> {
    let text = Some(entry.text()?).filter(|text| text.len() <= MAX_NAME_BYTES);
    text.ok_or_else(|| entry.must_be(format_args!("text of at most {MAX_NAME_BYTES} bytes")))
}
