//! A [`Store`] in PostgreSQL, which orders the commits of any number of nodes.
//!
//! Each node reads from a cache of the log in local files. The cache only ever holds what the
//! database has committed, so it also shows when the database has gone back in time.

mod address;
mod connection;
mod database;
mod follow;
mod turn;

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use whyledger_schema::Seq;

pub use self::database::Database;
use self::{
    connection::{BRIEF, Sql},
    follow::End,
    turn::PostgresTurn,
};
use crate::{Checkpoint, FileStore, Note, Position, Result, Store, Turn, copy::MARK};

const NOTE: Sql = Sql("SELECT text FROM whyledger_notes WHERE org = $1 AND name = $2", BRIEF);

/// One organization's log in a database.
pub struct PostgresStore {
    database: Arc<Database>,
    org: String,
    cache: FileStore,
    /// Where the cache ended when that was last worked out.
    end: Mutex<End>,
    is_copy: AtomicBool,
    /// Whether the writers' lock was last found to be held for too long.
    is_lock_stuck: AtomicBool,
}

impl PostgresStore {
    /// Opens the log of `org`, and brings its cache in `folder` up to date.
    pub fn open(database: Arc<Database>, org: &str, folder: &Path) -> Result<Self> {
        let cache = FileStore::open(folder, true)?;
        if cache.note(Note::Copy)?.is_none() {
            if cache.head() != Position::default() {
                return Err(crate::Error::Database(format!(
                    "{} is a ledger, not a cache",
                    folder.display()
                )));
            }
            cache.take_turn()?.keep_note(Note::Copy, MARK)?;
        }
        let store = Self {
            database,
            org: org.into(),
            cache,
            end: Mutex::default(),
            is_copy: false.into(),
            is_lock_stuck: false.into(),
        };
        store.follow().map(|()| store)
    }

    /// The node keeps the newest checkpoint for itself, which makes its cache a backup.
    fn remember(&self, checkpoint: &str) -> Result<()> {
        let size =
            |note: &str| Checkpoint::parse_unverified(note).ok().map(|checkpoint| checkpoint.size);
        if size(checkpoint) > self.cache.note(Note::Checkpoint)?.as_deref().and_then(size) {
            self.cache.take_turn()?.keep_note(Note::Checkpoint, checkpoint)?;
        }
        Ok(())
    }
}

impl Store for PostgresStore {
    #[inline]
    fn head(&self) -> Position {
        self.cache.head()
    }

    #[inline]
    fn read(&self, at: Position, wanted_bytes: usize) -> Result<&[u8]> {
        self.cache.read(at, wanted_bytes)
    }

    fn take_turn(&self) -> Result<Box<dyn Turn + '_>> {
        let turn = PostgresTurn::take(self)?;
        self.follow()?;
        Ok(Box::new(turn))
    }

    fn note(&self, note: Note) -> Result<Option<String>> {
        let text = self
            .database
            .read(NOTE, &[&self.org, &note.name()])?
            .first()
            .map(|row| row.get::<_, String>(0));
        // Whoever reads a note goes on to look for the records that it speaks of.
        self.follow()?;
        text.iter()
            .filter(|_| note == Note::Checkpoint)
            .try_for_each(|text| self.remember(text))?;
        Ok(text)
    }

    fn erased_through(&self) -> Seq {
        self.cache.erased_through()
    }

    fn notices(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    fn is_replaced(&self) -> bool {
        self.cache.is_replaced()
    }

    fn is_copy(&self) -> Result<bool> {
        Ok(self.is_copy.load(Ordering::Relaxed))
    }

    fn catch_up(&self) -> Result<()> {
        self.follow()
    }

    fn check_cache(&self) -> Result<()> {
        self.compare()
    }
}
