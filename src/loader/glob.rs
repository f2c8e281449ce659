//! Matches paths against globs from a tenant's configuration, at a bounded cost.

/// `*`, `**`, `?` and `[a-z]`, matched with no memory and little backtracking.
/// Rejected: a set of regular expressions, for which a few kilobytes of globs can take gigabytes.
pub struct Glob(String);

impl Glob {
    /// A glob with no slash matches a name at any depth.
    pub fn new(text: &str) -> Self {
        let depth = if text.contains('/') { "" } else { "**/" };
        let text = text.strip_prefix("./").or_else(|| text.strip_prefix('/')).unwrap_or(text);
        // Braces are plain text to git and to wrangler, and would take time that doubles with each pair.
        let escaped = text.replace('{', "[{]").replace('}', "[}]");
        let negation = if depth.is_empty() && text.starts_with('!') { "\\" } else { "" };
        Self(format!("{depth}{negation}{escaped}"))
    }

    /// Whether the relative path `path` matches.
    pub fn matches(&self, path: &std::path::Path) -> bool {
        fast_glob::glob_match(&self.0, path.as_os_str().as_encoded_bytes())
    }
}
