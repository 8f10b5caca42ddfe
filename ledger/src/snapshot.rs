//! The log at one moment, through its index. A snapshot never changes and holds no lock.

use std::{ops::RangeInclusive, sync::Arc};

use whyledger_schema::{Code, Hash, Seq};

use crate::{
    Entries, Entry, Error, Identity, Position, Result, Store,
    commit::entry_damage,
    entry::PREFIX_BYTES,
    index::{
        Column, Folder, LOOK_UPS, Layout, Postings, Run, TREE_LEVEL, Table, replay, stored_nodes,
    },
    merkle::{Frontier, Subtree, Subtrees},
};

const CACHE_LINE_BYTES: usize = 64;
const USUAL_HEAD_BYTES: usize = 3 * CACHE_LINE_BYTES + 1;
const USUAL_ENTRY_BYTES: usize = 7 * CACHE_LINE_BYTES + 1;

/// What every snapshot of one open log shares.
pub(crate) struct Source {
    pub store: Arc<dyn Store>,
    pub identity: Identity,
    pub layout: Layout,
    pub folder: Folder,
}

/// The first [`size`](Self::size) records of a log.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) source: Arc<Source>,
    /// Adjacent, from record 0.
    pub(crate) runs: Vec<Arc<Run>>,
    pub(crate) frontier: Frontier,
    /// The last erasure whose bodies the runs are sure not to reflect.
    pub(crate) erased_through: Seq,
}

impl Snapshot {
    pub(crate) fn empty(source: Arc<Source>) -> Self {
        Self {
            erased_through: source.store.erased_through(),
            source,
            runs: Vec::new(),
            frontier: Frontier::default(),
        }
    }

    pub(crate) fn push(&mut self, (run, frontier): (Run, Frontier)) {
        self.runs.push(Arc::new(run));
        self.frontier = frontier;
    }

    pub(crate) fn replace_from(&mut self, start: usize, merged: Run) {
        self.runs.truncate(start);
        self.runs.push(Arc::new(merged));
    }

    pub(crate) fn has_files(&self) -> bool {
        self.runs.iter().any(|run| run.inode.is_some())
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.source.store
    }

    /// Where the commit after this snapshot starts.
    #[inline]
    pub(crate) fn end(&self) -> Position {
        self.runs.last().map_or(Position::default(), |run| run.span.next_position())
    }

    #[inline]
    pub(crate) fn is_current(&self) -> bool {
        self.end() >= self.store().head() && self.erased_through == self.store().erased_through()
    }

    /// The number of records.
    #[inline]
    pub fn size(&self) -> Seq {
        self.runs.last().map_or(0, |run| run.span.end)
    }

    /// The root of the tree.
    pub fn root(&self) -> Hash {
        self.runs.last().map_or_else(|| self.frontier.root(), |run| Hash(run.span.root))
    }

    /// Who the ledger is.
    #[inline]
    pub fn identity(&self) -> &Identity {
        &self.source.identity
    }

    /// Reads from a run, or from its replacement if it proves damaged.
    #[inline(always)]
    pub(crate) fn read<'a, T>(
        &'a self,
        run: &'a Run,
        mut read: impl FnMut(&'a Run) -> Option<T>,
    ) -> Result<T> {
        match read(run) {
            Some(found) => Ok(found),
            None => read(self.replacement(run)?).ok_or_else(|| self.beyond_end(run.span.end)),
        }
    }

    #[cold]
    fn replacement<'a>(&self, run: &'a Run) -> Result<&'a Run> {
        if let Some(replacement) = run.replacement.get() {
            return Ok(replacement);
        }
        let span = run.span;
        // With its file gone, whoever next assembles a snapshot writes it anew.
        self.source.folder.remove(&(span.start..span.end));
        let frontier = Frontier::of(self, span.start)?;
        let (rebuilt, _) =
            replay(self, frontier, Position(span.first_commit), |size, _| size >= span.end)?;
        Ok(run.replacement.get_or_init(|| Box::new(rebuilt)))
    }

    #[cold]
    fn beyond_end(&self, seq: Seq) -> Error {
        Error::damage(
            Code::Incomplete,
            seq,
            None,
            "it is referred to, but the log does not hold it",
        )
    }

    /// The runs from the one that holds `seq` onwards. Most records are in the first few.
    #[inline]
    fn runs_from(&self, seq: Seq) -> &[Arc<Run>] {
        &self.runs[self.runs.iter().position(|run| seq < run.span.end).unwrap_or(self.runs.len())..]
    }

    #[inline]
    fn run_of(&self, seq: Seq) -> Result<&Run> {
        self.runs_from(seq).first().map(|run| &**run).ok_or_else(|| self.beyond_end(seq))
    }

    /// A record's word in a column.
    #[inline(always)]
    pub fn word(&self, column: Column, seq: Seq) -> Result<u64> {
        let run = self.run_of(seq)?;
        let row = (seq - run.span.start) as usize;
        self.read(run, |run| run.word(column, row))
    }

    /// What `table` holds under `key`, run by run, leaving out the runs before the record `from`.
    #[inline]
    pub fn postings(
        &self,
        table: Table,
        key: u32,
        from: Seq,
    ) -> impl DoubleEndedIterator<Item = Result<Postings<'_>>> {
        self.runs_from(from).iter().map(move |run| self.read(run, |run| run.find(table, key)))
    }

    /// Shows `visit` each record that the runs from `from` onwards filed under `key`.
    #[inline]
    pub fn for_each_posting(
        &self,
        table: Table,
        key: u32,
        from: Seq,
        mut visit: impl FnMut(Seq),
    ) -> Result<()> {
        for run in self.runs_from(from) {
            self.read(run, |run| run.find(table, key))?.seqs().for_each(&mut visit);
        }
        Ok(())
    }

    /// Whether `table` holds anything.
    #[inline]
    pub fn has_postings(&self, table: Table) -> bool {
        self.runs.iter().any(|run| run.has_postings(table))
    }

    /// Shows `visit` each of the sorted records `keys` with each later record filed under it.
    #[inline]
    pub fn join(&self, table: Table, keys: &[Seq], mut visit: impl FnMut(Seq, Seq)) -> Result<()> {
        let first = match keys {
            [] => return Ok(()),
            [only] => {
                return self.for_each_posting(table, *only as u32, *only, |seq| visit(*only, seq));
            }
            [first, ..] => first,
        };
        for run in self.runs_from(*first).iter().filter(|run| run.has_postings(table)) {
            let keys = &keys[..keys.partition_point(|key| *key < run.span.end)];
            self.find_each(run, table, keys.iter().map(|key| *key as u32), |index, found| {
                found.seqs().for_each(|seq| visit(keys[index], seq))
            })?;
        }
        Ok(())
    }

    /// Shows `visit` the index and postings of each of `keys` that has any in `run`.
    #[inline]
    fn find_each(
        &self,
        run: &Run,
        table: Table,
        mut keys: impl ExactSizeIterator<Item = u32>,
        mut visit: impl FnMut(usize, Postings<'_>),
    ) -> Result<()> {
        let (mut chunk, total) = ([0; LOOK_UPS], keys.len());
        for start in (0..total).step_by(LOOK_UPS) {
            let chunk = &mut chunk[..LOOK_UPS.min(total - start)];
            chunk.iter_mut().zip(&mut keys).for_each(|(slot, key)| *slot = key);
            // After damage part-way, the replacement goes on from the first key not yet shown.
            let mut done = 0;
            self.read(run, |run| {
                let from = done;
                run.find_each(table, &chunk[from..], |index, found| {
                    done = from + index + 1;
                    visit(start + from + index, Postings(found));
                })
            })?;
        }
        Ok(())
    }

    /// What the run that holds the record `seq` filed under `key`.
    #[inline]
    pub fn postings_beside(&self, table: Table, key: u32, seq: Seq) -> Result<Postings<'_>> {
        self.read(self.run_of(seq)?, |run| run.find(table, key))
    }

    /// What the run that holds the record `seq` filed under any of `keys`.
    pub fn range_beside(
        &self,
        table: Table,
        keys: RangeInclusive<u32>,
        seq: Seq,
    ) -> Result<Postings<'_>> {
        self.read(self.run_of(seq)?, |run| run.find_range(table, keys.clone()))
    }

    /// The record after the last in the run that holds `seq`.
    pub fn run_end(&self, seq: Seq) -> Result<Seq> {
        Ok(self.run_of(seq)?.span.end)
    }

    /// Where a record is stored, for a reader that asks memory for it well before decoding it.
    #[inline]
    pub fn position(&self, seq: Seq) -> Result<Position> {
        self.word(Column::POSITIONS, seq).map(Position)
    }

    /// The entry of `seq`, given its [`position`](Self::position).
    #[inline(always)]
    pub fn entry_at(&self, seq: Seq, position: Position) -> Result<Entry<'_>> {
        entry_at(self.store(), seq, position)
    }

    /// Has a whole entry of the usual size brought into the processor's cache, without waiting.
    #[inline]
    pub fn warm_entry(&self, position: Position) {
        self.warm(position, USUAL_ENTRY_BYTES);
    }

    /// The same for its head alone.
    #[inline]
    pub fn warm_head(&self, position: Position) {
        self.warm(position, USUAL_HEAD_BYTES);
    }

    #[inline(always)]
    fn warm(&self, position: Position, bytes: usize) {
        // Whoever goes on to read it meets the same failure.
        let stored = self.store().read(position, 0).unwrap_or_default();
        stored[..stored.len().min(bytes)]
            .iter()
            .step_by(CACHE_LINE_BYTES)
            .for_each(crate::prefetch);
    }

    /// For each index key: whether any stored id may have it. Asking one run about all keys is
    /// much faster than asking all runs about one.
    pub(crate) fn may_hold(&self, keys: &[u32]) -> Result<Vec<bool>> {
        let mut may_hold = vec![false; keys.len()];
        for run in &self.runs {
            self.find_each(run, Table::IDS, keys.iter().copied(), |index, _| {
                may_hold[index] = true
            })?;
        }
        Ok(may_hold)
    }

    /// The record with this id.
    pub fn find(&self, id: &str) -> Result<Option<Entry<'_>>> {
        self.find_by_key(self.identity().index_key(0, id), id)
    }

    #[inline]
    pub(crate) fn find_by_key(&self, key: u32, id: &str) -> Result<Option<Entry<'_>>> {
        self.runs.iter().for_each(|run| run.warm_key(Table::IDS, key));
        for postings in self.postings(Table::IDS, key, 0) {
            for seq in postings?.seqs() {
                // Most who look a record up go on to its parents.
                self.run_of(seq)?.warm_row(Column::extra(0), seq);
                let entry = self.entry(seq)?;
                if entry.header.id == id {
                    return Ok(Some(entry));
                }
            }
        }
        Ok(None)
    }
}

/// The stored entry of `seq`, which starts at `position`.
#[inline(always)]
pub(crate) fn entry_at(store: &dyn Store, seq: Seq, position: Position) -> Result<Entry<'_>> {
    let mut wanted_bytes = PREFIX_BYTES;
    loop {
        let bytes = store.read(position, wanted_bytes)?;
        wanted_bytes = match Entry::decode(bytes, seq, position) {
            Ok(entry) => return Ok(entry),
            Err(Some(needed_bytes)) if bytes.len() >= wanted_bytes => needed_bytes,
            Err(needed_bytes) => return Err(entry_damage(seq, position, needed_bytes.is_some())),
        };
    }
}

impl Entries for Snapshot {
    #[inline]
    fn entry(&self, seq: Seq) -> Result<Entry<'_>> {
        self.entry_at(seq, self.position(seq)?)
    }
}

impl Subtrees for Snapshot {
    type Error = Error;

    fn subtree(&self, Subtree { start, level }: Subtree) -> Result<Hash> {
        let last = start + (1 << level) - 1;
        let Some(height) = level.checked_sub(TREE_LEVEL) else {
            let mut frontier = Frontier::default();
            (start..=last).try_for_each(|seq| {
                self.entry(seq).map(|entry| frontier.push(Hash(*entry.hash)))
            })?;
            return Ok(frontier.root());
        };
        // A leaf completes its nodes from the lowest up, after all that earlier leaves completed.
        let run = self.run_of(last)?;
        let node = (stored_nodes(last) + u64::from(height) - stored_nodes(run.span.start)) as usize;
        let words: [u64; 4] = self
            .read(run, |run| run.column(Column::TREE, 4 * node..4 * node + 4)?.try_into().ok())?;
        Ok(Hash(bytemuck::cast(words)))
    }
}
