//! The keys that sign checkpoints. The log says which are in service; the key file holds their secrets.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use whyledger_schema::{Action, Control};

use crate::{
    Checkpoint, Entries, Error, Log, ProducerKey, Result, SigningKey, Snapshot, VerifierKey,
    error::AtPath, files::disk, index::Table, random_bytes,
};

/// The records that change the keys are filed among the ids under this, which no id can be.
pub(crate) const KEY_CHANGES: &str = "\0keys";

/// Whether a control section may change the keys, judged without parsing it.
pub(crate) fn may_change_keys(control: &str) -> bool {
    !control.is_empty() && control.contains(Action::Keys.name())
}

/// The keys of one ledger.
#[derive(Clone, Debug)]
pub struct Keys {
    /// Those that sign now, newest first; never empty.
    pub in_service: Vec<VerifierKey>,
    /// All that ever did, oldest first.
    pub all: Vec<VerifierKey>,
}

impl Keys {
    /// The keys of a ledger that has only ever had `first`.
    pub fn starting_with(first: VerifierKey) -> Self {
        Self { in_service: vec![first.clone()], all: vec![first] }
    }

    /// Takes in the next record's control section.
    pub fn apply(&mut self, control: &Control) {
        let named: Vec<VerifierKey> =
            control.keys.iter().filter_map(|key| key.parse().ok()).collect();
        if matches!(control.action, Some(Action::Create | Action::Keys)) && !named.is_empty() {
            let new: Vec<_> =
                named.iter().rev().filter(|key| !self.all.contains(key)).cloned().collect();
            self.all.extend(new);
            self.in_service = named;
        }
    }
}

impl Snapshot {
    /// The ledger's keys.
    pub fn keys(&self) -> Result<Keys> {
        let mut keys = Keys::starting_with(self.identity().key.clone());
        for postings in self.postings(Table::IDS, self.identity().index_key(0, KEY_CHANGES), 0) {
            for seq in postings?.seqs() {
                keys.apply(&self.entry(seq)?.control()?);
            }
        }
        Ok(keys)
    }
}

/// Where the secret keys are: one to a line, oldest first. Several ledgers may share them.
#[derive(Clone)]
pub enum KeySource {
    /// A file, made for a new ledger if it is missing. It is read each time that it is needed, so a
    /// rotation by another process takes effect at once.
    File(PathBuf),
    /// What such a file would hold.
    Text(String),
}

impl std::fmt::Debug for KeySource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.name().fmt(f)
    }
}

fn lock_folder_of(file: &Path) -> Result<disk::Lock> {
    let folder = disk::parent(file);
    disk::create_folder(folder)
        .and_then(|()| File::open(folder))
        .and_then(disk::Lock::alone)
        .at(folder)
}

impl ProducerKey {
    /// The key whose seed is in `file`, which is made, for its owner alone, if it is missing.
    pub fn read_or_create(file: &Path) -> Result<Self> {
        let _turn = lock_folder_of(file)?;
        if !file.exists() {
            let line = Self::generate().secret_hex() + "\n";
            disk::put(file, line.as_bytes(), disk::SECRET).at(file)?;
        }
        disk::sync_path(disk::parent(file)).at(file)?;
        Self::from_secret_hex(&fs::read_to_string(file).at(file)?).ok_or_else(|| Error::Key {
            path: file.into(),
            cause: "expected a secret key as 64 hex digits".into(),
        })
    }
}

impl KeySource {
    fn name(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Text(_) => Path::new("from the environment"),
        }
    }

    fn unusable(&self, cause: impl ToString) -> Error {
        Error::Key { path: self.name().into(), cause: cause.to_string() }
    }

    fn read(&self) -> Result<Vec<SigningKey>> {
        let text = match self {
            Self::File(path) => &fs::read_to_string(path).map_err(|error| self.unusable(error))?,
            Self::Text(text) if text.is_empty() => {
                return Err(self.unusable("there is none, and a database keeps none; give every node the same WHYLEDGER_KEY_FILE or WHYLEDGER_KEY"));
            }
            Self::Text(text) => text,
        };
        let keys: Option<Vec<_>> =
            text.split_whitespace().map(SigningKey::from_secret_text).collect();
        keys.filter(|keys| !keys.is_empty())
            .ok_or_else(|| self.unusable("this is not a whyledger key file"))
    }

    /// Adds a new key, unless `only_if_missing` and there is one, and returns the newest.
    fn grow(&self, origin: &str, only_if_missing: bool) -> Result<SigningKey> {
        let Self::File(path) = self else {
            let newest = self.read()?.pop().filter(|_| only_if_missing);
            return newest.ok_or_else(|| self.unusable("a new key needs a key file to go into"));
        };
        // Other ledgers' processes may be adding a key of their own.
        let _turn = lock_folder_of(path)?;
        let mut keys = if path.exists() { self.read()? } else { Vec::new() };
        if keys.is_empty() || !only_if_missing {
            keys.push(SigningKey::from_seed(&random_bytes()));
            let text: String = keys.iter().map(|key| key.to_secret_text(origin)).collect();
            disk::put(path, text.as_bytes(), disk::SECRET).at(path)?;
        }
        disk::sync_path(disk::parent(path)).at(path)?;
        Ok(keys.swap_remove(keys.len() - 1))
    }

    pub(crate) fn newest_or_create(&self, origin: &str) -> Result<SigningKey> {
        self.grow(origin, true)
    }

    /// The secrets of the keys in service. The newest must be among them.
    fn in_service(&self, snapshot: &Snapshot) -> Result<Vec<SigningKey>> {
        let mut secrets = self.read()?;
        let mut take = |key: &VerifierKey| {
            secrets
                .iter()
                .position(|secret| secret.verifier(key.name()) == *key)
                .map(|at| secrets.remove(at))
        };
        let found: Vec<_> = snapshot.keys()?.in_service.iter().map(&mut take).collect();
        if found[0].is_none() {
            return Err(self.unusable("it does not hold this ledger's current key"));
        }
        Ok(found.into_iter().flatten().collect())
    }

    pub(crate) fn sign(&self, snapshot: &Snapshot) -> Result<String> {
        let checkpoint = Checkpoint {
            origin: snapshot.keys()?.in_service[0].name().into(),
            size: snapshot.size(),
            root: snapshot.root(),
        };
        Ok(checkpoint.sign(&self.in_service(snapshot)?))
    }
}

impl Log {
    /// Fails unless the key file can be read and holds the current key.
    pub fn check_signing_key(&self, snapshot: &Snapshot) -> Result<()> {
        self.key.in_service(snapshot).map(drop)
    }

    /// Makes a key for `origin` and keeps its secret durably. It signs nothing until a record puts
    /// it in service.
    pub fn add_signing_key(&self, origin: &str) -> Result<VerifierKey> {
        Ok(self.key.grow(origin, false)?.verifier(origin))
    }
}
