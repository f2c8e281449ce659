//! Evaluates the `"exports"` and `"imports"` of a package, by Node's rules.
//!
//! Rejected: `oxc_resolver`, which follows webpack. It tidies targets before checking them, lets `*` match
//! nothing, passes over `null`, and guesses extensions.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};
use url::Url;

use super::error::abridged;
use super::package::{self, Package};
use super::{LoadError, LoadResult, fs};

/// Longer than any path, even with every byte escaped. A target may repeat its `*` any number of times.
const MAX_TARGET_BYTES: usize = 16 << 10;
const INVALID_TARGET: &str = "ERR_INVALID_PACKAGE_TARGET";

/// Which conditions apply: the usual ones of one of the two module systems with some more, or only those that a
/// script has listed.
#[derive(Clone, Copy)]
pub enum Condition<'a> {
    Import(&'a [String]),
    Require(&'a [String]),
    Listed(&'a [String]),
}

/// What a key of `"exports"` or `"imports"` maps to.
pub enum MapTarget {
    /// A file in the package, which may not exist.
    Url(Url),
    /// The specifier of another package or of a builtin. Only `"imports"` can map to one.
    Dependency(String),
}

/// An `"exports"` or `"imports"` map. It is kept as JSON text, since the cache weighs a package by the size of its
/// file, and a parsed tree may be many times larger.
pub struct PackageMap(Box<str>);

impl PackageMap {
    pub fn exports(map: Value) -> Option<Self> {
        let subpaths = match map {
            Value::Object(ref entries) if entries.keys().any(|key| key.starts_with('.')) => map,
            Value::String(_) | Value::Array(_) | Value::Object(_) => Value::from_iter([(".", map)]),
            _ => return None,
        };
        Some(Self(subpaths.to_string().into()))
    }

    pub fn imports(map: Value) -> Option<Self> {
        map.is_object().then(|| Self(map.to_string().into()))
    }

    /// Looks up a key: `.` or `./subpath` in `"exports"`, `#name` in `"imports"`.
    pub fn target(&self, package: &Package, key: &str, condition: Condition) -> LoadResult<MapTarget> {
        let entries: Map<_, _> =
            serde_json::from_str(&self.0).map_err(|error| package::invalid(&package.directory, error))?;
        if key.starts_with('.') && entries.keys().any(|key| !key.starts_with('.')) {
            return Err(package::invalid(&package.directory, "\"exports\" mixes subpaths and conditions"));
        }
        let (entry, star) = best_match(&entries, key).ok_or_else(|| unmapped(key, Some(package)))?;
        match (Request { package, key, star, condition }).follow(entry)? {
            MapOutcome::Target(target) => Ok(target),
            MapOutcome::Excluded | MapOutcome::Unmatched => Err(unmapped(key, Some(package))),
        }
    }
}

/// The entry for exactly this key, or else for the most specific pattern, with what its `*` stands for.
fn best_match<'a>(entries: &'a Map<String, Value>, key: &'a str) -> Option<(&'a Value, Option<&'a str>)> {
    if let Some(entry) = entries.get(key).filter(|_| !key.contains('*') && !key.ends_with('/')) {
        return Some((entry, None));
    }
    let matches = entries.iter().filter_map(|(pattern, entry)| {
        let (start, end) = pattern.split_once('*').filter(|(_, end)| !end.contains('*'))?;
        let star = key.strip_prefix(start)?.strip_suffix(end).filter(|star| !star.is_empty())?;
        Some(((start.len(), end.len()), (entry, Some(star))))
    });
    matches.max_by_key(|(specificity, _)| *specificity).map(|(_, found)| found)
}

struct Request<'a> {
    package: &'a Package,
    key: &'a str,
    star: Option<&'a str>,
    condition: Condition<'a>,
}

enum MapOutcome {
    Target(MapTarget),
    /// The entry is `null` or `[]`. No later condition is tried.
    Excluded,
    Unmatched,
}

impl Request<'_> {
    /// Evaluates one entry of the map. The recursion is bounded by the limit that `serde_json` puts on nesting.
    fn follow(&self, entry: &Value) -> LoadResult<MapOutcome> {
        match entry {
            Value::String(target) => self.expand(target).map(MapOutcome::Target),
            Value::Array(fallbacks) => self.first_valid(fallbacks),
            Value::Object(conditions) => self.first_applicable(conditions),
            Value::Null => Ok(MapOutcome::Excluded),
            other => Err(self.bad_target(&other.to_string())),
        }
    }

    /// The first fallback that gives a valid target. If none does, the last exclusion or invalid target is the
    /// result.
    fn first_valid(&self, fallbacks: &[Value]) -> LoadResult<MapOutcome> {
        let mut refusal = Ok(if fallbacks.is_empty() { MapOutcome::Excluded } else { MapOutcome::Unmatched });
        for fallback in fallbacks {
            match self.follow(fallback) {
                Ok(MapOutcome::Unmatched) => {}
                outcome @ (Ok(MapOutcome::Excluded) | Err(LoadError { code: INVALID_TARGET, .. })) => {
                    refusal = outcome
                }
                outcome => return outcome,
            }
        }
        refusal
    }

    fn first_applicable(&self, conditions: &Map<String, Value>) -> LoadResult<MapOutcome> {
        // JavaScript would move a numeric key to the front, which changes the order of the conditions.
        if conditions.keys().any(|name| name.parse::<u32>().is_ok_and(|index| index.to_string() == *name)) {
            return Err(package::invalid(&self.package.directory, "a condition cannot be a number"));
        }
        let (usual, listed): (&[&str], _) = match self.condition {
            Condition::Import(more) => (&["default", "node", "module-sync", "import"], more),
            Condition::Require(more) => (&["default", "node", "module-sync", "require"], more),
            Condition::Listed(listed) => (&["default"], listed),
        };
        let applies = |name: &str| usual.contains(&name) || listed.iter().any(|entry| entry == name);
        let mut outcomes =
            conditions.iter().filter(|(name, _)| applies(name)).map(|(_, entry)| self.follow(entry));
        outcomes
            .find(|outcome| !matches!(outcome, Ok(MapOutcome::Unmatched)))
            .unwrap_or(Ok(MapOutcome::Unmatched))
    }

    fn expand(&self, target: &str) -> LoadResult<MapTarget> {
        let Some(path) = target.strip_prefix("./") else {
            let is_specifier =
                !target.starts_with('/') && !target.starts_with("../") && Url::parse(target).is_err();
            return match self.key.starts_with('#') && is_specifier {
                true => self.substitute(target).map(MapTarget::Dependency),
                false => Err(self.bad_target(target)),
            };
        };
        if has_forbidden_segment(path) {
            return Err(self.bad_target(target));
        }
        let path = self.substitute(path)?;
        // The target and the text for its `*` may each be allowed, and still join into a forbidden segment.
        if self.star.is_some_and(has_forbidden_segment) || has_forbidden_segment(&path) {
            return Err(self.bad_key());
        }
        let manifest = fs::url_of(&self.package.directory.join("package.json"))?;
        let url = manifest.join(&format!("./{path}")).ok();
        let inside =
            url.filter(|url| url.path().starts_with(manifest.path().trim_end_matches("package.json")));
        inside.map(MapTarget::Url).ok_or_else(|| self.bad_target(target))
    }

    fn substitute(&self, target: &str) -> LoadResult<String> {
        match self.star {
            Some(star) if target.matches('*').count() * star.len() > MAX_TARGET_BYTES => Err(self.bad_key()),
            Some(star) => Ok(target.replace('*', star)),
            None => Ok(target.to_owned()),
        }
    }

    fn bad_key(&self) -> LoadError {
        let reason = format!("not a valid subpath of {}/package.json", self.package.directory.display());
        LoadError::invalid_specifier(self.key, &reason)
    }

    fn bad_target(&self, target: &str) -> LoadError {
        let key = abridged(self.key);
        let directory = self.package.directory.display();
        LoadError::new(
            INVALID_TARGET,
            format!("Invalid target '{target}' for '{key}' in {directory}/package.json"),
        )
    }
}

/// The error for a key that the package, if there is one, does not map.
pub fn unmapped(key: &str, package: Option<&Package>) -> LoadError {
    let manifest =
        package.map_or("any package.json".into(), |package| package.directory.join("package.json"));
    let manifest = manifest.display();
    if key.starts_with('#') {
        let message = format!("Package import specifier '{key}' is not defined by \"imports\" in {manifest}");
        LoadError::type_error("ERR_PACKAGE_IMPORT_NOT_DEFINED", message)
    } else {
        let message = format!("Package subpath '{key}' is not defined by \"exports\" in {manifest}");
        LoadError::new("ERR_PACKAGE_PATH_NOT_EXPORTED", message)
    }
}

/// Whether a relative URL could lead out of its package, in any spelling.
fn has_forbidden_segment(path: &str) -> bool {
    // The URL parser drops tabs and line breaks.
    path.replace(['\t', '\n', '\r'], "").split(['/', '\\']).any(|segment| {
        let name = percent_decode_str(segment).decode_utf8_lossy();
        [".", "..", "node_modules"].iter().any(|forbidden| name.eq_ignore_ascii_case(forbidden))
    })
}
