//! A wrangler file. It is the tenant's own, so it describes the app and can grant nothing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value as Json};

use super::asset_keys::read_assets;
use super::document::{self, Node};
use super::kv_keys::{KvNamespaces, read_kv_namespaces};
use super::project::{ExpectedKind, Project};
use super::schedule::DeclaredSchedule;
use super::services::read_services;
use crate::assets::AssetSettings;
use crate::dispatch::ServiceBinding;
use crate::loader::Format;
use crate::spanned::{Mistake, ParseResult};

/// The names of a wrangler file, in the order in which wrangler tries them.
pub const NAMES: [&str; 3] = ["wrangler.json", "wrangler.jsonc", "wrangler.toml"];

/// Where a build tool says that it has generated a wrangler file, which then counts in place of the project's.
pub const POINTER: &str = ".wrangler/deploy/config.json";

const MAX_BYTES: usize = 1 << 20;
const MAX_GLOBS: usize = 100;

/// From this compatibility date on, a browser's navigation gets `not_found_handling` before the code.
const NAVIGATION_DATE: &str = "2025-04-01";

/// From this compatibility date on, a WebSocket's binary messages are Blobs.
const BLOB_DATE: &str = "2026-03-17";

/// The keys that declare bindings which we lack. Each is a table or a list of tables, with a `binding` or a `name`.
const MISSING_BINDINGS: &str = "agent_memory ai ai_search ai_search_namespaces analytics_engine_datasets artifacts \
    browser d1_databases dispatch_namespaces durable_objects flagship hyperdrive images logfwdr media \
    mtls_certificates pipelines queues r2_buckets ratelimits secrets_store_secrets send_email stream unsafe \
    vectorize version_metadata vpc_networks vpc_services worker_loaders workflows";

/// The keys that would change how the app behaves on Workers, and what happens here.
const NOT_APPLIED: [(&str, &str); 10] = [
    ("alias", "it counts only if `main` was bundled with it"),
    ("define", "it counts only if `main` was bundled with it"),
    ("route", "host names come from the operator's `hosts`"),
    ("routes", "host names come from the operator's `hosts`"),
    ("limits", "limits come from the operator's `limits`"),
    ("tail_consumers", "logs go to the server's log"),
    ("streaming_tail_consumers", "logs go to the server's log"),
    ("containers", "no container is started"),
    ("site", "static files come from `assets`"),
    ("pages_build_output_dir", "the entry comes from `main`, and static files from `assets`"),
];

#[derive(Default)]
pub struct Wrangler {
    /// The folder that holds the file.
    pub directory: PathBuf,
    /// A real path, or why the file that `main` names is of no use. That matters only if nothing else is the entry.
    pub main: Option<std::result::Result<PathBuf, String>>,
    /// The `assets` table, with a real path as its directory.
    pub assets: Option<AssetSettings>,
    /// What `triggers` declares, or its mistake. That matters only if the operator has set no schedule.
    pub schedule: Option<std::result::Result<DeclaredSchedule, String>>,
    pub vars: Map<String, Json>,
    /// The first `binaryType` of a WebSocket.
    pub binary_type: Option<&'static str>,
    pub kv_namespaces: KvNamespaces,
    /// The globs of `rules` in order, each with its module format.
    pub rules: Vec<(String, Format)>,
    pub services: Vec<Arc<ServiceBinding>>,
    /// Each binding's name, and the key that declares it.
    pub missing_bindings: Vec<(String, String)>,
    pub warnings: Vec<String>,
}

/// Whether a folder has a wrangler file, right or wrong.
pub fn is_in(folder: &Path) -> bool {
    NAMES.iter().chain([&POINTER]).any(|name| folder.join(name).is_file())
}

/// Finds and reads the project's wrangler file. `has_own_assets` says that the operator has named a folder of static
/// files, so the folder that the file names need not exist.
pub fn find(project: &Project, has_own_assets: bool) -> std::result::Result<Option<Wrangler>, String> {
    let pointer = project.home().join(POINTER);
    let candidates = match project.reader.text(&pointer, MAX_BYTES)? {
        Some(text) => vec![document::read(&pointer, &text, |file| {
            path_in(project, &pointer, file.required("configPath")?, ExpectedKind::File)
        })?],
        None => NAMES.map(|name| project.home().join(name)).into(),
    };
    for path in candidates {
        if let Some(text) = project.reader.text(&path, MAX_BYTES)? {
            let source = WranglerFile { project, path: &path, text: &text };
            return document::read(&path, &text, |file| source.read(file, has_own_assets)).map(Some);
        }
    }
    Ok(None)
}

struct WranglerFile<'a> {
    project: &'a Project,
    path: &'a Path,
    text: &'a str,
}

impl WranglerFile<'_> {
    fn read(&self, file: &Node, has_own_assets: bool) -> ParseResult<Wrangler> {
        let directory = self.path.parent().unwrap_or(self.path).into();
        let mut wrangler = Wrangler { directory, ..Wrangler::default() };
        let has_blobs = is_switched_on(
            file,
            BLOB_DATE,
            "websocket_standard_binary_type",
            "no_websocket_standard_binary_type",
        );
        wrangler.binary_type = Some(if matches!(has_blobs, Ok(true)) { "blob" } else { "arraybuffer" });
        // As in JSON, the last of several entries with one key counts.
        let mut keys = HashSet::new();
        let entries: Vec<_> = file.entries()?.iter().rev().filter(|entry| keys.insert(&entry.key)).collect();
        for entry in entries.into_iter().rev() {
            match &*entry.key {
                "main" => {
                    let main = path_in(self.project, self.path, entry, ExpectedKind::File);
                    wrangler.main = Some(main.map_err(|mistake| mistake.placed(self.path, self.text)));
                }
                "vars" => {
                    wrangler.vars = entry.entries()?.iter().map(variable).collect::<ParseResult<_>>()?
                }
                _ if entry.is_empty() => {}
                "assets" if !has_own_assets => wrangler.assets = self.assets(file, entry)?,
                "define" | "alias" if file.get("no_bundle").and_then(Node::flag) == Some(true) => {}
                "services" => wrangler.services = read_services(entry)?,
                "kv_namespaces" => wrangler.kv_namespaces = read_kv_namespaces(entry)?,
                "triggers" => {
                    let place = |mistake: Mistake| mistake.placed(self.path, self.text);
                    wrangler.schedule = Some(DeclaredSchedule::read(entry, place).map_err(place));
                }
                "rules" => wrangler.rules = rules(entry)?,
                _ => self.note_unsupported(entry, &mut wrangler),
            }
        }
        Ok(wrangler)
    }

    /// Without a `directory` the table is one that a build tool completes, in the file that it generates.
    fn assets(&self, file: &Node, table: &Node) -> ParseResult<Option<AssetSettings>> {
        table.entries()?;
        let Some(directory) = table.get("directory") else { return Ok(None) };
        let directory = path_in(self.project, self.path, directory, ExpectedKind::Folder)?;
        let navigation_prefers_assets = is_switched_on(
            file,
            NAVIGATION_DATE,
            "assets_navigation_prefers_asset_serving",
            "assets_navigation_has_no_effect",
        )?;
        read_assets(table, AssetSettings { directory, navigation_prefers_assets, ..AssetSettings::default() })
            .map(Some)
    }

    fn note_unsupported(&self, entry: &Node, wrangler: &mut Wrangler) {
        let key = &*entry.key;
        let mut warn =
            |message: String| wrangler.warnings.push(entry.mistake(message).placed(self.path, self.text));
        if let Some((_, instead)) = NOT_APPLIED.iter().find(|(known, _)| *known == key) {
            return warn(format!("`{key}` is not applied: {instead}"));
        }
        if entry.get("consumers").is_some_and(|consumers| !consumers.is_empty()) {
            warn("`consumers` is not applied: there are no queues".into());
        }
        let names = match key {
            "wasm_modules" | "text_blobs" | "data_blobs" => {
                entry.entries().unwrap_or_default().iter().map(|blob| &*blob.key).collect()
            }
            _ if MISSING_BINDINGS.split(' ').any(|known| known == key) => binding_names(entry),
            _ => Vec::new(),
        };
        if !names.is_empty() {
            let list = names.iter().take(20).map(|name| format!("env.{name}")).collect::<Vec<_>>().join(", ");
            warn(format!("isoproc has no `{key}` bindings, so using {list} throws"));
            wrangler.missing_bindings.extend(names.into_iter().map(|name| (name.into(), key.into())));
        }
    }
}

/// Whether the file asks for a change in Workers' behaviour, by its compatibility date or its flags.
fn is_switched_on(file: &Node, from_date: &str, on_flag: &str, off_flag: &str) -> ParseResult<bool> {
    let flags = file.get("compatibility_flags").map_or(Ok(&[][..]), Node::items)?;
    let has_flag = |name| flags.iter().any(|flag| flag.text().is_ok_and(|flag| flag == name));
    let date = file.get("compatibility_date").map_or(Ok(""), Node::text)?;
    Ok(has_flag(on_flag) || (date >= from_date && !has_flag(off_flag)))
}

/// The real path of what a key names, from the folder of `file`.
fn path_in(project: &Project, file: &Path, entry: &Node, kind: ExpectedKind) -> ParseResult<PathBuf> {
    // A file that was generated on Windows has backslashes.
    let path = file.with_file_name(entry.text()?.replace('\\', "/"));
    project.locate(&path, kind).map_err(|reason| entry.mistake(format_args!("`{}` {reason}", entry.key)))
}

fn variable(entry: &Node) -> ParseResult<(String, Json)> {
    if entry.key.is_empty() || entry.key.contains(['=', '\0']) {
        return Err(entry.mistake("the name of a variable must not be empty or hold `=`"));
    }
    Ok((entry.key.clone(), entry.to_json()))
}

fn rules(list: &Node) -> ParseResult<Vec<(String, Format)>> {
    let mut rules = Vec::new();
    for rule in list.items()? {
        let format = rule.required("type")?.choice(&[
            ("ESModule", Format::Module),
            ("CommonJS", Format::CommonJs),
            ("CompiledWasm", Format::CompiledWasm),
            ("Text", Format::Text),
            ("Data", Format::Data),
        ])?;
        for glob in rule.required("globs")?.items()? {
            if rules.len() == MAX_GLOBS || glob.text()?.len() > 256 {
                return Err(
                    glob.mistake(format_args!("`rules` may have {MAX_GLOBS} globs, of 256 bytes each"))
                );
            }
            rules.push((glob.text()?.into(), format));
        }
    }
    Ok(rules)
}

fn binding_names(entry: &Node) -> Vec<&str> {
    let list = entry.get("bindings").or_else(|| entry.get("producers")).unwrap_or(entry);
    let tables = list.items().unwrap_or(std::slice::from_ref(list));
    tables
        .iter()
        .filter_map(|table| table.get("binding").or_else(|| table.get("name"))?.text().ok())
        .collect()
}
