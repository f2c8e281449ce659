//! The table `assets`, which has the same keys in a wrangler file and in the operator's settings.

use super::document::Node;
use crate::assets::{AssetSettings, HtmlHandling, NotFoundHandling};
use crate::spanned::ParseResult;

pub const ASSET_KEYS: [&str; 6] =
    ["directory", "binding", "html_handling", "not_found_handling", "run_worker_first", "base_path"];

/// Workers' limits on `run_worker_first`.
const MAX_ROUTES: usize = 100;
const MAX_ROUTE_BYTES: usize = 100;

/// Changes `settings` as the table says. The `directory` and unknown keys are the caller's to judge.
pub fn read_assets(table: &Node, mut settings: AssetSettings) -> ParseResult<AssetSettings> {
    for entry in table.entries()? {
        match &*entry.key {
            "binding" => settings.binding = Some(entry.text()?.into()),
            "html_handling" => {
                settings.html_handling = entry.choice(&[
                    ("auto-trailing-slash", HtmlHandling::AutoTrailingSlash),
                    ("force-trailing-slash", HtmlHandling::ForceTrailingSlash),
                    ("drop-trailing-slash", HtmlHandling::DropTrailingSlash),
                    ("none", HtmlHandling::None),
                ])?;
            }
            "not_found_handling" => {
                settings.not_found_handling = entry.choice(&[
                    ("single-page-application", NotFoundHandling::SinglePageApplication),
                    ("404-page", NotFoundHandling::Page404),
                    ("none", NotFoundHandling::None),
                ])?;
            }
            "run_worker_first" => settings.run_worker_first = routes(entry)?,
            "base_path" => {
                let steps = entry.text()?.split('/').filter(|step| !step.is_empty());
                settings.base_path = steps.flat_map(|step| ["/", step]).collect();
            }
            _ => {}
        }
    }
    Ok(settings)
}

fn routes(entry: &Node) -> ParseResult<Vec<String>> {
    if let Some(is_always) = entry.flag() {
        return Ok(is_always.then(|| "/*".into()).into_iter().collect());
    }
    let expected = format!(
        "true, false, or a list of at most {MAX_ROUTES} paths of {MAX_ROUTE_BYTES} bytes that start with / or !/"
    );
    let items = entry.items().ok().filter(|items| items.len() <= MAX_ROUTES);
    let route = |item: &Node| {
        let is_valid = |route: &&str| {
            route.len() <= MAX_ROUTE_BYTES && (route.starts_with('/') || route.starts_with("!/"))
        };
        item.text().ok().filter(is_valid).map(String::from).ok_or_else(|| item.must_be(&expected))
    };
    items.ok_or_else(|| entry.must_be(&expected))?.iter().map(route).collect()
}
