//! How a folder of static files is served. The names are wrangler's.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AssetSettings {
    /// The folder, as the configuration spells it.
    pub directory: PathBuf,
    /// The name under which `env` has the files.
    pub binding: Option<String>,
    pub html_handling: HtmlHandling,
    pub not_found_handling: NotFoundHandling,
    /// Patterns of the paths that go to the code even if there is a file. One that starts with `!` is an exception.
    pub run_worker_first: Vec<String>,
    /// The path under which the folder appears. Empty for the root, and without a slash at its end.
    pub base_path: String,
    /// Whether a browser that navigates to a path with no file gets `not_found_handling`, and not the code.
    pub navigation_prefers_assets: bool,
}

impl AssetSettings {
    /// The settings for a folder that is configured by its path alone.
    pub fn of_folder(directory: PathBuf) -> Self {
        Self { directory, binding: Some("ASSETS".into()), navigation_prefers_assets: true, ..Self::default() }
    }
}

/// Which URL an HTML file has. Its other spellings redirect there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum HtmlHandling {
    /// `a.html` is `/a`, and `a/index.html` is `/a/`.
    #[default]
    AutoTrailingSlash,
    /// `a.html` and `a/index.html` are both `/a/`.
    ForceTrailingSlash,
    /// `a.html` and `a/index.html` are both `/a`.
    DropTrailingSlash,
    /// A file is served only under its full name.
    None,
}

/// What a path with no file gets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum NotFoundHandling {
    /// An empty 404.
    #[default]
    None,
    /// `/index.html`, with a 200.
    SinglePageApplication,
    /// The nearest `404.html`, with a 404.
    Page404,
}
