//! What a tenant's folder holds: its entry, its static files, and what its wrangler file says.
//!
//! Every function may block. The files are the tenant's input, so apart from [`has_entry`] they are read in the worker
//! process, inside its sandbox.

mod asset_keys;
mod contents;
mod document;
mod kv_keys;
mod project;
mod schedule;
mod services;
mod wrangler;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;

pub use self::asset_keys::{ASSET_KEYS, read_assets};
pub use self::contents::Contents;
pub use self::document::Node;
pub use self::kv_keys::{KvNamespaces, read_kv_namespaces};
use self::project::{ExpectedKind, Project, index_file, is_page};
use self::schedule::DeclaredSchedule;
pub use self::schedule::read_crons;
pub use self::services::{SERVICE_KEYS, read_services};
use self::wrangler::Wrangler;
pub use self::wrangler::{NAMES as WRANGLER_NAMES, POINTER as WRANGLER_POINTER, is_in as has_wrangler_file};
use super::protocol::Spec;
use crate::assets::{AssetSettings, Assets};
use crate::dispatch::ServiceBinding;
use crate::loader::{LoadedFile, ModuleRules};

/// The end of an error message that starts with the name of a folder.
pub const NO_ENTRY: &str = "has no index.js, index.mjs, index.cjs or index.ts, no wrangler file, no file that `main` in \
    package.json names, and no index.html or dist/index.html. Build the project, or set `main` or `assets` for it";

const MAX_DEV_VARS_BYTES: usize = 1 << 20;

pub struct App {
    /// `None` for a static site.
    pub entry: Option<PathBuf>,
    pub assets: Option<Arc<Assets>>,
    /// Present if there is a wrangler file.
    pub module_rules: Option<Arc<ModuleRules>>,
    pub services: Vec<Arc<ServiceBinding>>,
    /// The JSON of an `AppDescription` (see `js/types/bindings/app.d.ts`), unless there is nothing to say.
    pub description: Option<Arc<str>>,
    pub has_kv: bool,
    /// The cron expressions of the wrangler file, unless the operator's replace them.
    pub crons: Vec<String>,
    pub warnings: Vec<String>,
    /// The files that this description of the app was read from.
    pub files: Vec<LoadedFile>,
}

/// Why there is no app, and the files that were read on the way.
pub type AppError = (String, Vec<LoadedFile>);

/// Whether a folder is a tenant without any setting.
pub fn has_entry(folder: &Path) -> bool {
    if index_file(folder).is_some() || wrangler::is_in(folder) {
        return true;
    }
    let project = Project::new(folder);
    project.package_main() != Ok(None) || project.front_page().is_some()
}

impl App {
    /// Reads the app in a tenant's folder. `is_dev` adds the variables that are meant for a developer's machine.
    pub fn find(spec: &Spec, is_dev: bool) -> Result<Self, AppError> {
        let project = Project::new(&spec.permissions.home);
        Self::read(&project, spec, is_dev).map_err(|reason| (reason, project.reader.loaded_files()))
    }

    /// Whether this app is the same as another that was found with the same settings.
    pub fn is_like(&self, other: &Self) -> bool {
        let content = |file: &LoadedFile| (file.path.clone(), file.digest);
        (&self.entry, &self.description) == (&other.entry, &other.description)
            && self.assets.as_ref().map(|it| it.directory()) == other.assets.as_ref().map(|it| it.directory())
            && self.files.iter().map(content).eq(other.files.iter().map(content))
    }

    fn read(project: &Project, spec: &Spec, is_dev: bool) -> Result<Self, String> {
        let mut wrangler = wrangler::find(project, spec.assets.is_some())?;
        let mut assets = match &spec.assets {
            Some(own) => {
                let directory = project.locate(&project.home().join(&own.directory), ExpectedKind::Folder);
                let directory = directory.map_err(|reason| format!("the setting `assets` {reason}"))?;
                Some(AssetSettings { directory, ..own.clone() })
            }
            None => wrangler.as_mut().and_then(|wrangler| wrangler.assets.take()),
        };
        let (entry, page) = match find_entry(project, spec, wrangler.as_ref(), assets.is_some())? {
            Some(AppEntry::Module(path)) => (Some(path), None),
            Some(AppEntry::Page(path)) => (None, Some(path)),
            None => (None, None),
        };
        if let Some(page) = page {
            let directory = page.parent().unwrap_or(&page).into();
            assets.get_or_insert(AssetSettings::of_folder(directory));
        }
        if entry.is_none() && assets.is_none() {
            return Err(format!("{} {NO_ENTRY}", project.home().display()));
        }

        let module_rules = wrangler.as_ref().map(|it| ModuleRules::new(it.directory.clone(), &it.rules));
        let module_rules = module_rules.map(Arc::new);
        let is_deno = wrangler.is_none() && is_deno_project(project);
        let binary_type = wrangler.as_ref().and_then(|wrangler| wrangler.binary_type);
        let schedule = DeclaredSchedule::in_force(wrangler.as_mut().and_then(|it| it.schedule.take()), spec)?;
        let has_schedule = !spec.crons.as_ref().unwrap_or(&schedule.crons).is_empty();
        let own_services = wrangler.as_ref().map(|wrangler| wrangler.services.clone());
        let services = services::merge(&spec.services, own_services.unwrap_or_default());
        let Wrangler { vars, missing_bindings, mut kv_namespaces, mut warnings, .. } =
            wrangler.unwrap_or_default();
        kv_namespaces.extend(spec.kv.namespaces.clone());
        let has_kv = !kv_namespaces.is_empty();
        warnings.extend(services::permission_warning(&services, &spec.permissions));
        warnings.extend(schedule.warnings);
        warnings.extend(schedule::why_not_run(entry.is_some(), is_dev).filter(|_| has_schedule));
        let dev_vars = if is_dev { read_dev_vars(project)? } else { None };
        let assets_binding = assets.as_ref().and_then(|assets| assets.binding.clone());
        let is_plain = module_rules.is_none() && !is_deno && dev_vars.is_none() && assets_binding.is_none();
        let is_plain = is_plain && services.is_empty() && !has_kv && !has_schedule;
        let description = (!is_plain).then(|| {
            json!({
                "isWrangler": module_rules.is_some(),
                "isDeno": is_deno,
                "binaryType": binary_type,
                "hasSchedule": has_schedule,
                "vars": vars,
                "devVars": dev_vars,
                "assetsBinding": assets_binding,
                "serviceBindings": services.iter().map(|binding| &binding.name).collect::<Vec<_>>(),
                "kvNamespaces": kv_namespaces,
                "missingBindings": missing_bindings,
            })
        });
        let assets =
            assets.map(|assets| Assets::open(assets, entry.as_deref(), &project.reader, &mut warnings));
        Ok(Self {
            assets: assets.transpose()?.map(Arc::new),
            entry,
            module_rules,
            services,
            description: description.map(|description| description.to_string().into()),
            has_kv,
            crons: schedule.crons,
            warnings,
            files: project.reader.loaded_files(),
        })
    }
}

enum AppEntry {
    Module(PathBuf),
    /// An HTML page, whose folder is a static site.
    Page(PathBuf),
}

fn find_entry(
    project: &Project,
    spec: &Spec,
    wrangler: Option<&Wrangler>,
    has_assets: bool,
) -> Result<Option<AppEntry>, String> {
    if let Some(main) = &spec.main {
        let path = project.locate(&project.home().join(main), ExpectedKind::File);
        let path = path.map_err(|reason| format!("the setting `main` {reason}"))?;
        return Ok(Some(if is_page(&path) { AppEntry::Page(path) } else { AppEntry::Module(path) }));
    }
    if let Some(index) = index_file(project.home()) {
        return Ok(Some(AppEntry::Module(index)));
    }
    match wrangler {
        Some(Wrangler { main: Some(main), .. }) => main.clone().map(AppEntry::Module).map(Some),
        Some(_) if has_assets => Ok(None),
        _ => {
            let page = || project.front_page().filter(|_| !has_assets).map(AppEntry::Page);
            Ok(project.package_main()?.map(AppEntry::Module).or_else(page))
        }
    }
}

fn is_deno_project(project: &Project) -> bool {
    (project.has("deno.json") || project.has("deno.jsonc")) && !project.has("package.json")
}

/// As in wrangler, `.env` counts only where there is no `.dev.vars`.
fn read_dev_vars(project: &Project) -> Result<Option<String>, String> {
    let read = |name| project.reader.text(&project.home().join(name), MAX_DEV_VARS_BYTES).transpose();
    [".dev.vars", ".env"].into_iter().find_map(read).transpose()
}
