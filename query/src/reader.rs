//! Reads records out of the log, a chunk at a time where it can, so that memory's latency overlaps.

use whyledger_ledger::{BodyBuffer, Entry, Error, Result};
use whyledger_schema::{
    Body, BodyState, Control, Hash, Record, RecordRef, Seq, Stamp, Stated,
    time::{self, Micros},
};

use crate::{Marks, SeqSet, Step, View};

/// How many records are fetched from memory together.
pub(crate) const CHUNK: usize = 64;
/// How many ids are remembered, each in the slot that its `seq` gives it.
const REMEMBERED_IDS: usize = 256;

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
    /// The records of one commit share their time, so it is seldom spelt anew.
    recorded_at: (Micros, String),
    control: String,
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
            parents: Vec::new(),
            late_parents: Vec::new(),
            recorded_at: (Micros::MIN, String::new()),
            control: String::new(),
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
        let step = step.into();
        self.assemble(&self.view.entry(step.seq)?, step.depth)
    }

    /// Shows `visit` the record at each of `steps`, with what later records say of it.
    pub fn for_each<E: From<Error>>(
        mut self,
        steps: impl IntoIterator<Item: Into<Step>>,
        mut visit: impl FnMut(&RecordRef<'_>, &Marks) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut steps, snapshot) = (steps.into_iter().map(Into::into), &self.view.snapshot);
        let (mut chunk, mut entries, mut strangers) =
            (Vec::with_capacity(CHUNK), Vec::new(), Vec::new());
        self.ids.resize(REMEMBERED_IDS, (Seq::MAX, ""));
        loop {
            chunk.clear();
            chunk.extend(steps.by_ref().take(CHUNK));
            if chunk.is_empty() {
                return Ok(());
            }
            snapshot.read_entries(chunk.iter().map(|step: &Step| step.seq), &mut entries)?;
            entries.iter().for_each(|entry| self.remember(entry));
            strangers.clear();
            for entry in &entries {
                strangers.extend(
                    entry
                        .links()?
                        .parents()
                        .take(CHUNK)
                        .filter(|parent| self.remembered(*parent).is_none()),
                );
            }
            snapshot.warm_heads(&strangers)?;
            for (entry, step) in entries.iter().zip(&chunk) {
                let (record, marks) = self.assemble(entry, step.depth)?;
                visit(&record, marks)?;
            }
        }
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

    #[inline]
    fn assemble(
        &mut self,
        entry: &Entry<'v>,
        depth: Option<u32>,
    ) -> Result<(RecordRef<'_>, &Marks)> {
        let (view, links) = (self.view, entry.links()?);
        view.read_marks(entry.seq, &mut self.marks)?;
        self.parents.clear();
        for parent in links.parents() {
            self.parents.push(self.id(parent)?);
        }
        self.late_parents.clear();
        for parent in &self.marks.late_parents {
            self.late_parents.push(view.id(*parent)?);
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
        let mut control = links.control;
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
        };
        Ok((record, &self.marks))
    }
}
