//! `_redirects`: lines of `FROM TO [STATUS]`, of which the first that matches counts.

use std::collections::HashMap;

use hyper::StatusCode;
use url::{Position, Url};

use super::pattern::{MAX_LINE, MAX_PATTERNS, Pattern, as_url_path, fill, rule_lines};

/// The most rules that have no `*` or placeholder.
const MAX_EXACT: usize = 2000;

#[derive(Default)]
pub struct RedirectRules {
    exact: HashMap<String, RedirectTarget>,
    patterns: Vec<(Pattern, RedirectTarget)>,
}

struct RedirectTarget {
    line: usize,
    template: String,
    status: StatusCode,
}

pub enum Redirect {
    To(StatusCode, String),
    /// The status 200: the file at this path answers.
    Rewrite(String),
}

impl RedirectRules {
    /// Parses a `_redirects` file. Also returns the number of each line that was left out, with the reason.
    pub fn parse(text: &str) -> (Self, Vec<(usize, String)>) {
        let mut rules = Self::default();
        let mut mistakes = Vec::new();
        for (number, line) in rule_lines(text) {
            if let Err(mistake) = rules.add(number, line) {
                mistakes.push((number, mistake));
            }
        }
        (rules, mistakes)
    }

    fn add(&mut self, number: usize, line: &str) -> Result<(), String> {
        let words: Vec<_> = line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
        let (from, to, status) = match words[..] {
            _ if line.len() > MAX_LINE => return Err(format!("it is over the limit of {MAX_LINE} bytes")),
            [from, to] => (from, to, "302"),
            [from, to, status] => (from, to, status),
            _ => return Err("it must be FROM TO, or FROM TO STATUS".into()),
        };
        let status = StatusCode::try_from(status).ok();
        let status = status.filter(|status| matches!(status.as_u16(), 200 | 301 | 302 | 303 | 307 | 308));
        let status = status.ok_or("the status must be 200, 301, 302, 303, 307 or 308")?;
        let is_external = to.starts_with("https://") || to.starts_with("http://");
        if from.contains("://") || !(to.starts_with('/') || (is_external && status != StatusCode::OK)) {
            return Err("FROM must be a path, and TO a path or, unless the status is 200, a URL".into());
        }
        if !is_external && from.ends_with("/*") && (to.ends_with("/index.html") || to.ends_with("/index")) {
            return Err("it would redirect for ever. A single-page app needs `not_found_handling`".into());
        }
        let target = RedirectTarget { line: number, template: to.into(), status };
        match Pattern::with_placeholders(&as_url_path(from))? {
            Pattern::Exact(path) if self.exact.len() < MAX_EXACT => {
                _ = self.exact.entry(path).or_insert(target)
            }
            pattern @ Pattern::Regex(_) if self.patterns.len() < MAX_PATTERNS => {
                self.patterns.push((pattern, target))
            }
            _ => {
                return Err(format!(
                    "there may be {MAX_EXACT} plain rules, and {MAX_PATTERNS} with patterns"
                ));
            }
        }
        Ok(())
    }

    pub fn find(&self, url: &Url) -> Option<Redirect> {
        let exact = self.exact.get(url.path());
        let mut earlier =
            self.patterns.iter().take_while(|(_, target)| exact.is_none_or(|exact| target.line < exact.line));
        let matched = earlier.find_map(|(pattern, target)| Some((target, pattern.placeholders(url.path())?)));
        let (target, placeholders) = matched.or(exact.map(|target| (target, Vec::new())))?;

        let mut to = fill(&target.template, &placeholders);
        let is_local = target.template.starts_with('/');
        if is_local {
            // A client would take a second slash, which a placeholder may bring, for the start of a host name.
            to = format!("/{}", to.trim_start_matches(['/', '\\']));
        }
        let mut destination = url.join(&to).ok()?;
        if target.status == StatusCode::OK {
            return Some(Redirect::Rewrite(destination.path().into()));
        }
        if destination.query().is_none() {
            destination.set_query(url.query());
        }
        let location = match is_local {
            true => format!("/{}", destination[Position::BeforePath..].trim_start_matches('/')),
            false => destination.into(),
        };
        Some(Redirect::To(target.status, location))
    }
}
