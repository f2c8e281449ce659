//! The catalog's tenants that come from the store, and how they stand to those that are folders.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Catalog;
use crate::serve::settings::{StoredTenant, UnpackedVersion, UploadLimits};
use crate::store::{KvCaller, PostgresUrl};

impl Catalog {
    /// The database that `[server] store` names.
    pub fn store_url(&mut self) -> Result<Option<PostgresUrl>, String> {
        let Some(source) = self.common.value.as_ref().and_then(|common| common.store.clone()) else {
            return Ok(None);
        };
        let credentials = source.file().map(|path| self.directory.join(path));
        let text = self.value_of(source).map_err(|reason| format!("`store` {reason}"))?;
        let url = PostgresUrl::parse(&text, &self.directory)
            .map_err(|reason| format!("`store` is not a URL that can be used: {reason}"))?;
        let files = credentials.into_iter().chain(url.key_file().map(PathBuf::from));
        self.credential_files = files.chain([self.common_path()]).collect();
        Ok(Some(url))
    }

    pub fn stored(&self) -> &BTreeMap<String, StoredTenant> {
        &self.stored
    }

    pub fn set_stored(&mut self, name: &str, stored: Option<StoredTenant>) {
        match stored {
            Some(stored) => self.stored.insert(name.into(), stored),
            None => self.stored.remove(name),
        };
        self.report_shadowed_folders();
    }

    pub fn upload(&self, name: &str) -> Option<&UnpackedVersion> {
        self.stored.get(name)?.upload.as_ref()
    }

    pub fn is_suspended(&self, name: &str) -> bool {
        self.stored.get(name).is_some_and(|stored| stored.is_suspended)
    }

    /// The folder of each tenant that may run, uploaded or not.
    pub fn homes(&self) -> BTreeMap<&String, PathBuf> {
        let folders = self.folders().iter().map(|name| (name, self.directory.join(name)));
        let uploads = self.stored.keys().filter_map(|name| Some((name, self.upload(name)?.home.clone())));
        folders.chain(uploads).filter(|(name, _)| !self.is_suspended(name)).collect()
    }

    /// Whether a folder is served under this name, or under the host name that goes with it.
    pub fn is_folders_name(&self, name: &str) -> bool {
        let is_uploaded = self.stored.get(name).is_some_and(|it| it.upload.is_some() || it.is_awaiting_files);
        !is_uploaded && (self.folders().contains(name) || self.hosts.labels.contains_key(name))
    }

    pub fn upload_limits(&self, name: &str) -> UploadLimits {
        self.draft(name, PathBuf::new()).uploads
    }

    /// Who a tenant is to the store. `stored_owner` counts unless the tenant runs from a folder.
    pub fn kv_caller(&self, name: &str, stored_owner: Option<&str>) -> KvCaller {
        let kv = self.draft(name, PathBuf::new()).kv;
        let is_folder = self.upload(name).is_none() && self.folders().contains(name);
        let owner = kv.owner.as_deref().or(stored_owner.filter(|_| !is_folder));
        KvCaller { tenant: name.into(), owner: owner.map(Into::into), quotas: kv.quotas, cpu: None }
    }

    /// Logs each folder that has newly come to have the name of an uploaded tenant.
    pub(super) fn report_shadowed_folders(&mut self) {
        let shadowed = self.folders().iter().map(|folder| (folder, folder));
        let shadowed = shadowed.chain(&self.hosts.labels).filter(|(name, _)| self.upload(name).is_some());
        let shadowed = shadowed.map(|(_, folder)| folder.clone()).collect();
        let earlier = std::mem::replace(&mut self.shadowed_folders, shadowed);
        for folder in self.shadowed_folders.difference(&earlier) {
            let problem = "an uploaded tenant has this folder's name, so the folder is not served: rename it";
            self.new_problems.push((Some(folder.clone()), problem.into()));
        }
    }
}
