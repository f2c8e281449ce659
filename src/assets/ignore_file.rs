//! `.assetsignore`, which has the form of `.gitignore`.

use std::path::Path;

use crate::loader::Glob;

const MAX_RULES: usize = 1000;

pub struct IgnoreRules(Vec<IgnoreRule>);

struct IgnoreRule {
    glob: Glob,
    is_exception: bool,
    is_for_folders: bool,
}

impl IgnoreRules {
    /// Too many rules are an error, because skipping a rule would publish the files that it was meant to hide.
    pub fn parse(text: &str) -> Result<Self, String> {
        let lines = text.lines().map(str::trim_end).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let rules = lines.map(|line| {
            let pattern = line.strip_prefix('!').unwrap_or(line);
            let glob = Glob::new(pattern.strip_suffix('/').unwrap_or(pattern));
            IgnoreRule { glob, is_exception: line.starts_with('!'), is_for_folders: line.ends_with('/') }
        });
        let rules: Vec<_> = rules.collect();
        if rules.len() > MAX_RULES { Err(format!("it may have {MAX_RULES} rules")) } else { Ok(Self(rules)) }
    }

    /// The last rule that matches a path decides, and everything in an ignored folder is ignored.
    pub fn ignores(&self, file: &Path) -> bool {
        file.ancestors().filter(|path| !path.as_os_str().is_empty()).any(|path| {
            let mut rules = self.0.iter().filter(|rule| !rule.is_for_folders || path != file);
            rules.rfind(|rule| rule.glob.matches(path)).is_some_and(|rule| !rule.is_exception)
        })
    }
}
