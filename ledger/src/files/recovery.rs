//! Finds the end of the log after a crash.
//!
//! Each commit is synced before the next is written, so only the last can be torn. Whole commits
//! beyond the head are kept. A torn one is set aside, unless a later commit or a checkpoint shows
//! that it was once whole: then it is damage, and nothing is changed.

use std::os::unix::fs::FileExt;

use whyledger_schema::{Code, Seq};

use super::{SET_ASIDE, disk, turn::FileTurn};
use crate::{
    Checkpoint, Error, Note, Position, Result, Store,
    commit::{Commit, CommitHeader, MAGIC},
    error::AtPath,
};

impl<'a> FileTurn<'a> {
    pub(super) fn recover(&mut self) -> Result<()> {
        let torn = self.find_end()?;
        self.set_aside(torn)
    }

    /// A torn commit lies beyond the head, so reading can go on while a full disk has no room for its copy.
    pub(super) fn recover_for_reading(&mut self) -> Result<()> {
        let torn = self.find_end()?;
        self.set_aside(torn).or(Ok(()))
    }

    /// Moves the head past every whole commit, and gives the torn bytes beyond.
    fn find_end(&mut self) -> Result<&'a [u8]> {
        let store = self.store;
        let head = store.head.position().unwrap_or_default();
        let (mut end, mut last) = (head, None);
        while let Some(commit) = Commit::peek(store, end)?.filter(|commit| !commit.is_cut_off()) {
            (end, last) = (commit.next(), Some(commit));
        }
        let torn = last
            .filter(|commit| !commit.is_whole() && self.leftovers(end).is_ok_and(<[u8]>::is_empty));
        let end = torn.map_or(end, |commit| commit.position);

        let leftovers = self.leftovers(end)?;
        let has_later_segment = !store.read(Position::start_of(end.segment() + 1), 1)?.is_empty();
        if !leftovers.is_empty() || has_later_segment {
            self.check_torn(end, leftovers, has_later_segment)?;
        }
        if let Some(commit) = last.filter(|_| torn.is_none() && store.head.check_writable().is_ok())
        {
            // Its writer was killed before the sync, or that failed. After a failed sync the kernel
            // takes the pages for clean, so they are written again.
            let (at, size) = (commit.position, commit.header.size_bytes());
            let (bytes, file) = (store.read(at, size)?[..size].to_vec(), self.file(at)?);
            file.write_all_at(&bytes, at.offset_bytes() as u64)
                .and_then(|()| file.sync_data())
                .and_then(|()| disk::sync_folder(&store.folder))
                .at(&store.segments.path(at))?;
        }
        store.head.set_position(end);
        Ok(leftovers)
    }

    /// What the segment holds from `at` onwards, less the zeroes at its end.
    fn leftovers(&self, at: Position) -> Result<&'a [u8]> {
        let bytes = self.store.segments.read_to_end(at)?;
        Ok(&bytes[..bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)])
    }

    fn check_torn(&self, at: Position, leftovers: &[u8], has_later_segment: bool) -> Result<()> {
        let seq = match CommitHeader::decode(leftovers)? {
            Some(header) => header.first_seq,
            None => self.records_before(at)?,
        };
        let is_header = |offset: usize| {
            offset > 0 && matches!(CommitHeader::decode(&leftovers[offset..]), Ok(Some(_)))
        };
        let has_later_commit =
            has_later_segment || memchr::memmem::find_iter(leftovers, MAGIC).any(is_header);
        let checkpoint =
            self.store.note(Note::Checkpoint)?.map(|note| Checkpoint::parse_unverified(&note));
        let may_be_signed =
            checkpoint.is_some_and(|checkpoint| checkpoint.map_or(true, |c| c.size > seq));
        if has_later_commit || may_be_signed {
            // Reading it as a committed one says what is wrong, and at which record first.
            Commit::read(self.store, at, self.records_before(at)?)?
                .for_each(|entry| entry.links().map(drop))?;
            return Err(Error::damage(
                Code::Altered,
                seq,
                at,
                "a body in its commit fails its checksum",
            ));
        }
        Ok(())
    }

    fn records_before(&self, end: Position) -> Result<Seq> {
        let (mut at, mut seq) = (Position::default(), 0);
        while at < end {
            let commit = Commit::read(self.store, at, seq)?;
            // With the head lost, what looked like a torn end may be damage further back.
            commit.for_each(|_| Ok(()))?;
            (at, seq) = (commit.next(), commit.header.end_seq());
        }
        Ok(seq)
    }

    fn set_aside(&mut self, torn: &[u8]) -> Result<()> {
        let (store, at) = (self.store, self.store.head());
        if torn.is_empty() || store.head.check_writable().is_err() {
            return Ok(());
        }
        let name = format!(
            "{SET_ASIDE}{}-{}-{:016x}",
            at.segment(),
            at.offset_bytes(),
            crate::checksum(0, torn)
        );
        let copy = store.folder.join(name);
        disk::replace(&copy, torn, disk::SHARED).at(&copy)?;
        // Zeroed, not cut off: other processes may have the file mapped.
        let file = self.file(at)?;
        let span = at.offset_bytes()..at.offset_bytes() + torn.len();
        disk::zero(file, span).and_then(|()| file.sync_data()).at(&store.segments.path(at))
    }
}
