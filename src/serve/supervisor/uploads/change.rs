//! One change of a tenant's record. Nothing that a request could see has changed until it is committed.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use async_lock::MutexGuardArc;
use hyper::StatusCode;

use super::folders;
use super::record::new_uuid;
use super::{
    ApiError, ApiResult, Deployment, FileWriter, Manifest, OPERATORS_RECORD, TenantRecord, UploadedVersion,
    VersionDescription,
};
use crate::sched::{Wait, blocking};
use crate::serve::app::NO_ENTRY;
use crate::serve::log::{Level, LogSubject};
use crate::serve::protocol::SupervisorMessage;
use crate::serve::settings::{CandidateCode, Catalog, UnpackedVersion, UploadLimits};
use crate::serve::supervisor::Supervisor;
use crate::store::{RecordChange, Revision, unix_millis};

const MAX_NAMESPACES: usize = 1000;

/// Who makes a call.
#[derive(Clone, PartialEq)]
pub enum Author {
    Operator,
    Token { tenant: String, id: String },
}

pub struct TenantChange {
    supervisor: Arc<Supervisor>,
    pub name: String,
    author: Author,
    pub limits: UploadLimits,
    pub record: TenantRecord,
    /// The record as it was read, if there was one.
    earlier: Option<(Revision, TenantRecord)>,
    _guard: Option<MutexGuardArc<()>>,
}

pub struct NewVersion {
    /// The id of its manifest. That, and all its files, must have been in the store since the change began.
    pub manifest: String,
    pub description: VersionDescription,
    pub annotations: BTreeMap<String, String>,
}

impl Author {
    /// The tenant of a token.
    pub fn tenant(&self) -> Option<&str> {
        if let Self::Token { tenant, .. } = self { Some(tenant) } else { None }
    }
}

impl fmt::Display for Author {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Operator => write!(f, "the operator"),
            Self::Token { id, .. } => write!(f, "token {id}"),
        }
    }
}

impl Supervisor {
    /// Fails unless the author may use the tenant that has this record.
    pub async fn check_author(&self, author: &Author, record: Option<&TenantRecord>) -> ApiResult<()> {
        let Author::Token { tenant, id } = author else { return Ok(()) };
        match record.filter(|record| record.tokens.iter().any(|token| token.id == *id)) {
            None => Err(ApiError::bad_token()),
            Some(record) if record.is_suspended => {
                Err(ApiError::forbidden("the operator has suspended this tenant"))
            }
            // A folder that has got the name since the token was issued is somebody else's.
            Some(_) => self.refuse_folders_name(tenant).await,
        }
    }

    pub async fn refuse_folders_name(&self, name: &str) -> ApiResult<()> {
        if self.catalog.lock().await.is_folders_name(name) {
            let message = format!(
                "the name {name:?} belongs to a folder on the server, so nothing can be uploaded to it"
            );
            return Err(ApiError::new(StatusCode::CONFLICT, 10026, message));
        }
        Ok(())
    }

    /// Begins a change that loads nothing, and so waits for no other.
    pub async fn begin_change(self: &Arc<Self>, name: &str, author: &Author) -> ApiResult<TenantChange> {
        let earlier = self.read_record(name).await?;
        self.check_author(author, earlier.as_ref().map(|(_, record)| record)).await?;
        Ok(TenantChange {
            supervisor: self.clone(),
            name: name.into(),
            author: author.clone(),
            limits: self.catalog.lock().await.upload_limits(name),
            record: earlier.as_ref().map_or_else(TenantRecord::new, |(_, record)| record.clone()),
            earlier,
            _guard: None,
        })
    }

    /// Begins a change of a tenant's code. Fails if a folder has the name.
    pub async fn begin_code_change(self: &Arc<Self>, name: &str, author: &Author) -> ApiResult<TenantChange> {
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        if !name.bytes().next().is_some_and(is_plain)
            || name.len() > 63
            || !name.bytes().all(|byte| is_plain(byte) || b"-_".contains(&byte))
        {
            let rule =
                "up to 63 small letters, digits, dashes and underscores, with a letter or a digit first";
            return Err(ApiError::invalid(format_args!("the name of an uploaded tenant must be {rule}")));
        }
        let guard = self.uploads.changing.lock(name).await;
        let change = TenantChange { _guard: Some(guard), ..self.begin_change(name, author).await? };
        if change.record.deployed().is_none() {
            self.with_catalog(Catalog::refresh).await;
            self.refuse_folders_name(name).await?;
        }
        Ok(change)
    }
}

impl TenantChange {
    pub fn is_of_new_record(&self) -> bool {
        self.earlier.is_none()
    }

    /// The deployed version, which must exist.
    pub fn deployed(&self) -> ApiResult<&UploadedVersion> {
        self.record.deployed().ok_or_else(|| ApiError::no_worker(&self.name))
    }

    /// The description of the deployed version, or an empty one.
    pub async fn deployed_description(&self) -> ApiResult<VersionDescription> {
        match self.record.deployed() {
            Some(version) => self.supervisor.read_json(&self.name, &version.description).await,
            None => Ok(VersionDescription::default()),
        }
    }

    pub async fn file_writer(&self) -> ApiResult<FileWriter> {
        self.supervisor.file_writer(&self.name, self.limits).await
    }

    /// Removes what old uploads have left, in a change of its own. Otherwise a tenant whose space is full of that
    /// could never make the change that would free it.
    pub async fn remove_leftovers(&mut self) -> ApiResult<()> {
        let unwanted_files = self.supervisor.unwanted_files(&self.name, &self.record.versions, &[]).await?;
        if unwanted_files.is_empty() {
            return Ok(());
        }
        self.write(self.earlier.as_ref().map(|(_, record)| record), unwanted_files).await?;
        let written = self.supervisor.read_record(&self.name).await?;
        if written.as_ref().map(|(_, record)| record) != self.earlier.as_ref().map(|(_, record)| record) {
            return Err(ApiError::changed_meanwhile());
        }
        self.earlier = written;
        Ok(())
    }

    /// Makes sure that the store has the record's `owner`, so that KV data which is written now stays the tenant's even
    /// if this change fails. If that takes a change of its own, this one must be begun again.
    pub async fn settle_owner(&self) -> ApiResult<()> {
        let mut settled =
            self.earlier.as_ref().map_or_else(TenantRecord::new, |(_, earlier)| earlier.clone());
        if settled.owner == self.record.owner {
            return Ok(());
        }
        settled.change_hands_if_deleted();
        self.make(Some(&settled), Vec::new(), "its name was given a new owner").await?;
        Err(ApiError::changed_meanwhile())
    }

    /// Stores a manifest whose files `files` has, and returns its id.
    pub async fn store_manifest(&self, files: &mut FileWriter, manifest: &Manifest) -> ApiResult<String> {
        files.check_has_all(manifest)?;
        let id = files.add_json(manifest).await?;
        files.flush().await?;
        Ok(id)
    }

    /// Loads a version on trial, and adds it to the record if that succeeds. Returns it, and the warnings of the load.
    pub async fn add_version(&mut self, new: NewVersion) -> ApiResult<(UploadedVersion, Vec<String>)> {
        // The operator's token is no proof that a name has the owner that it had.
        if self.author == Author::Operator {
            self.record.change_hands_if_deleted();
        }
        self.record.was_deleted = false;
        for id in new.description.namespaces() {
            if !self.record.namespaces.contains_key(id) {
                self.add_namespace(id.clone(), id.clone())?;
            }
        }
        let id = new_uuid();
        let unpacked = self.supervisor.unpack(&self.name, &id, &new.manifest, &new.description).await?;
        let home = unpacked.home.clone();
        let warnings = self.load_on_trial(unpacked).await.inspect_err(|_| {
            // Otherwise failed uploads would crowd out the folder of a version that is finishing its requests.
            if self.record.versions.iter().all(|version| version.manifest != new.manifest) {
                blocking(Wait::File, || folders::remove_version(&home));
            }
        })?;

        // The secrets of a version that fails to load are never stored.
        let mut files = self.file_writer().await?;
        let description = files.add_json(&new.description).await?;
        files.flush().await?;
        let newest = self.record.versions.last();
        let version = UploadedVersion {
            id,
            number: newest.map_or(1, |newest| newest.number + 1),
            created: time_after(newest.map(|newest| newest.created)),
            author: self.author.to_string(),
            annotations: new.annotations,
            manifest: new.manifest,
            description,
        };
        self.record.versions.push(version.clone());
        Ok((version, warnings))
    }

    pub fn add_namespace(&mut self, id: String, title: String) -> ApiResult<()> {
        if [&id, &title].iter().any(|text| text.contains(char::is_control)) {
            return Err(ApiError::invalid("a namespace's id and title must have no control characters"));
        }
        if self.record.namespaces.len() >= MAX_NAMESPACES {
            return Err(ApiError::too_large(format_args!(
                "a tenant may have {MAX_NAMESPACES} KV namespaces"
            )));
        }
        self.record.namespaces.insert(id, title);
        Ok(())
    }

    /// Checks that a kept version still loads, under the settings and with the data of today.
    pub async fn check_version(&self, version: &UploadedVersion) -> ApiResult<()> {
        let unpacked = self.supervisor.unpack_stored(&self.name, version).await?;
        self.load_on_trial(unpacked).await.map(drop)
    }

    /// Makes a version of the record the deployed one.
    pub fn deploy(&mut self, version: &str, annotations: BTreeMap<String, String>) -> Deployment {
        let deployment = Deployment {
            id: new_uuid(),
            version: version.into(),
            created: time_after(self.record.deployments.last().map(|last| last.created)),
            author: self.author.to_string(),
            annotations,
        };
        self.record.deployments.push(deployment.clone());
        deployment
    }

    async fn load_on_trial(&self, version: UnpackedVersion) -> ApiResult<Vec<String>> {
        let Self { supervisor, name, .. } = self;
        let home = format!("{}/", version.home.display());
        let candidate = CandidateCode::Upload(self.record.to_stored(Some(version)).into());
        // A mistake in the operator's settings may name other tenants, so only the log has it.
        let find_mistake = |catalog: &mut Catalog| {
            catalog.spec(name, Some(&candidate)).err().or_else(|| catalog.mistake(name))
        };
        if let Some(mistake) = supervisor.with_catalog(find_mistake).await {
            supervisor.log.write(
                Level::Error,
                LogSubject::tenant(name),
                &format!("a deploy is refused: {mistake}"),
            );
            return Err(ApiError::unavailable(
                "the operator's settings have a mistake, which the server's log names",
            ));
        }
        let outcome =
            supervisor.deploy(name, Some(&candidate), |spec| SupervisorMessage::Check(spec.into())).await;
        supervisor.tidy_folders(name);
        // Paths are given as the upload had them, so that wrangler can follow its source maps.
        let without_home = |text: String| {
            let prefixes = [
                format!("file://{home}code/"),
                format!("{home}code/"),
                format!("file://{home}"),
                home.clone(),
            ];
            prefixes.iter().fold(text, |text, prefix| text.replace(prefix, ""))
        };
        match outcome.unwrap_or_else(|| Err(format!("the upload {NO_ENTRY}"))) {
            Ok(release) => Ok(release.warnings.into_iter().map(without_home).collect()),
            Err(reason) => {
                // The reason may quote a secret.
                let message = format!("an upload by {} is refused, since it failed to load", self.author);
                supervisor.log.write(Level::Info, LogSubject::tenant(name), &message);
                Err(ApiError::new(StatusCode::BAD_REQUEST, 10021, without_home(reason)))
            }
        }
    }

    /// Makes the change, logs `what` was done, and waits until it is in force on this server.
    pub async fn commit(mut self, what: &str) -> ApiResult<()> {
        if self.earlier.as_ref().is_some_and(|(_, earlier)| *earlier == self.record) {
            // Another instance may have made the same change just now.
            self.put_in_force().await;
            return Ok(());
        }
        self.record.keep_versions(self.limits.versions);
        let earlier = self.earlier.iter().flat_map(|(_, earlier)| &earlier.versions);
        let dropped: Vec<_> = earlier.filter(|version| self.record.version(&version.id).is_none()).collect();
        let unwanted_files = match dropped.is_empty() {
            true => Vec::new(),
            false => self.supervisor.unwanted_files(&self.name, &self.record.versions, &dropped).await?,
        };
        self.make(Some(&self.record), unwanted_files, what).await
    }

    /// Removes the record, with its tokens and all its files.
    pub async fn remove(self) -> ApiResult<()> {
        let files = self.supervisor.storage.store.list_files(&self.name).await?;
        let files = files.into_iter().map(|file| file.id).collect();
        self.make(None, files, "its code, secrets and tokens were removed").await
    }

    async fn write(&self, record: Option<&TenantRecord>, unwanted_files: Vec<String>) -> ApiResult<()> {
        let change = RecordChange {
            tenant: self.name.clone(),
            expected: self.earlier.as_ref().map(|(revision, _)| *revision),
            json: record.map(|record| serde_json::to_string(record).expect("its keys are strings")),
            unwanted_files,
        };
        let is_made = self.supervisor.storage.store.change_record(change).await?;
        if is_made { Ok(()) } else { Err(ApiError::changed_meanwhile()) }
    }

    async fn make(
        &self,
        record: Option<&TenantRecord>,
        unwanted_files: Vec<String>,
        what: &str,
    ) -> ApiResult<()> {
        let log = |what: &str| self.supervisor.log_change(&self.name, &self.author, what);
        self.write(record, unwanted_files).await.inspect_err(|error| {
            if error.code != ApiError::CHANGED_MEANWHILE {
                log(&format!("the store failed, so it is not known whether {what}"));
            }
        })?;
        log(what);
        self.put_in_force().await;
        Ok(())
    }

    async fn put_in_force(&self) {
        if self.name != OPERATORS_RECORD {
            // The change has been made. If this fails, following the store reports that, and tries again.
            let _ = self.supervisor.update_tenant(&self.name).await;
            self.supervisor.uploads.changed_here.lock().unwrap().insert(self.name.clone());
        }
    }
}

impl Supervisor {
    pub fn log_change(&self, tenant: &str, author: &Author, what: &str) {
        let subject =
            LogSubject { tenant: Some(tenant).filter(|it| *it != OPERATORS_RECORD), ..LogSubject::default() };
        self.log.write(Level::Info, subject, &format!("{what}, by {author}"));
    }
}

/// Now, or just after `earlier` if that is later: wrangler sorts by time, and instances' clocks differ.
fn time_after(earlier: Option<i64>) -> i64 {
    unix_millis().max(earlier.map_or(0, |earlier| earlier + 1))
}
