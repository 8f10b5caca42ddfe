//! What a writer does to the files while it holds the folder's lock.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
};

use parking_lot::MutexGuard;
use whyledger_schema::Seq;

use super::{FileStore, disk};
use crate::{Error, Note, Position, Result, Store, Turn, error::AtPath, store::split_commits};

/// Syncing a write that lengthens a file also commits the file system's journal. A handle that
/// keeps making small commits therefore writes zeroes ahead of them.
const SMALL_COMMIT_BYTES: usize = 32 << 10;
const SMALL_COMMITS_BEFORE_PADDING: u32 = 16;
const PADDING_BYTES: usize = 256 << 10;

/// What this process's writers remember between turns.
#[derive(Default)]
pub(super) struct Writer {
    /// The segment last written, by number.
    file: Option<(usize, File)>,
    small_commits: u32,
    /// Whether all beyond the head has once been seen to be zero.
    has_scanned: bool,
}

pub(super) struct FileTurn<'a> {
    pub store: &'a FileStore,
    _lock: disk::Lock,
    writer: MutexGuard<'a, Writer>,
}

impl<'a> FileTurn<'a> {
    pub fn new(store: &'a FileStore, writer: MutexGuard<'a, Writer>, lock: disk::Lock) -> Self {
        Self { store, writer, _lock: lock }
    }

    /// Deals with what a crashed writer may have left. A power cut can lose a commit's first page
    /// and keep later ones, so the first turn looks at all that lies beyond the head.
    pub fn begin(&mut self) -> Result<()> {
        if !self.writer.has_scanned || !self.store.is_settled()? {
            self.recover()?;
        }
        if !self.writer.has_scanned {
            // Whoever made the folder or its checkpoint may have been killed before syncing them.
            let (folder, is_new) = (&self.store.folder, self.store.head() == Position::default());
            if is_new {
                disk::sync_path(folder).at(folder)?;
            } else {
                disk::sync_folder(folder).at(folder)?;
            }
            self.writer.has_scanned = true;
        }
        Ok(())
    }

    pub fn file(&mut self, at: Position) -> Result<&File> {
        let file = match self.writer.file.take().filter(|(segment, _)| *segment == at.segment()) {
            Some(file) => file,
            None => {
                let path = self.store.segments.path(at);
                (at.segment(), disk::open(&path).at(&path)?)
            }
        };
        Ok(&self.writer.file.insert(file).1)
    }

    fn wants_padding(&mut self, at: Position, commit_bytes: usize, next: Position) -> Result<bool> {
        let is_small = commit_bytes <= SMALL_COMMIT_BYTES;
        self.writer.small_commits =
            if is_small { self.writer.small_commits.saturating_add(1) } else { 0 };
        let is_due = self.writer.small_commits > SMALL_COMMITS_BEFORE_PADDING
            && next.segment() == at.segment();
        Ok(is_due && self.store.read(at, commit_bytes)?.len() < commit_bytes)
    }
}

/// Takes back a write that failed, so that it is known not to be committed.
fn undo(file: &File, start: usize, end: usize) -> io::Result<()> {
    disk::zero(file, start..end.min(file.metadata()?.len() as usize))?;
    file.sync_data()
}

impl Turn for FileTurn<'_> {
    fn append(&mut self, at: Position, commit: &[u8], next: Position) -> Result<bool> {
        let store = self.store;
        if store.head() != at {
            return Ok(false);
        }
        let (start, end) = (at.offset_bytes(), at.offset_bytes() + commit.len());
        let wants_padding = self.wants_padding(at, commit.len(), next)?;
        let file = self.file(at)?;
        let unknown = |error: io::Error| {
            Error::UnknownOutcome(format!("{}: {error}", store.segments.path(at).display()))
        };

        // A crash from here on leaves bytes beyond the head, which recovery keeps if they are whole.
        if let Err(error) = file.write_all_at(commit, start as u64) {
            undo(file, start, end).map_err(unknown)?;
            return Err(error).at(&store.segments.path(at));
        }
        if wants_padding {
            // Only an optimisation: a full disk must not fail a commit that fitted.
            disk::zero(file, end..end + PADDING_BYTES).ok();
        }
        file.sync_data().map_err(unknown)?;
        if start == 0 {
            disk::sync_folder(&store.folder).map_err(unknown)?;
        }
        store.head.set_position(next);
        Ok(true)
    }

    fn append_all(&mut self, starts: &[Position], bytes: &[u8], next: Position) -> Result<bool> {
        let (store, path) = (self.store, self.store.segments.path(starts[0]));
        // Recovery counts on a sync after each commit, unless the whole file appears at once.
        if path.exists() || store.head() != starts[0] {
            let mut commits = split_commits(starts, bytes, next);
            return commits.try_fold(true, |is_on, (at, commit, next)| {
                Ok(is_on && self.append(at, commit, next)?)
            });
        }
        disk::replace(&path, bytes, disk::SHARED).at(&path)?;
        store.head.set_position(next);
        Ok(true)
    }

    fn erase(&mut self, bodies: &[(Position, usize)]) -> Result<()> {
        let store = self.store;
        for in_segment in bodies.chunk_by(|a, b| a.0.segment() == b.0.segment()) {
            let first = in_segment[0].0;
            let file = self.file(first)?;
            let zero = |(at, bytes): &(Position, usize)| {
                disk::zero(file, at.offset_bytes()..at.offset_bytes() + bytes)
            };
            in_segment
                .iter()
                .try_for_each(zero)
                .and_then(|()| file.sync_data())
                .at(&store.segments.path(first))?;
        }
        // A torn commit cannot be searched reliably, and nobody was told that it is stored.
        self.recover()?;
        for path in store.set_aside_files(true)? {
            let wipe = || {
                let file = disk::open(&path)?;
                disk::zero(&file, 0..file.metadata()?.len() as usize)?;
                file.sync_data()?;
                fs::remove_file(&path)
            };
            wipe().at(&path)?;
        }
        Ok(())
    }

    fn mark_erased_through(&mut self, seq: Seq) -> Result<()> {
        self.store.head.set_erased_through(seq);
        Ok(())
    }

    fn keep_note(&mut self, note: Note, text: &str) -> Result<()> {
        let path = self.store.folder.join(note.name());
        disk::replace(&path, text.as_bytes(), disk::SHARED).at(&path)
    }
}
