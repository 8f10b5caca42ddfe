//! Reads records out of the log, a chunk at a time where it can, so that memory's latency overlaps.

use whyledger_ledger::{BodyBuffer, Entry, Error, Links, Position, Result};
use whyledger_schema::{
    Body, BodyState, Control, Hash, Record, RecordRef, Seq, Stamp, Stated,
    time::{self, Micros},
};

use crate::{Marks, SeqSet, Step, View, layout::MARKS};

/// How many records are fetched from memory together.
const CHUNK: usize = 32;
/// How many records ahead of its turn a record's parents are asked for.
const PARENTS_AHEAD: usize = 6;
/// How many ids are remembered, each in the slot that its `seq` gives it.
const REMEMBERED_IDS: usize = 128;

/// Reads record after record into the same buffers.
pub struct Reader<'v> {
    view: &'v View,
    /// The records that go without their body, whatever the reader's clearance.
    withheld: Option<&'v SeqSet>,
    marks: Marks,
    buffer: BodyBuffer,
    /// A record's parents are mostly among the records read with it.
    ids: Vec<(Seq, &'v str)>,
    parents: Vec<&'v str>,
    late_parents: Vec<&'v str>,
    inferred_parents: Vec<&'v str>,
    /// The records of one commit share their time, so it is seldom spelt anew.
    recorded_at: (Micros, String),
    control: String,
    chunk: Chunk<'v>,
}

/// Records that are fetched together.
#[derive(Default)]
struct Chunk<'v> {
    steps: Vec<(Step, Position)>,
    /// Those of the next chunk. Memory is asked for one at each record of this, so that the waiting
    /// overlaps with the work.
    upcoming: Vec<(Step, Position)>,
    /// The parents that are not among the records, last first, each with the index of its child.
    parents: Vec<(usize, Position)>,
    entries: Vec<Entry<'v>>,
    links: Vec<Links<'v>>,
    /// Those that have any marks; most have none.
    marked: Vec<Seq>,
    seqs: Vec<Seq>,
}

impl View {
    /// A reader of this view's records.
    pub fn reader(&self) -> Reader<'_> {
        Reader {
            view: self,
            withheld: None,
            marks: Marks::default(),
            buffer: BodyBuffer::default(),
            ids: Vec::new(),
            parents: Vec::with_capacity(8),
            late_parents: Vec::new(),
            inferred_parents: Vec::new(),
            recorded_at: (Micros::MIN, String::with_capacity(32)),
            control: String::new(),
            chunk: Chunk::default(),
        }
    }

    /// One record.
    pub fn record(&self, step: impl Into<Step>) -> Result<Record> {
        self.reader().read(step).map(|(record, _)| Record::from(&record))
    }

    /// The records at these steps, each read when it is asked for.
    pub fn records(
        &self,
        steps: impl IntoIterator<Item: Into<Step>>,
    ) -> impl Iterator<Item = Result<Record>> {
        let mut reader = self.reader();
        steps
            .into_iter()
            .map(move |step| reader.read(step).map(|(record, _)| Record::from(&record)))
    }
}

impl<'v> Reader<'v> {
    /// Reads `records` as if they were above the reader's clearance.
    pub fn withholding(self, records: &'v SeqSet) -> Self {
        Self { withheld: Some(records), ..self }
    }

    /// The record at `step`, and what later records say of it.
    pub fn read(&mut self, step: impl Into<Step>) -> Result<(RecordRef<'_>, &Marks)> {
        let Step { seq, depth } = step.into();
        let entry = self.view.entry(seq)?;
        self.view.read_marks(seq, &mut self.marks)?;
        self.assemble(&entry, &entry.links()?, depth)
    }

    /// Shows `visit` the record at each of `steps`, with what later records say of it, for as long
    /// as it returns `true`. Tells whether it always did.
    pub fn for_each<E: From<Error>>(
        &mut self,
        steps: impl IntoIterator<Item: Into<Step>>,
        mut visit: impl FnMut(&RecordRef<'_>, &Marks) -> Result<bool, E>,
    ) -> Result<bool, E> {
        let (mut steps, mut chunk) =
            (steps.into_iter().map(Into::into).fuse(), std::mem::take(&mut self.chunk));
        let snapshot = &*self.view.snapshot;
        let mut locate = |located: &mut Vec<(Step, Position)>| {
            located.clear();
            located.reserve(CHUNK);
            located.extend(steps.by_ref().take(CHUNK).map(|step| (step, Position::default())));
            located.iter_mut().try_for_each(|(step, position)| {
                snapshot.position(step.seq).map(|found| *position = found)
            })
        };
        locate(&mut chunk.upcoming)?;
        chunk.upcoming.iter().for_each(|(_, position)| snapshot.warm_entry(*position));
        while !chunk.upcoming.is_empty() {
            std::mem::swap(&mut chunk.steps, &mut chunk.upcoming);
            locate(&mut chunk.upcoming)?;
            self.fetch(&mut chunk)?;
            for (index, (step, _)) in chunk.steps.iter().enumerate() {
                while let Some((_, parent)) =
                    chunk.parents.pop_if(|(child, _)| *child <= index + PARENTS_AHEAD)
                {
                    snapshot.warm_head(parent);
                }
                chunk.upcoming.get(index).inspect(|(_, position)| snapshot.warm_entry(*position));
                match chunk.marked.contains(&step.seq) {
                    true => self.view.read_marks(step.seq, &mut self.marks)?,
                    false => self.marks.clear(),
                }
                let (record, marks) =
                    self.assemble(&chunk.entries[index], &chunk.links[index], step.depth)?;
                if !visit(&record, marks)? {
                    return Ok(false);
                }
            }
        }
        self.chunk = chunk;
        Ok(true)
    }

    /// Reads the entries of a chunk's steps, and finds their other parents and their marks.
    fn fetch(&mut self, chunk: &mut Chunk<'v>) -> Result<()> {
        let (snapshot, Chunk { steps, parents, entries, links, seqs, marked, .. }) =
            (&self.view.snapshot, chunk);
        self.ids.resize(REMEMBERED_IDS, (Seq::MAX, ""));
        entries.clear();
        entries.reserve(steps.len());
        links.clear();
        links.reserve(steps.len());
        for (step, position) in steps.iter() {
            entries.push(snapshot.entry_at(step.seq, *position)?);
        }
        for entry in entries.iter() {
            self.remember(entry);
            links.push(entry.links()?);
        }
        parents.clear();
        parents.reserve(CHUNK);
        for (child, links) in links.iter().enumerate().rev() {
            for parent in
                links.parents().take(CHUNK).filter(|parent| self.remembered(*parent).is_none())
            {
                parents.push((child, snapshot.position(parent)?));
            }
        }

        seqs.clear();
        seqs.extend(steps.iter().map(|(step, _)| step.seq));
        seqs.sort_unstable();
        marked.clear();
        snapshot
            .join(MARKS, seqs, |seq, _| marked.extend((marked.last() != Some(&seq)).then_some(seq)))
    }

    #[inline]
    fn remember(&mut self, entry: &Entry<'v>) {
        if let Some(slot) = self.ids.get_mut(entry.seq as usize % REMEMBERED_IDS) {
            *slot = (entry.seq, entry.header.id);
        }
    }

    #[inline]
    fn remembered(&self, seq: Seq) -> Option<&'v str> {
        self.ids.get(seq as usize % REMEMBERED_IDS).filter(|slot| slot.0 == seq).map(|slot| slot.1)
    }

    #[inline]
    fn id(&self, seq: Seq) -> Result<&'v str> {
        self.remembered(seq).map_or_else(|| self.view.id(seq), Ok)
    }

    fn read_inferred_parents(&mut self, entry: &Entry<'v>) -> Result<()> {
        let control = entry.control()?;
        // A link's control section speaks of its child's parent.
        let own = control.inferred.iter().filter(|_| control.action.is_none());
        for parent in own.chain(&self.marks.inferred_late_parents) {
            self.inferred_parents.push(self.id(*parent)?);
        }
        Ok(())
    }

    #[inline(always)]
    fn assemble(
        &mut self,
        entry: &Entry<'v>,
        links: &Links<'v>,
        depth: Option<u32>,
    ) -> Result<(RecordRef<'_>, &Marks)> {
        let view = self.view;
        self.parents.clear();
        for parent in links.parents() {
            self.parents.push(self.id(parent)?);
        }
        self.late_parents.clear();
        for parent in &self.marks.late_parents {
            self.late_parents.push(view.id(*parent)?);
        }
        self.inferred_parents.clear();
        if !self.marks.inferred_late_parents.is_empty() || links.control.contains("\"inferred\"") {
            self.read_inferred_parents(entry)?;
        }
        let supersedes = links.supersedes.map(|seq| self.id(seq)).transpose()?;
        let successor = self.marks.successor.map(|seq| self.id(seq)).transpose()?;
        if self.recorded_at.0 != entry.recorded_at {
            self.recorded_at.0 = entry.recorded_at;
            self.recorded_at.1.clear();
            time::write(&mut self.recorded_at.1, entry.recorded_at);
        }

        let is_withheld = self.withheld.is_some_and(|withheld| withheld.contains(entry.seq));
        let (state, body) = match view.body(entry, &self.marks, &mut self.buffer)? {
            (BodyState::Present(_), _) if is_withheld => (BodyState::Hidden, Body::default()),
            body => body,
        };
        let mut control = if view.is_beyond_role(entry) { "" } else { links.control };
        // An outcome's control section repeats a part of its body.
        if !control.is_empty()
            && entry.header.kind == "outcome"
            && (is_withheld || !view.may_read(entry, &self.marks))
        {
            self.control = Control { correct: None, ..entry.control()? }.to_text();
            control = &self.control;
        }
        let level = self.marks.level.unwrap_or(entry.header.visibility);
        let record = RecordRef {
            stated: Stated { header: entry.header, supersedes, parents: &self.parents },
            body,
            stamp: Stamp { seq: entry.seq, hash: Hash(*entry.hash), level, body: state, depth },
            recorded_at: &self.recorded_at.1,
            control,
            successor,
            late_parents: &self.late_parents,
            inferred_parents: &self.inferred_parents,
        };
        Ok((record, &self.marks))
    }
}
