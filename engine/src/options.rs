//! Where a ledger is, and how it is opened.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use whyledger_ledger::{FileStore, KeySource, Log, Settings, Store};
use whyledger_query::LAYOUT;
use whyledger_schema::json::excerpt;

use crate::{
    Error, Ledger, LogError, Result,
    access::Access,
    append::{Queue, Refusals},
    database::Database,
    ledger::Shared,
    openlineage::{Catalogs, Waiting},
};

/// The organization of a ledger that is opened without naming one.
pub const DEFAULT_ORG: &str = "default";

const DEFAULT_CACHE: &str = "whyledger-cache";
pub(crate) const SIGNING_KEY: &str = "signing.key";
pub(crate) const PROVIDER_KEY: &str = "cgp.key";

/// Where a ledger is, and how to open it.
#[derive(Clone, Debug)]
pub struct Options {
    /// The data folder; with a database, that of the caches.
    pub(crate) folder: PathBuf,
    pub(crate) database: Option<Database>,
    pub(crate) catches_up: bool,
    pub(crate) org: String,
    pub(crate) key: Option<KeySource>,
    pub(crate) sizes: Option<(usize, u64)>,
}

impl Options {
    /// The default organization's ledger in `place`: a data folder, or with the feature `postgres`
    /// a `postgres://` URL.
    pub fn new(place: impl AsRef<Path>) -> Self {
        // Taken for a folder, a mistyped URL would put its password into names and messages.
        let url = place.as_ref().to_str().filter(|text| text.contains("://"));
        Self {
            folder: url.map_or(place.as_ref(), |_| Path::new(DEFAULT_CACHE)).into(),
            database: url.map(Database::at),
            catches_up: url.is_some(),
            org: DEFAULT_ORG.into(),
            key: None,
            sizes: None,
        }
    }

    /// Whether the log is in a database.
    pub fn is_database(&self) -> bool {
        self.database.is_some()
    }

    /// With a database: the folder of this machine's cache of the log, and of its index.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        if self.is_database() { Self { folder: folder.into(), ..self } } else { self }
    }

    /// With a database: a question does not first ask it for news. The caller has
    /// [`Ledger::catch_up`] do that, once for many questions.
    pub fn caller_catches_up(self) -> Self {
        Self { catches_up: false, ..self }
    }

    /// Chooses the organization. Each has a ledger of its own.
    pub fn org(self, org: impl Into<String>) -> Self {
        Self { org: org.into(), ..self }
    }

    /// Keeps the signing key in this file, away from the data. A new ledger makes it if it is missing.
    pub fn key_file(self, path: impl Into<PathBuf>) -> Self {
        Self { key: Some(KeySource::File(path.into())), ..self }
    }

    /// Signs with the keys in `text`, which is what a key file would hold.
    pub fn key_text(self, text: impl Into<String>) -> Self {
        Self { key: Some(KeySource::Text(text.into())), ..self }
    }

    fn own_key_file(&self) -> Option<&PathBuf> {
        if let Some(KeySource::File(path)) = &self.key { Some(path) } else { None }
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
        self.finish_opening(log.ok_or_else(|| self.missing())?)
    }

    pub(crate) fn missing(&self) -> LogError {
        let in_database = || format!("the database for {}", excerpt(&self.org)).into();
        LogError::Missing(if self.is_database() { in_database() } else { self.ledger_folder() })
    }

    /// The organizations that have a ledger here.
    pub fn orgs(&self) -> Result<Vec<String>> {
        self.database.as_ref().map_or_else(|| self.orgs_in_folder(), Database::orgs)
    }

    fn orgs_in_folder(&self) -> Result<Vec<String>> {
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
        let ledgers = self.orgs_in_folder()?.into_iter().map(|org| self.folder.join(org));
        let mut owned = ledgers
            .chain(self.own_key_file().cloned())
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

    /// The file of the signing key, if it is kept with the data.
    pub fn key_with_data(&self) -> Option<PathBuf> {
        Some(self.ledger_folder().join(SIGNING_KEY))
            .filter(|file| self.key.is_none() && file.exists())
    }

    /// Where the key that signs frames is kept by default: beside the key that signs checkpoints.
    pub fn provider_key_file(&self) -> PathBuf {
        match self.own_key_file() {
            Some(key_file) => key_file.with_added_extension("cgp"),
            None => self.ledger_folder().join(PROVIDER_KEY),
        }
    }

    pub(crate) fn ledger_folder(&self) -> PathBuf {
        self.folder.join(&self.org)
    }

    pub(crate) fn store(&self, create: bool) -> Result<Arc<dyn Store>> {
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
        let folder = self.ledger_folder().join("log");
        match &self.database {
            None => Ok(Arc::new(FileStore::open(&folder, create)?)),
            // Asking after an organization must not leave a cache for it.
            Some(database)
                if !create && !folder.exists() && !database.orgs()?.contains(&self.org) =>
            {
                Err(self.missing().into())
            }
            Some(database) => database.store(&self.org, &folder),
        }
    }

    fn settings(&self) -> Settings {
        let folder = self.ledger_folder();
        let key = self.key.clone().unwrap_or_else(|| match self.database {
            Some(_) => KeySource::Text(String::new()),
            None => KeySource::File(folder.join(SIGNING_KEY)),
        });
        let mut settings = Settings {
            catches_up: self.catches_up,
            ..Settings::new(folder.join("index"), key, LAYOUT)
        };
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
