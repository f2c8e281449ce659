//! Finds the names that `import { name }` can take from a CommonJS file, without running it.

mod scan;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

pub use scan::Scan;

use super::{Format, Loader, ModuleSource, Resolved};

/// The names that a file exports or re-exports, sorted. A re-exported file that cannot be found or read adds no
/// names: running the module will report the error.
pub fn exports(loader: &Loader, path: &Path, source: &ModuleSource) -> Vec<String> {
    let mut names = Vec::new();
    let mut visit = |path: &Path, source: &ModuleSource| -> Vec<PathBuf> {
        let scan = scan_of(source);
        names.extend_from_slice(&scan.names);
        let files =
            scan.reexports.iter().filter_map(|request| match loader.resolve_require(request, Some(path)) {
                Ok(Resolved::File(file)) => Some(file),
                _ => None,
            });
        files.collect()
    };

    let mut visited = HashSet::from([path.to_owned()]);
    let mut pending = visit(path, source);
    while let Some(file) = pending.pop() {
        if visited.insert(file.clone())
            && let Ok(source) = loader.load_require(&file)
            && matches!(source.format, Format::CommonJs | Format::Ambiguous)
        {
            pending.extend(visit(&file, &source));
        }
    }
    names.sort_unstable();
    names.dedup();
    names
}

fn scan_of(source: &ModuleSource) -> &Scan {
    if let Some(scan) = source.compiled.scan.get() {
        return scan;
    }
    // Scanning inside `get_or_init` would make other threads wait for this one.
    let scan = scan::scan(&source.text);
    source.compiled.scan.get_or_init(|| scan)
}
