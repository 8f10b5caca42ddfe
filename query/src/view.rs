//! The ledger at one moment, as one reader may see it. Every body is read through here.

use std::{str::FromStr, sync::Arc};

use whyledger_ledger::{BodyBuffer, Entries, Entry, Log, Result, Snapshot};
use whyledger_schema::{
    Action, Body, BodyState, Control, GapCode, Kind, Seq, Visibility,
    time::{self, Micros},
};

use crate::{
    Marks, Topic,
    layout::{TOPICS, TRAITS, Traits},
};

/// The records whose restricted bodies a reader has read.
pub type Reads = parking_lot::Mutex<Vec<Seq>>;

/// A moment in a ledger's past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AsOf {
    /// Just after this record was appended.
    Seq(Seq),
    /// This instant, against `recordedAt`.
    Time(Micros),
}

impl FromStr for AsOf {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse()
            .map(Self::Seq)
            .or_else(|_| time::latest(text).map(Self::Time))
            .map_err(|why| format!("expected a seq or a time; {why}"))
    }
}

/// The ledger at one moment, as one reader may see it. It holds no lock.
#[derive(Clone)]
pub struct View {
    log: Arc<Log>,
    pub(crate) snapshot: Arc<Snapshot>,
    clearance: Visibility,
    /// Whether this reader may see what the ledger records of refusals, tokens, reads and holds.
    audits: bool,
    /// Where restricted bodies are noted as they are read, if this reader's reads go on record.
    reads: Option<Arc<Reads>>,
    /// The records from here on are not known yet, though their erasures and levels apply.
    pub(crate) horizon: Seq,
}

impl View {
    /// The ledger as it stands.
    #[inline]
    pub fn latest(log: &Arc<Log>, clearance: Visibility) -> Result<Self> {
        Ok(Self::new(log, log.snapshot()?, clearance))
    }

    /// The ledger as `snapshot` has it.
    pub fn new(log: &Arc<Log>, snapshot: Arc<Snapshot>, clearance: Visibility) -> Self {
        Self {
            log: log.clone(),
            horizon: snapshot.size(),
            snapshot,
            clearance,
            audits: true,
            reads: None,
        }
    }

    /// The ledger as it was known then. What has since been erased or restricted stays so.
    pub fn as_of(mut self, moment: AsOf) -> Result<Self> {
        self.horizon = match moment {
            AsOf::Seq(seq) => seq.saturating_add(1).min(self.horizon),
            AsOf::Time(at) => self.first_recorded_after(at)?,
        };
        Ok(self)
    }

    pub(crate) fn first_recorded_after(&self, at: Micros) -> Result<Seq> {
        let (mut low, mut high) = (0, self.horizon);
        while low < high {
            let middle = low.midpoint(high);
            (low, high) = if self.entry(middle)?.recorded_at <= at {
                (middle + 1, high)
            } else {
                (low, middle)
            };
        }
        Ok(low)
    }

    /// Notes in `reads` each restricted body that is read from now on.
    #[doc(hidden)]
    pub fn noting(self, reads: Option<Arc<Reads>>) -> Self {
        Self { reads, ..self }
    }

    /// The same moment, for a reader with this clearance, who may audit or not.
    #[doc(hidden)]
    pub fn for_reader(self, clearance: Visibility, audits: bool) -> Self {
        Self { clearance, audits, ..self }
    }

    /// The number of records in view.
    pub fn size(&self) -> Seq {
        self.horizon
    }

    /// The log beneath, for proofs.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    #[inline]
    pub(crate) fn entry(&self, seq: Seq) -> Result<Entry<'_>> {
        self.snapshot.entry(seq)
    }

    /// The id of a record.
    pub fn id(&self, seq: Seq) -> Result<&str> {
        self.snapshot.id(seq)
    }

    #[inline]
    pub(crate) fn traits(&self, seq: Seq) -> Result<Traits> {
        self.snapshot.word(TRAITS, seq).map(Traits)
    }

    /// The kind of a record.
    pub fn kind(&self, seq: Seq) -> Result<Kind> {
        Ok(self.traits(seq)?.kind())
    }

    /// The control section of a record.
    pub fn control(&self, seq: Seq) -> Result<Control> {
        self.entry(seq)?.control()
    }

    /// The records filed under `topic` from `from` onwards, in order. A few others may be among
    /// them, so callers check what they read.
    pub fn candidates(&self, topic: Topic<'_>, from: Seq) -> Result<Vec<Seq>> {
        let mut seqs = Vec::new();
        for postings in self.snapshot.postings(TOPICS, topic.key(self.snapshot.identity()), from) {
            seqs.extend(postings?.within(&(from..self.horizon)).seqs());
        }
        Ok(seqs)
    }

    /// The ledger's own records on `topic`, in order, with their control sections.
    pub fn actions(&self, topic: Topic<'_>) -> Result<Vec<(Seq, Control)>> {
        let mut found = Vec::new();
        for seq in self.candidates(topic, 0)? {
            let control = self.control(seq)?;
            let names = |name| {
                [&control.fingerprint, &control.producer]
                    .iter()
                    .any(|held| held.as_deref() == Some(name))
            };
            let is_match = match topic {
                Topic::Action(action) => control.action == Some(action),
                Topic::Naming(action, name) => control.action == Some(action) && names(name),
                Topic::Holding(name) => control.action.is_none() && names(name),
                Topic::Prefix(name) => control.prefixes.iter().any(|(prefix, _)| prefix == name),
                Topic::Successors | Topic::DamagedBodies | Topic::Versions(_) => false,
            };
            found.extend(is_match.then_some((seq, control)));
        }
        Ok(found)
    }

    /// Whether the first of two opposite actions is the last that named `name`.
    pub fn is_switched_on(&self, [on, off]: [Action; 2], name: &str) -> Result<bool> {
        let last = |action| -> Result<Option<Seq>> {
            Ok(self.actions(Topic::Naming(action, name))?.last().map(|(seq, _)| *seq))
        };
        Ok(last(on)? > last(off)?)
    }

    /// Whether the ledger has ever done `action`.
    pub fn has_action(&self, action: Action) -> Result<bool> {
        let mut seqs = self.candidates(Topic::Action(action), 0)?.into_iter();
        seqs.try_fold(false, |found, seq| Ok(found || self.traits(seq)?.action() == Some(action)))
    }

    /// The record with exactly this id.
    pub fn seq_of(&self, id: &str) -> Result<Option<Seq>> {
        Ok(self.snapshot.find(id)?.map(|entry| entry.seq).filter(|seq| *seq < self.horizon))
    }

    /// The records that `name` stands for as a qualified name, by the prefixes of every imported
    /// document.
    pub fn expand(&self, name: &str) -> Result<Vec<Seq>> {
        let (prefix, local) = name.split_once(':').unwrap_or(("", name));
        let declared = self
            .actions(Topic::Prefix(prefix))?
            .into_iter()
            .flat_map(|(_, control)| control.prefixes);
        let mut starts: Vec<_> =
            declared.filter(|(name, _)| name == prefix).map(|(_, start)| start).collect();
        starts.sort_unstable();
        starts.dedup();
        starts.into_iter().filter_map(|start| self.seq_of(&(start + local)).transpose()).collect()
    }

    /// The one place that decides whether this reader may have a body.
    #[inline]
    pub(crate) fn may_read(&self, entry: &Entry<'_>, marks: &Marks) -> bool {
        marks.level.unwrap_or(entry.header.visibility) <= self.clearance
            && !self.is_beyond_role(entry)
    }

    /// Without the right to audit, a reader gets only those of the ledger's own records that come
    /// attached to a walk or are needed to check a signature.
    #[inline]
    pub(crate) fn is_beyond_role(&self, entry: &Entry<'_>) -> bool {
        let is_open = |control: Control| match control.action {
            Some(Action::Gap) => control.code != Some(GapCode::Refused),
            None
            | Some(
                Action::Acknowledge
                | Action::Erase
                | Action::Create
                | Action::Keys
                | Action::ProducerKeyAdd
                | Action::ProducerKeyRevoke
                | Action::Signature
                | Action::CgpTrust
                | Action::CgpRevoke,
            ) => true,
            Some(_) => false,
        };
        !self.audits && entry.header.kind == "audit" && !entry.control().is_ok_and(is_open)
    }

    /// The one way to a body.
    #[inline(always)]
    pub(crate) fn body<'b>(
        &self,
        entry: &Entry<'_>,
        marks: &Marks,
        buffer: &'b mut BodyBuffer,
    ) -> Result<(BodyState, Body<'b>)> {
        let without = |state| Ok((state, Body::default()));
        if marks.erasure.is_some() {
            return without(BodyState::Erased);
        }
        if !self.may_read(entry, marks) {
            return without(BodyState::Hidden);
        }
        if let Some(reads) = self
            .reads
            .as_ref()
            .filter(|_| marks.level.unwrap_or(entry.header.visibility) == Visibility::Restricted)
        {
            reads.lock().push(entry.seq);
        }
        match entry.body(buffer) {
            Some((salt, body)) => Ok((BodyState::Present(salt), body)),
            None if self.is_erased_by_now(entry.seq)? => without(BodyState::Erased),
            None => {
                Err(entry
                    .damage("its body is altered or missing, and no erasure accounts for that"))
            }
        }
    }

    /// An erasure is committed before it zeroes anything, but may be newer than this view.
    #[cold]
    fn is_erased_by_now(&self, seq: Seq) -> Result<bool> {
        Ok(Self::latest(&self.log, self.clearance)?.marks(seq)?.erasure.is_some())
    }
}
