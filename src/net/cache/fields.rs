//! The headers of a request or a response.

use std::collections::BTreeMap;
use std::time::SystemTime;

use super::FIELD_OVERHEAD;

/// Names are in lower case, and the values of a repeated header are joined.
#[derive(Clone, Default)]
pub struct CacheHeaders(BTreeMap<String, String>);

impl CacheHeaders {
    pub fn append(&mut self, name: String, value: &str) {
        self.0.entry(name).and_modify(|joined| joined.extend([", ", value])).or_insert_with(|| value.into());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub(super) fn date(&self, name: &str) -> Option<SystemTime> {
        httpdate::parse_http_date(self.get(name)?).ok()
    }

    /// The items of a header that is a list. A comma between quotes separates nothing.
    pub(super) fn list(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        let mut is_quoted = false;
        let is_separator = move |letter| {
            is_quoted ^= letter == '"';
            letter == ',' && !is_quoted
        };
        self.get(name).unwrap_or_default().split(is_separator).map(str::trim).filter(|item| !item.is_empty())
    }

    pub(super) fn set(&mut self, name: &str, value: impl ToString) {
        self.0.insert(name.into(), value.to_string());
    }

    pub(super) fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub(super) fn size(&self) -> usize {
        self.iter().map(|(name, value)| FIELD_OVERHEAD + name.len() + value.len()).sum()
    }
}
