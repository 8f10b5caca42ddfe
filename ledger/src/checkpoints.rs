//! Signs durable data, lazily, and never signs a second history.

use std::sync::Arc;

use whyledger_schema::Code;

use crate::{Checkpoint, Error, Keys, Log, Note, Result, Snapshot, Store, merkle::Subtrees};

/// A checkpoint, with its size.
type Stored = (u64, String);

pub(crate) fn read_stored(note: &str, keys: &Keys) -> Result<Checkpoint> {
    let damage =
        |error| Error::damage(Code::BadCheckpoint, None, None, format!("log/checkpoint: {error}"));
    Checkpoint::verify(note, &keys.all).map_err(damage)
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
    match store.note(Note::Checkpoint)? {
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

/// A log that has lost its end, and its head with it, would otherwise answer as if it were whole.
pub(crate) fn expect_reached(note: &str, snapshot: &Snapshot) -> Result<()> {
    match Checkpoint::parse_unverified(note) {
        Ok(claimed) if claimed.size > snapshot.size() => {
            Err(departure(&read_stored(note, &snapshot.keys()?)?, snapshot.size()))
        }
        _ => Ok(()),
    }
}

impl Log {
    /// A snapshot, with the stored checkpoint and its size, provided that the snapshot extends it.
    pub(crate) fn stored_checkpoint(&self) -> Result<(Arc<Snapshot>, Option<Stored>)> {
        // Read first, so that a writer cannot put it beyond the snapshot.
        let (note, snapshot) = (self.store.note(Note::Checkpoint)?, self.snapshot()?);
        let Some(note) = note else { return Ok((snapshot, None)) };
        let checkpoint = read_stored(&note, &snapshot.keys()?)?;
        if checkpoint.size > snapshot.size()
            || snapshot.root_of(0..checkpoint.size)? != checkpoint.root
        {
            return Err(departure(&checkpoint, snapshot.size()));
        }
        Ok((snapshot, Some((checkpoint.size, note))))
    }

    /// Signs all that there is, and makes this a copy with that `mark`, with no write in between.
    pub fn retire(&self, mark: &str) -> Result<()> {
        let mut turn = self.take_turn()?;
        if self.store.is_copy()? {
            return Err(Error::Copy);
        }
        turn.keep_note(Note::Checkpoint, &self.key.sign(&self.stored_checkpoint()?.0)?)?;
        turn.keep_note(Note::Copy, mark)
    }

    /// Every record committed by now, with a signed checkpoint of exactly those. The checkpoint is
    /// stored before it is given out, unless the ledger cannot be written or its disk is full.
    pub fn checkpoint(&self) -> Result<(Arc<Snapshot>, String)> {
        let mut newest = self.newest_checkpoint.lock();
        let snapshot = self.snapshot()?;
        if newest.0 == snapshot.size() {
            return Ok((snapshot, newest.1.clone()));
        }
        let cannot_store = |error: &Error| {
            error.is_read_only() || error.is_full() || matches!(error, Error::Stopped)
        };
        let turn = match self.take_turn() {
            Err(error) if cannot_store(&error) => None,
            turn => Some(turn?),
        };
        let (snapshot, stored) = self.stored_checkpoint()?;
        *newest = match stored {
            Some(stored) if stored.0 == snapshot.size() => stored,
            // The ledger that it is a copy of may have gone on otherwise from its last checkpoint.
            _ if self.store.is_copy()? => return Err(Error::Copy),
            _ => {
                let note = self.key.sign(&snapshot)?;
                match turn.map(|mut turn| turn.keep_note(Note::Checkpoint, &note)) {
                    Some(Ok(())) => (snapshot.size(), note),
                    Some(Err(error)) if !cannot_store(&error) => return Err(error),
                    _ => return Ok((snapshot, note)),
                }
            }
        };
        Ok((snapshot, newest.1.clone()))
    }
}
