//! Computes each record's hashes again, on every core, ahead of the audit that takes them in order.

use std::{
    num::NonZero,
    ops::Range,
    panic::resume_unwind,
    sync::mpsc::{SyncSender, sync_channel},
    thread,
};

use whyledger_schema::{Hash, Seq, hashing::Hasher};

use crate::{
    BodyBuffer, Entries, Entry, Error, Position, Result, Store, commit::Commit, snapshot::entry_at,
};

/// The cores share this much of the log at a time.
const WAVE_BYTES: usize = 8 << 20;

pub(super) struct Rehashed {
    /// Whether its body can be read.
    pub has_body: bool,
    /// Its statement, if its body and its leaf match their hashes.
    pub statement: Result<Hash, Box<Error>>,
}

pub(super) struct Rehasher<'a> {
    store: &'a dyn Store,
    hasher: Hasher,
    /// Those of the entries found so far.
    positions: Vec<Position>,
}

impl Entries for Rehasher<'_> {
    #[inline(always)]
    fn entry(&self, seq: Seq) -> Result<Entry<'_>> {
        entry_at(self.store, seq, self.positions[seq as usize])
    }
}

impl<'a> Rehasher<'a> {
    pub fn new(store: &'a dyn Store, origin: &str) -> Self {
        Self { store, hasher: Hasher::new(origin), positions: Vec::new() }
    }

    /// Lets `audit` take the records of `commits` one by one. They follow those of the last call.
    pub fn ahead(
        &mut self,
        commits: Range<Position>,
        audit: impl FnOnce(&mut dyn FnMut() -> Result<Rehashed>) -> Result<()>,
    ) -> Result<()> {
        let (parts, to_audit) = sync_channel(8);
        thread::scope(|scope| {
            let mut finder = Some(scope.spawn(move || self.find(commits, &parts)));
            let mut records = to_audit.into_iter().flatten();
            // The two read the same bytes, so the audit meets first whatever stops the finder.
            audit(&mut move || {
                records.next().ok_or_else(|| {
                    let ended = finder
                        .take()
                        .map(|finder| finder.join().unwrap_or_else(|panic| resume_unwind(panic)));
                    ended.and_then(Result::err).unwrap_or(Error::Replaced)
                })
            })
        })
    }

    fn find(&mut self, commits: Range<Position>, parts: &SyncSender<Vec<Rehashed>>) -> Result<()> {
        let (mut at, mut done, mut wave_bytes) = (commits.start, self.positions.len(), 0);
        let mut found = Ok(());
        while at < commits.end && found.is_ok() {
            found = Commit::read(self.store, at, self.positions.len() as Seq).and_then(|commit| {
                at = commit.next();
                commit.for_each(|entry| {
                    self.positions.push(entry.position());
                    wave_bytes += entry.size_bytes();
                    if wave_bytes >= WAVE_BYTES {
                        self.send_wave(done, parts)?;
                        (done, wave_bytes) = (self.positions.len(), 0);
                    }
                    Ok(())
                })
            });
        }
        self.send_wave(done, parts).and(found)
    }

    /// Rehashes the records found from `start` onwards. Fails if the audit has ended.
    fn send_wave(&self, start: usize, parts: &SyncSender<Vec<Rehashed>>) -> Result<()> {
        let (end, cores) =
            (self.positions.len(), thread::available_parallelism().map_or(1, NonZero::get));
        let share = (end - start).div_ceil(cores).max(1);
        let rehash = move |first: usize| {
            let (mut hasher, mut buffer) = (self.hasher.clone(), BodyBuffer::default());
            Vec::from_iter((first..end.min(first + share)).map(|seq| {
                let mut has_body = true;
                let statement = self
                    .rehash(seq as Seq, &mut hasher, &mut buffer, &mut has_body)
                    .map_err(Box::new);
                Rehashed { has_body, statement }
            }))
        };
        thread::scope(|scope| {
            let others = Vec::from_iter(
                (start..end).step_by(share).skip(1).map(|first| scope.spawn(move || rehash(first))),
            );
            let others = others
                .into_iter()
                .map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
            [rehash(start)]
                .into_iter()
                .chain(others)
                .try_for_each(|part| parts.send(part).or(Err(Error::Stopped)))
        })
    }

    fn rehash(
        &self,
        seq: Seq,
        hasher: &mut Hasher,
        buffer: &mut BodyBuffer,
        has_body: &mut bool,
    ) -> Result<Hash> {
        let entry = self.entry(seq)?;
        match entry.body(buffer) {
            Some((salt, body)) if hasher.body(&salt, &body).0 == *entry.body_digest => {}
            Some(_) => return Err(entry.damage("its body does not match its digest")),
            None => *has_body = false,
        }
        let leaf = self.leaf_of(&entry, hasher)?;
        if hasher.leaf(&leaf).0 == *entry.hash {
            Ok(leaf.statement)
        } else {
            Err(entry.damage("it does not match its hash"))
        }
    }
}
