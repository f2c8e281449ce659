//! `_headers`: a line with a pattern, then lines of `Name: value` to set or `! Name` to remove.

use std::io;

use hyper::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::pattern::{MAX_LINE, MAX_PATTERNS, Pattern, as_url_path, fill, rule_lines};

/// The most header lines in all rules together, which keeps a response's head within what a `HeaderMap` holds.
const MAX_FIELDS: usize = 1000;

/// The most bytes of headers that the rules may add to one response. A handler's response has the same limit.
const MAX_HEAD_BYTES: usize = 64 << 10;

/// Headers that describe the connection or the body's bytes, which only the server may set.
const RESERVED: [&str; 6] =
    ["connection", "content-length", "content-range", "keep-alive", "transfer-encoding", "upgrade"];

#[derive(Default)]
pub struct HeaderRules {
    rules: Vec<HeaderRule>,
    fields: usize,
}

struct HeaderRule {
    pattern: Pattern,
    names_host: bool,
    removed: Vec<HeaderName>,
    set: Vec<(HeaderName, String)>,
}

impl HeaderRules {
    /// Parses a `_headers` file. Also returns the number of each line that was left out, with the reason.
    pub fn parse(text: &str) -> (Self, Vec<(usize, String)>) {
        let mut all = Self::default();
        let mut mistakes = Vec::new();
        // The headers under a pattern that was left out must not join the rule above.
        let mut has_rule = false;
        for (number, line) in rule_lines(text) {
            let outcome = if line.starts_with('/') || line.starts_with("https://") {
                let outcome = all.add_rule(line);
                has_rule = outcome.is_ok();
                outcome
            } else if has_rule {
                all.add_field(line)
            } else {
                Err("a header needs a path above it, which starts with / or https://".into())
            };
            if let Err(mistake) = outcome {
                mistakes.push((number, mistake));
            }
        }
        (all, mistakes)
    }

    fn add_rule(&mut self, line: &str) -> Result<(), String> {
        if self.rules.len() == MAX_PATTERNS || line.len() > MAX_LINE {
            return Err(format!("there may be {MAX_PATTERNS} rules, each on a line of {MAX_LINE} bytes"));
        }
        let text = match line.strip_prefix("https://").map(|rest| rest.split_once('/').unwrap_or((rest, "")))
        {
            Some((host, path)) => format!("https://{host}{}", as_url_path(&format!("/{path}"))),
            None => as_url_path(line),
        };
        let pattern = Pattern::with_placeholders(&text)?;
        self.rules.push(HeaderRule {
            pattern,
            names_host: !line.starts_with('/'),
            removed: Vec::new(),
            set: Vec::new(),
        });
        Ok(())
    }

    fn add_field(&mut self, line: &str) -> Result<(), String> {
        if self.fields == MAX_FIELDS || line.len() > MAX_LINE {
            return Err(format!("there may be {MAX_FIELDS} headers, each on a line of {MAX_LINE} bytes"));
        }
        self.fields += 1;
        let rule = self.rules.last_mut().expect("the caller has added a rule");
        if let Some(name) = line.strip_prefix("! ") {
            rule.removed.push(header_name(name)?);
            return Ok(());
        }
        let (name, value) = line.split_once(':').ok_or("it must be `Name: value` or `! Name`")?;
        HeaderValue::from_bytes(value.as_bytes()).map_err(|_| "the value has a control character")?;
        rule.set.push((header_name(name)?, value.trim().into()));
        Ok(())
    }

    /// The first rule to set a header replaces the response's own, and later ones add to it.
    pub fn apply(&self, url: &Url, headers: &mut HeaderMap) -> io::Result<()> {
        if self.rules.is_empty() || url.path().len() >= libc::PATH_MAX as usize {
            return Ok(());
        }
        let whole = format!("https://{}{}", url.host_str().unwrap_or_default(), url.path());
        let mut custom = HeaderMap::new();
        let mut size = 0;
        for rule in &self.rules {
            let subject = if rule.names_host { &whole } else { url.path() };
            let Some(placeholders) = rule.pattern.placeholders(subject) else {
                continue;
            };
            for name in &rule.removed {
                headers.remove(name);
                custom.remove(name);
            }
            for (name, template) in &rule.set {
                let value = fill(template, &placeholders);
                size += name.as_str().len() + value.len();
                if size > MAX_HEAD_BYTES {
                    return Err(io::Error::other(format!(
                        "_headers gives it over {} KiB of headers",
                        MAX_HEAD_BYTES >> 10
                    )));
                }
                custom.append(name, HeaderValue::from_bytes(value.as_bytes()).map_err(io::Error::other)?);
            }
        }
        headers.extend(custom);
        Ok(())
    }
}

fn header_name(text: &str) -> Result<HeaderName, String> {
    let name = HeaderName::try_from(text.trim()).map_err(|_| "the name is not one that a header may have")?;
    if RESERVED.contains(&name.as_str()) || name.as_str().starts_with("isoproc-") {
        return Err(format!("the header {name} is the server's"));
    }
    Ok(name)
}
