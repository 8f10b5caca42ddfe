//! Signs durable data, lazily, and never signs a second history.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use whyledger_schema::Code;

use crate::{
    Checkpoint, Error, Identity, Log, Result, SigningKey, Snapshot, Store, VerifierKey,
    error::AtPath, files::disk, merkle::Subtrees, random_bytes,
};

/// The signing key, read when it is first needed: appending and reading need none.
pub(crate) struct Signer {
    path: PathBuf,
    key: OnceLock<SigningKey>,
    /// The newest checkpoint that this handle has seen stored, with its size.
    newest: parking_lot::Mutex<(u64, String)>,
}

impl Signer {
    pub fn new(path: PathBuf) -> Self {
        Self { path, key: OnceLock::new(), newest: Default::default() }
    }

    fn load(path: &Path) -> Result<SigningKey> {
        let unusable = |cause: String| Error::Key { path: path.into(), cause };
        let text = fs::read_to_string(path).map_err(|error| unusable(error.to_string()))?;
        SigningKey::from_secret_text(&text)
            .ok_or_else(|| unusable("this is not a whyledger key file".into()))
    }

    pub fn load_or_create(path: &Path, origin: &str) -> Result<SigningKey> {
        if !path.exists() {
            let text = SigningKey::from_seed(&random_bytes()).to_secret_text(origin);
            disk::create_secret(path, text.as_bytes()).at(path)?;
        }
        Self::load(path)
    }

    fn key(&self, identity: &Identity) -> Result<&SigningKey> {
        if let Some(key) = self.key.get() {
            return Ok(key);
        }
        let key = Self::load(&self.path)?;
        if key.verifier(identity.origin()) != identity.key {
            return Err(Error::Key {
                path: self.path.clone(),
                cause: "it is another ledger's key".into(),
            });
        }
        Ok(self.key.get_or_init(|| key))
    }

    pub fn sign(&self, snapshot: &Snapshot) -> Result<String> {
        let identity = snapshot.identity();
        let checkpoint = Checkpoint {
            origin: identity.origin().into(),
            size: snapshot.size(),
            root: snapshot.root(),
        };
        Ok(self.key(identity)?.sign(&checkpoint))
    }
}

pub(crate) fn read_stored(note: &str, key: &VerifierKey) -> Result<Checkpoint> {
    Checkpoint::verify(note, key).map_err(|error| {
        Error::damage(Code::BadCheckpoint, None, None, format!("log/checkpoint: {error}"))
    })
}

/// The damage of a log with `size` records that does not extend its own `checkpoint`.
pub(crate) fn departure(checkpoint: &Checkpoint, size: u64) -> Error {
    match checkpoint.size {
        signed if signed > size => Error::damage(
            Code::Incomplete,
            size,
            None,
            format!("the log ends here, but its checkpoint covers {signed} records"),
        ),
        signed => Error::damage(
            Code::Inconsistent,
            None,
            None,
            format!("its first {signed} records are not those that its checkpoint signed"),
        ),
    }
}

/// An empty store with a checkpoint has lost its log.
pub(crate) fn expect_none(store: &dyn Store) -> Result<()> {
    match store.checkpoint()? {
        // Another process may have started the ledger since the caller looked.
        Some(_) if store.head() == crate::Position::default() => Err(Error::damage(
            Code::Incomplete,
            0,
            None,
            "the log is gone, but its checkpoint is still there",
        )),
        _ => Ok(()),
    }
}

/// The stored checkpoint and its size, provided that `snapshot` extends it.
pub(crate) fn stored(snapshot: &Snapshot) -> Result<Option<(u64, String)>> {
    let Some(note) = snapshot.store().checkpoint()? else { return Ok(None) };
    let checkpoint = read_stored(&note, &snapshot.identity().key)?;
    if checkpoint.size > snapshot.size() || snapshot.root_of(0..checkpoint.size)? != checkpoint.root
    {
        return Err(departure(&checkpoint, snapshot.size()));
    }
    Ok(Some((checkpoint.size, note)))
}

impl Log {
    /// Fails unless the signing key can be read and is this ledger's.
    pub fn check_signing_key(&self) -> Result<()> {
        self.signer.key(self.identity()).map(drop)
    }

    /// Every record committed by now, with a signed checkpoint of exactly those. The checkpoint is
    /// stored before it is given out, unless the ledger cannot be written at all.
    pub fn checkpoint(&self) -> Result<(Arc<Snapshot>, String)> {
        let mut newest = self.signer.newest.lock();
        let mut snapshot = self.snapshot()?;
        if newest.0 != snapshot.size() {
            let turn = match self.store.take_turn() {
                Err(error) if error.is_read_only() => None,
                turn => Some(turn?),
            };
            snapshot = self.snapshot()?;
            *newest = match stored(&snapshot)? {
                Some(stored) if stored.0 == snapshot.size() => stored,
                _ => {
                    let note = self.signer.sign(&snapshot)?;
                    turn.map_or(Ok(()), |mut turn| turn.keep_checkpoint(&note))?;
                    (snapshot.size(), note)
                }
            };
        }
        Ok((snapshot, newest.1.clone()))
    }
}
