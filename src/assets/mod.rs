//! A folder of static files, served by the rules of Cloudflare Workers' static assets.
//!
//! Nothing is indexed: each request looks at the disk, through permissions that cover only the folder.
//! Every function that takes a request may block.

mod content;
mod folder;
mod headers_file;
mod ignore_file;
mod pages;
mod pattern;
mod redirects_file;
mod settings;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use hyper::body::Bytes;
use hyper::header::{self, HeaderMap, HeaderValue};
use hyper::{Method, Response, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use url::Url;

pub use self::content::{AssetBody, FileRange};
use self::folder::Folder;
use self::headers_file::HeaderRules;
use self::ignore_file::IgnoreRules;
use self::pages::ResolvedPage;
use self::pattern::Pattern;
use self::redirects_file::{Redirect, RedirectRules};
pub use self::settings::{AssetSettings, HtmlHandling, NotFoundHandling};
use crate::loader::FileReader;

/// The most that `_headers` or `_redirects` may hold.
const MAX_RULES_BYTES: usize = 2 << 20;
const MAX_IGNORE_BYTES: usize = 64 << 10;

/// What `encodeURIComponent` escapes, apart from the slash.
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');

pub struct Assets {
    folder: Folder,
    settings: AssetSettings,
    headers: HeaderRules,
    redirects: RedirectRules,
    /// The patterns of `run_worker_first`: those that send a request to the code, and their exceptions.
    code_first: Vec<Pattern>,
    never_code_first: Vec<Pattern>,
}

pub struct AssetRequest {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
}

impl Assets {
    /// The directory in `settings` is a real path. `entry` is the app's own code, which is never served.
    /// Rules that cannot be understood are left out, each with a warning.
    pub fn open(
        settings: AssetSettings,
        entry: Option<&Path>,
        reader: &FileReader,
        warnings: &mut Vec<String>,
    ) -> Result<Self, String> {
        let directory = settings.directory.clone();
        let mut warn_in = |name: &str, mistakes: Vec<(usize, String)>| {
            let path = directory.join(name);
            for (line, mistake) in mistakes.into_iter().take(20) {
                warnings.push(format!("{}:{line}: this line is ignored: {mistake}", path.display()));
            }
        };
        let read = |name, limit| reader.text(&directory.join(name), limit).map(Option::unwrap_or_default);
        let (headers, mistakes) = HeaderRules::parse(&read("_headers", MAX_RULES_BYTES)?);
        warn_in("_headers", mistakes);
        let (redirects, mistakes) = RedirectRules::parse(&read("_redirects", MAX_RULES_BYTES)?);
        warn_in("_redirects", mistakes);
        let ignored = IgnoreRules::parse(&read(".assetsignore", MAX_IGNORE_BYTES)?);
        let ignored = ignored.map_err(|reason| format!("{}/.assetsignore: {reason}", directory.display()))?;

        let mut code_first = Vec::new();
        let mut never_code_first = Vec::new();
        for route in &settings.run_worker_first {
            match route.strip_prefix('!') {
                Some(exception) => never_code_first.push(Pattern::with_wildcards(exception)?),
                None => code_first.push(Pattern::with_wildcards(route)?),
            }
        }
        let folder = Folder::new(directory, ignored, entry);
        Ok(Self { folder, settings, headers, redirects, code_first, never_code_first })
    }

    pub fn directory(&self) -> &Path {
        &self.settings.directory
    }

    /// The answer to a client of an app that has code too. `None` if the code is to answer.
    pub fn answer_before_code(&self, request: &AssetRequest) -> io::Result<Option<Response<AssetBody>>> {
        let path = request.url.path();
        let decoded = decode_path(request.url.path());
        let is_among = |routes: &[Pattern]| routes.iter().any(|it| it.matches(path) || it.matches(&decoded));
        if is_among(&self.never_code_first) {
            return self.answer(request).map(Some);
        }
        if is_among(&self.code_first) {
            return Ok(None);
        }
        // With `run_worker_first` routes, the assets answer every path outside the routes, even one with no file.
        let is_navigation = request.headers.get("sec-fetch-mode").is_some_and(|mode| mode == "navigate");
        let has_routes = !self.settings.run_worker_first.is_empty();
        let has_fallback = has_routes || (is_navigation && self.settings.navigation_prefers_assets);
        let not_found = if has_fallback { self.settings.not_found_handling } else { NotFoundHandling::None };
        let Some(response) = self.find(request, not_found)? else { return Ok(None) };
        self.with_headers(request, response).map(Some)
    }

    /// The answer when no code comes after: for a static site, and for `env.ASSETS.fetch`.
    pub fn answer(&self, request: &AssetRequest) -> io::Result<Response<AssetBody>> {
        let response = self.find(request, self.settings.not_found_handling)?;
        self.with_headers(request, response.unwrap_or_else(|| empty(StatusCode::NOT_FOUND)))
    }

    fn find(
        &self,
        request: &AssetRequest,
        not_found: NotFoundHandling,
    ) -> io::Result<Option<Response<AssetBody>>> {
        let url = &request.url;
        if url.path().len() >= libc::PATH_MAX as usize {
            return Ok(None);
        }
        match self.redirects.find(url) {
            Some(Redirect::To(status, location)) => Ok(Some(redirect(status, location))),
            Some(Redirect::Rewrite(path)) => {
                let response = self.find_at(request, &path, not_found)?;
                Ok(Some(response.unwrap_or_else(|| empty(StatusCode::NOT_FOUND))))
            }
            None => self.find_at(request, url.path(), not_found),
        }
    }

    /// The response for the file at `url_path`, which is percent-encoded.
    fn find_at(
        &self,
        request: &AssetRequest,
        url_path: &str,
        not_found: NotFoundHandling,
    ) -> io::Result<Option<Response<AssetBody>>> {
        let decoded = decode_path(url_path);
        let base = &self.settings.base_path;
        let Some(path) = decoded.strip_prefix(base).filter(|rest| rest.is_empty() || rest.starts_with('/'))
        else {
            return Ok(None);
        };
        let Some(page) = pages::find(&self.folder, path, self.settings.html_handling, not_found)? else {
            return Ok(None);
        };
        if !matches!(request.method, Method::GET | Method::HEAD) {
            let mut response = empty(StatusCode::METHOD_NOT_ALLOWED);
            response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
            return Ok(Some(response));
        }
        let redirect_to = |path: &str| {
            let query = request.url.query().map(|query| format!("?{query}")).unwrap_or_default();
            redirect(StatusCode::TEMPORARY_REDIRECT, encode_path(path) + &query)
        };
        Ok(Some(match page {
            ResolvedPage::MovedTo(path) => redirect_to(&format!("{base}{path}")),
            // A file has one URL, so that no other spelling gets round the rules that name it.
            ResolvedPage::File(_) if encode_path(&decoded) != url_path => redirect_to(&decoded),
            ResolvedPage::File(file) => content::respond(&self.folder, &file, StatusCode::OK, request)?,
            ResolvedPage::Fallback(file, status) => content::respond(&self.folder, &file, status, request)?,
        }))
    }

    fn with_headers(
        &self,
        request: &AssetRequest,
        mut response: Response<AssetBody>,
    ) -> io::Result<Response<AssetBody>> {
        self.headers.apply(&request.url, response.headers_mut()).map(|()| response)
    }
}

/// Percent-decodes a path, and collapses repeated slashes.
fn decode_path(url_path: &str) -> String {
    let mut path = String::with_capacity(url_path.len());
    for character in percent_decode_str(url_path).decode_utf8_lossy().chars() {
        if character != '/' || !path.ends_with('/') {
            path.push(character);
        }
    }
    path
}

fn encode_path(path: &str) -> String {
    utf8_percent_encode(path, ESCAPED_IN_PATH).to_string()
}

fn empty(status: StatusCode) -> Response<AssetBody> {
    let mut response = Response::new(AssetBody::Whole(Bytes::new()));
    *response.status_mut() = status;
    response
}

fn redirect(status: StatusCode, location: String) -> Response<AssetBody> {
    let mut response = empty(status);
    let location = HeaderValue::try_from(location).expect("a URL has no control characters");
    response.headers_mut().insert(header::LOCATION, location);
    response
}
