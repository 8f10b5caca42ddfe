//! What later records say of an earlier one. Nothing is ever updated, so this is all its state.

use whyledger_ledger::Result;
use whyledger_schema::{Action, Control, Kind, Seq, Visibility, cgp::frame_stem};

use crate::{
    SeqSet, Topic, View,
    layout::{MARKS, TOPICS},
};

/// What later records say of one record.
#[derive(Clone, Debug, Default)]
pub struct Marks {
    /// Every record that supersedes or targets it, in order, even beyond an as-of view.
    pub all: Vec<Seq>,
    /// The record that supersedes it.
    pub successor: Option<Seq>,
    /// The level that the last `visibility` record gave it.
    pub level: Option<Visibility>,
    /// The record that erased its body.
    pub erasure: Option<Seq>,
    /// Its gaps.
    pub gaps: Vec<Seq>,
    /// The parents that links gave it.
    pub late_parents: Vec<Seq>,
    /// Those of them that the importer worked out for itself.
    pub(crate) inferred_late_parents: Vec<Seq>,
    /// For a gap: the first acknowledgement.
    pub acknowledgement: Option<Seq>,
    /// For a gap, a token, a key or a hold: the record that closed, revoked or released it.
    pub ending: Option<Seq>,
    /// The holds placed on it by id, released or not.
    pub holds: Vec<Seq>,
    /// The `ledger.describe` records that target it.
    descriptions: Vec<Seq>,
}

impl Marks {
    #[inline]
    pub(crate) fn clear(&mut self) {
        if !self.all.is_empty() {
            *self = Self::default();
        }
    }
}

impl View {
    /// What later records say of `seq`.
    pub fn marks(&self, seq: Seq) -> Result<Marks> {
        let mut marks = Marks::default();
        self.read_marks(seq, &mut marks)?;
        Ok(marks)
    }

    /// The versions of the imported frame that has this id, or would have it, in order.
    fn frame_versions(&self, id: &str) -> Result<impl DoubleEndedIterator<Item = Result<Seq>>> {
        let stem = frame_stem(id);
        let runs =
            self.snapshot.postings(TOPICS, Topic::Versions(stem).key(self.snapshot.identity()), 0);
        let runs = runs.collect::<Result<Vec<_>>>()?.into_iter();
        let version = move |seq| self.id(seq).map(|id| (frame_stem(id) == stem).then_some(seq));
        let candidates = runs.flat_map(|postings| postings.within(&(0..self.horizon)).seqs());
        Ok(candidates.filter_map(move |seq| version(seq).transpose()))
    }

    /// The newest version of the imported frame that has this id, or would have it.
    pub fn latest_frame_version(&self, id: &str) -> Result<Option<Seq>> {
        self.frame_versions(id)?.next_back().transpose()
    }

    /// The other records that hold the text of `seq`, if it is an imported frame.
    pub fn other_versions(&self, seq: Seq) -> Result<Vec<Seq>> {
        if self.kind(seq)? != Kind::Evidence || self.control(seq)?.frame.is_none() {
            return Ok(Vec::new());
        }
        let mut versions = self.frame_versions(self.id(seq)?)?.collect::<Result<Vec<_>>>()?;
        versions.retain(|version| *version != seq);
        Ok(versions)
    }

    /// The imported documents that describe any of `records`, in order.
    pub fn sources(&self, records: &[Seq]) -> Result<Vec<Seq>> {
        let mut naming = SeqSet::default();
        for seq in records {
            naming.insert(*seq);
            naming.extend(self.marks(*seq)?.descriptions);
        }
        let mut sources = SeqSet::default();
        for seq in naming.iter() {
            sources.extend(self.control(seq)?.source);
        }
        Ok(sources.iter().collect())
    }

    /// The records that the imported document `source` describes, in order; none if it is no
    /// document. They, or the notes that name them, follow it in its commit.
    pub fn described_by(&self, source: Seq) -> Result<Vec<Seq>> {
        let (document, mut described) = (self.entry(source)?, SeqSet::default());
        let following = if document.control()?.document { source + 1..self.size() } else { 0..0 };
        for entry in following.map(|seq| self.entry(seq)) {
            let entry = entry?;
            if entry.recorded_at != document.recorded_at {
                break;
            }
            match entry.control()? {
                control if control.source != Some(source) => {}
                Control { action: Some(Action::Describe), targets, .. } => {
                    described.extend(targets)
                }
                Control { action: None, .. } => described.extend([entry.seq]),
                _ => {}
            }
        }
        Ok(described.iter().collect())
    }

    /// The records that supersede or target any of these sorted ones, in order.
    pub fn marks_on(&self, records: &[Seq]) -> Result<Vec<Seq>> {
        let mut marks = Vec::new();
        self.snapshot.join(MARKS, records, |_, mark| marks.push(mark))?;
        marks.sort_unstable();
        marks.dedup();
        Ok(marks)
    }

    #[inline]
    pub(crate) fn read_marks(&self, seq: Seq, marks: &mut Marks) -> Result<()> {
        marks.clear();
        self.snapshot.for_each_posting(MARKS, seq as u32, seq, |mark| marks.all.push(mark))?;
        (0..marks.all.len()).try_for_each(|index| self.apply_mark(seq, marks.all[index], marks))
    }

    fn apply_mark(&self, seq: Seq, mark: Seq, marks: &mut Marks) -> Result<()> {
        let traits = self.traits(mark)?;
        // Looking into the past never brings back what was erased or restricted.
        marks.level = traits.level().or(marks.level);
        let is_in_view = mark < self.horizon;
        match traits.action() {
            Some(Action::Erase) => marks.erasure = marks.erasure.or(Some(mark)),
            // A gap written with its record was known as soon as the record was.
            Some(Action::Gap)
                if is_in_view || self.entry(mark)?.recorded_at == self.entry(seq)?.recorded_at =>
            {
                marks.gaps.push(mark);
            }
            _ if !is_in_view => {}
            Some(Action::Acknowledge) => {
                marks.acknowledgement = marks.acknowledgement.or(Some(mark))
            }
            Some(Action::Link) if self.kind(seq)? != Kind::Audit => {
                let parent = traits.other_end(seq);
                marks.late_parents.push(parent);
                marks.inferred_late_parents.extend(traits.is_inferred_link().then_some(parent));
            }
            Some(
                Action::Link | Action::TokenRevoke | Action::ProducerKeyRevoke | Action::Release,
            ) => marks.ending = marks.ending.or(Some(mark)),
            Some(Action::Hold) => marks.holds.push(mark),
            Some(Action::Describe) => marks.descriptions.push(mark),
            None if self.entry(mark)?.links()?.supersedes == Some(seq) => {
                marks.successor = Some(mark)
            }
            _ => {}
        }
        Ok(())
    }
}
