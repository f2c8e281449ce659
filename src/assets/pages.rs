//! Which file a path stands for: `html_handling` and `not_found_handling`.

use std::io;

use hyper::StatusCode;

use super::folder::{Asset, Folder, MAX_DEPTH};
use super::settings::{HtmlHandling, NotFoundHandling};

pub enum ResolvedPage {
    File(Asset),
    /// The request must be redirected to this path, which is the file's canonical URL.
    MovedTo(String),
    /// What stands in for a file that is missing.
    Fallback(Asset, StatusCode),
}

/// `path` is decoded. It starts with a slash, or is empty for the folder's own name.
pub fn find(
    folder: &Folder,
    path: &str,
    html: HtmlHandling,
    not_found: NotFoundHandling,
) -> io::Result<Option<ResolvedPage>> {
    for file in files_of_other_spelling(path, html) {
        if let Some(location) = location_of(folder, &file, html)?.filter(|location| location != path) {
            return Ok(Some(ResolvedPage::MovedTo(location)));
        }
        // Another file has this file's short URL, so this file is served under its full name.
        if file == path && folder.find(path)?.is_some() {
            break;
        }
    }
    if let Some(asset) = served_at(folder, path, html)? {
        return Ok(Some(ResolvedPage::File(asset)));
    }
    if html != HtmlHandling::None {
        let stem = path.strip_suffix('/').unwrap_or(path);
        for file in [format!("{stem}.html"), format!("{stem}/index.html")] {
            if let Some(location) = location_of(folder, &file, html)?.filter(|location| location != path) {
                return Ok(Some(ResolvedPage::MovedTo(location)));
            }
        }
    }
    fallback(folder, path, not_found)
}

/// The HTML files that a path may mean if it spells out `index` or `.html`, the likeliest first.
fn files_of_other_spelling(path: &str, html: HtmlHandling) -> Vec<String> {
    if html == HtmlHandling::None {
        Vec::new()
    } else if let Some(stem) = path.strip_suffix("/index.html").or_else(|| path.strip_suffix("/index")) {
        vec![format!("{stem}/index.html"), format!("{stem}.html")]
    } else if let Some(stem) = path.strip_suffix(".html") {
        vec![path.to_owned(), format!("{stem}/index.html")]
    } else {
        Vec::new()
    }
}

/// The short URL of an HTML file. `None` if there is no such file, or another file has that URL.
fn location_of(folder: &Folder, file: &str, html: HtmlHandling) -> io::Result<Option<String>> {
    let Some(asset) = folder.find(file)? else { return Ok(None) };
    let (stem, is_index) = match file.strip_suffix("/index.html") {
        Some(stem) => (stem, true),
        None => (file.strip_suffix(".html").unwrap_or(file), false),
    };
    let has_slash = match html {
        HtmlHandling::ForceTrailingSlash => true,
        HtmlHandling::DropTrailingSlash => stem.is_empty(),
        HtmlHandling::AutoTrailingSlash | HtmlHandling::None => is_index,
    };
    let location = if has_slash { format!("{stem}/") } else { stem.to_owned() };
    Ok((served_at(folder, &location, html)? == Some(asset)).then_some(location))
}

/// The file that answers a path with no redirect.
fn served_at(folder: &Folder, path: &str, html: HtmlHandling) -> io::Result<Option<Asset>> {
    let suffixes: &[&str] = match (html, path.ends_with('/')) {
        (HtmlHandling::None, _) | (HtmlHandling::ForceTrailingSlash, false) => &[""],
        (HtmlHandling::AutoTrailingSlash, false) => &["", ".html"],
        (HtmlHandling::AutoTrailingSlash, true) => &["/index.html"],
        (HtmlHandling::ForceTrailingSlash, true) => &["/index.html", ".html"],
        (HtmlHandling::DropTrailingSlash, false) if !path.is_empty() => &["", ".html", "/index.html"],
        (HtmlHandling::DropTrailingSlash, true) if path == "/" => &["/index.html"],
        (HtmlHandling::DropTrailingSlash, _) => &[],
    };
    let stem = if html == HtmlHandling::None { path } else { path.strip_suffix('/').unwrap_or(path) };
    suffixes.iter().find_map(|suffix| folder.find(&format!("{stem}{suffix}")).transpose()).transpose()
}

fn fallback(folder: &Folder, path: &str, not_found: NotFoundHandling) -> io::Result<Option<ResolvedPage>> {
    match not_found {
        NotFoundHandling::None => Ok(None),
        NotFoundHandling::SinglePageApplication => {
            Ok(folder.find("/index.html")?.map(|asset| ResolvedPage::Fallback(asset, StatusCode::OK)))
        }
        NotFoundHandling::Page404 => {
            let folders: Vec<_> =
                path.match_indices('/').take(MAX_DEPTH).map(|(at, _)| &path[..at]).collect();
            let nearest =
                folders.iter().rev().find_map(|at| folder.find(&format!("{at}/404.html")).transpose());
            Ok(nearest.transpose()?.map(|asset| ResolvedPage::Fallback(asset, StatusCode::NOT_FOUND)))
        }
    }
}
