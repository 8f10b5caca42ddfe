//! The handle, and how a ledger is found and opened.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use whyledger_ledger::{FileStore, Log, Settings};
use whyledger_query::{LAYOUT, View};
use whyledger_schema::{Visibility, json::excerpt};

use crate::{
    Error, LogError, Result,
    access::{Access, Right},
    append::{Queue, Refusals},
    openlineage::{Catalogs, Waiting},
};

/// The organization of a ledger that is opened without naming one.
pub const DEFAULT_ORG: &str = "default";

pub(crate) const SIGNING_KEY: &str = "signing.key";
pub(crate) const PROVIDER_KEY: &str = "cgp.key";

/// Where a ledger is, and how to open it.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) folder: PathBuf,
    pub(crate) org: String,
    pub(crate) key_file: Option<PathBuf>,
    pub(crate) sizes: Option<(usize, u64)>,
}

impl Options {
    /// The default organization's ledger in the data folder `folder`.
    pub fn new(folder: impl AsRef<Path>) -> Self {
        Self {
            folder: folder.as_ref().into(),
            org: DEFAULT_ORG.into(),
            key_file: None,
            sizes: None,
        }
    }

    /// Chooses the organization. Each has a ledger of its own.
    pub fn org(self, org: impl Into<String>) -> Self {
        Self { org: org.into(), ..self }
    }

    /// Keeps the signing key in this file, away from the data. A new ledger makes it if it is missing.
    pub fn key_file(self, path: impl Into<PathBuf>) -> Self {
        Self { key_file: Some(path.into()), ..self }
    }

    /// Shrinks segments and the index's tail, so that a test reaches their ends with few records.
    #[doc(hidden)]
    pub fn sizes(self, segment_bytes: usize, tail_records: u64) -> Self {
        Self { sizes: Some((segment_bytes, tail_records)), ..self }
    }

    /// Opens the ledger, making it if there is none.
    pub fn open(&self) -> Result<Ledger> {
        let log = Log::open_or_create(self.store(true)?, &self.settings(), &self.org)?;
        self.finish_opening(log)
    }

    /// Opens the ledger; it is an error if there is none.
    pub fn open_existing(&self) -> Result<Ledger> {
        let log = Log::open(self.store(false)?, &self.settings())?;
        self.finish_opening(log.ok_or_else(|| LogError::Missing(self.ledger_folder()))?)
    }

    /// The organizations that have a ledger in the data folder.
    pub fn orgs(&self) -> Result<Vec<String>> {
        let folders = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            folders => {
                folders.map_err(|cause| LogError::Io { path: self.folder.clone(), cause })?
            }
        };
        let ledgers = folders.flatten().filter(|folder| folder.path().join("log").is_dir());
        let mut orgs: Vec<_> = ledgers
            .filter_map(|folder| folder.file_name().into_string().ok())
            .filter(|org| is_org(org))
            .collect();
        orgs.sort();
        Ok(orgs)
    }

    /// Fails if writing to `path` could harm a ledger of the data folder, or the signing key.
    pub fn check_outside(&self, path: &Path) -> Result<()> {
        let real = |path: &Path| {
            let absolute = std::path::absolute(path).ok()?;
            absolute.ancestors().find_map(|existing| fs::canonicalize(existing).ok())
        };
        let ledgers = self.orgs()?.into_iter().map(|org| self.folder.join(org));
        let mut owned = ledgers
            .chain(self.key_file.clone())
            .chain([self.provider_key_file()])
            .flat_map(fs::canonicalize);
        match real(path).and_then(|real| owned.find(|owned| real.starts_with(owned))) {
            Some(owned) => Err(Error::Invalid(format!(
                "{} belongs to a ledger; write somewhere else",
                owned.display()
            ))),
            None => Ok(()),
        }
    }

    /// Where the key that signs frames is kept by default: beside the key that signs checkpoints.
    pub fn provider_key_file(&self) -> PathBuf {
        match &self.key_file {
            Some(key_file) => key_file.with_added_extension("cgp"),
            None => self.ledger_folder().join(PROVIDER_KEY),
        }
    }

    pub(crate) fn ledger_folder(&self) -> PathBuf {
        self.folder.join(&self.org)
    }

    pub(crate) fn store(&self, create: bool) -> Result<Arc<FileStore>> {
        if !is_org(&self.org) {
            let rule =
                "1 to 64 ASCII letters, digits, '-', '_' or '.', starting with a letter or digit";
            return Err(Error::Invalid(format!(
                "{} cannot name an organization; use {rule}",
                excerpt(&self.org)
            )));
        }
        if self.folder.join("log").join("head").is_file() {
            return Err(Error::Invalid(format!(
                "{} is one organization's ledger; the data folder is the one above it",
                self.folder.display()
            )));
        }
        Ok(Arc::new(FileStore::open(&self.ledger_folder().join("log"), create)?))
    }

    fn settings(&self) -> Settings {
        let folder = self.ledger_folder();
        let key_file = self.key_file.clone().unwrap_or_else(|| folder.join(SIGNING_KEY));
        let mut settings = Settings::new(folder.join("index"), key_file, LAYOUT);
        if let Some(sizes) = self.sizes {
            (settings.segment_bytes, settings.tail_records) = sizes;
        }
        settings
    }

    fn finish_opening(&self, log: Log) -> Result<Ledger> {
        let owner = &log.identity().org;
        if *owner != self.org {
            let folder = self.ledger_folder();
            let why = format!(
                "{} holds the ledger of {}; give the folder that name",
                folder.display(),
                excerpt(owner)
            );
            return Err(Error::Invalid(why));
        }
        let shared = Shared {
            options: self.clone(),
            log: Arc::new(log),
            queue: Queue::default(),
            refusals: Refusals::default(),
            catalogs: Catalogs::new(self.ledger_folder().join("index").join("catalog-1")),
            waiting_events: Waiting::default(),
        };
        let ledger = Ledger { shared: Arc::new(shared), access: Arc::new(Access::owner()) };
        match ledger.finish_erasures() {
            // Readers go by the erasure's record, so the bodies are out of their reach already.
            Err(Error::Log(error)) if error.is_read_only() => Ok(ledger),
            finished => finished.map(|()| ledger),
        }
    }
}

/// An organization's name is also a folder's.
pub(crate) fn is_org(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(is_allowed)
}

/// One organization's ledger. Clones share it, and any number of threads may use them.
#[derive(Clone)]
pub struct Ledger {
    pub(crate) shared: Arc<Shared>,
    pub(crate) access: Arc<Access>,
}

pub(crate) struct Shared {
    pub options: Options,
    pub log: Arc<Log>,
    pub queue: Queue,
    pub refusals: Refusals,
    pub catalogs: Catalogs,
    pub waiting_events: Waiting,
}

impl Ledger {
    /// Opens the default organization's ledger in the data folder `folder`, making it if there is
    /// none. [`Options`] has the other choices.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Options::new(folder).open()
    }

    /// The organization that it belongs to.
    pub fn org(&self) -> &str {
        &self.log().identity().org
    }

    /// What an operator should know, such as a torn commit that recovery set aside.
    pub fn notices(&self) -> Result<Vec<String>> {
        Ok([self.log().store().notices()?, self.shared.options.replaced_ledgers()].concat())
    }

    /// Whether it writes no more, after a failed sync or a restore, and must be opened anew.
    pub fn is_stopped(&self) -> bool {
        self.log().is_stopped()
    }

    /// Signs a checkpoint over what this handle appended. Dropping the last clone does the same,
    /// but cannot report a failure.
    pub fn close(self) -> Result<()> {
        self.shared.close()
    }

    pub(crate) fn log(&self) -> &Arc<Log> {
        &self.shared.log
    }

    /// The ledger as it stands, for a handle with this right.
    #[inline]
    pub(crate) fn view_for(&self, right: Right) -> Result<View> {
        self.require(right)?;
        Ok(self.access.restrict(View::latest(self.log(), Visibility::Public)?))
    }
}

impl Shared {
    fn close(&self) -> Result<()> {
        self.catalogs.save();
        self.write_merged_refusals(Duration::ZERO)?;
        Ok(self.log.close()?)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // The records are durable either way, and the next checkpoint covers them.
        self.close().ok();
    }
}

impl std::fmt::Debug for Ledger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ledger")
            .field("origin", &self.log().identity().origin())
            .finish_non_exhaustive()
    }
}
