//! The rules of one record that need the ledger: its id, its parents and its producer's rights.

use std::{rc::Rc, sync::Arc};

use whyledger_ledger::{BodyBuffer, Entries, Entry, Parent, Sealed};
use whyledger_query::Marks;
use whyledger_schema::{
    Code, Control, Draft, Fault, GapCode, Hash, Kind, ProducerType, Receipt, Seq, Stated,
    Visibility,
    json::excerpt,
    time::{self, Micros, SECOND},
};

use super::{Admission, NewGap};
use crate::{Result, append::batch::SignedGroup, roster};

/// Up to this many marks are read again faster than they are remembered.
const FEW_MARKS: usize = 8;
/// How far clocks may disagree before that is a gap.
const CLOCK_TOLERANCE: Micros = 60 * SECOND;
const PRODUCER: &str = "/provenance/producedBy";

pub(super) enum Verdict {
    Accepted(Receipt),
    Refused(Fault),
    NoParent,
}

/// Where `record` names the parent `id`.
pub(super) fn parent_pointer(record: &Draft, id: &str) -> String {
    match record.listed_position(id) {
        Some(position) => format!("/provenance/derivedFrom/{position}"),
        None => "/supersedes".into(),
    }
}

impl Admission<'_, '_> {
    /// Stages one record if it is new and allowed. `control` is an importer's.
    pub(super) fn stage(
        &mut self,
        record: &Sealed,
        may_be_stored: bool,
        signed: Option<&(Arc<SignedGroup>, u32)>,
        mut control: Option<Control>,
    ) -> Result<Verdict> {
        if let Some(fault) = self.check_producer(record)? {
            return Ok(Verdict::Refused(fault));
        }
        if let Some(stored) = self.transaction.find_if(record.id(), may_be_stored)? {
            // The signature's record, once staged, has said which of its statements are retries.
            let signature = signed.and_then(|(group, _)| {
                self.signatures
                    .get(&group.line.value)
                    .filter(|staged| Arc::ptr_eq(&staged.1, group))
            });
            if signature.is_some_and(|(by, _)| stored.seq > *by) {
                return Ok(Verdict::Refused(Fault::new(
                    Code::Conflict,
                    "/id",
                    "a signed record's id comes twice in its batch",
                )));
            }
            return self.retry(record, &stored);
        }

        self.parents.clear();
        let (mut superseded, mut later_parent) = (None, None);
        for id in record.derived_from() {
            let Some(parent) = self.transaction.find(id)? else { return Ok(Verdict::NoParent) };
            if Kind::of(parent.header.kind).is_bookkeeping() {
                let why = format!(
                    "{} is of kind \"{}\", which is no part of any lineage",
                    excerpt(id),
                    parent.header.kind
                );
                return Ok(Verdict::Refused(Fault::new(
                    Code::AuditParent,
                    parent_pointer(record, id),
                    why,
                )));
            }
            let is_superseded = record.supersedes() == Some(id);
            let fault = if is_superseded { self.check_superseding(record, &parent)? } else { None };
            if let Some(fault) = fault
                .map_or_else(|| self.check_level_change(record, &parent), |fault| Ok(Some(fault)))?
            {
                return Ok(Verdict::Refused(fault));
            }
            superseded = superseded.or(is_superseded.then_some(parent.seq));
            later_parent = later_parent.or_else(|| {
                let is_guess = || {
                    self.forgives_guesses
                        && control
                            .as_ref()
                            .is_some_and(|control| control.inferred.contains(&parent.seq))
                };
                (is_inverted(record.produced_at(), &parent) && !is_guess()).then_some(id)
            });
            self.parents.push(Parent { seq: parent.seq, hash: Hash(*parent.hash) });
        }

        match self.check_signature(record, signed)? {
            Ok(None) => {}
            Ok(signed) => control.get_or_insert_default().signed = signed,
            Err(fault) => return Ok(Verdict::Refused(fault)),
        }
        let changed = self.changed_levels(record)?;
        let control = self.control_text(record, control, &changed);
        let (seq, hash) = self.transaction.push(record, &self.parents, superseded, &control);
        self.successors.extend(superseded.map(|superseded| (superseded, seq)));
        for (target, level) in changed {
            self.levels.entry(target).or_default().push((seq, level));
        }
        self.note_gaps(record, seq, later_parent);
        Ok(Verdict::Accepted(Receipt {
            id: record.id().into(),
            seq,
            hash,
            duplicate: false,
            gaps: Vec::new(),
        }))
    }

    /// The new levels that `record` gives: to its target, and to all that would otherwise still show
    /// the target's body: imported documents, a document's records, and a frame's other versions.
    #[inline]
    fn changed_levels(&mut self, record: &Sealed) -> Result<Vec<(Seq, Visibility)>> {
        let Some((_, level)) = record.level_change() else { return Ok(Vec::new()) };
        let target = self.parents[0].seq;
        let mut changed = vec![(target, level)];
        if target >= self.view.size() {
            return Ok(changed);
        }
        if !self.holders.contains_key(&target) {
            let versions =
                [self.view.other_versions(target)?, self.view.described_by(target)?].concat();
            let documents = self.view.sources(&[&versions[..], &[target]].concat())?;
            self.holders.insert(target, [versions, documents].concat());
        }
        for source in self.holders[&target].iter().copied().filter(|other| *other != target) {
            let is_lower = self.level(&self.transaction.entry(source)?)? < level;
            changed.extend(is_lower.then_some((source, level)));
        }
        Ok(changed)
    }

    /// A record's level, with what is staged so far.
    pub fn level(&self, record: &Entry<'_>) -> Result<Visibility> {
        let staged = self.levels.get(&record.seq).and_then(|levels| Some(levels.last()?.1));
        Ok(staged.or(self.stored_marks(record.seq)?.level).unwrap_or(record.header.visibility))
    }

    fn control_text(
        &mut self,
        record: &Sealed,
        given: Option<Control>,
        changed: &[(Seq, Visibility)],
    ) -> String {
        let has_own = matches!(record.rule_kind(), Kind::Visibility | Kind::Outcome);
        if !has_own && given.is_none() {
            let token = self.access.token;
            if self.plain_control.0 != token {
                self.plain_control = (token, Control { token, ..Control::default() }.to_text());
            }
            return self.plain_control.1.clone();
        }
        let mut control = Control { token: self.access.token, ..given.unwrap_or_default() };
        record.fill_control(&mut control);
        control.targets.extend(changed.iter().map(|(target, _)| target));
        control.to_text()
    }

    pub(super) fn check_producer(&mut self, record: &Draft) -> Result<Option<Fault>> {
        let (producer, org) = (record.produced_by(), &self.view.snapshot().identity().org);
        let refuse = |code, pointer, why| Ok(Some(Fault::new(code, pointer, why)));
        if let Some(named) = record.org().filter(|named| named != org) {
            return refuse(
                Code::ForeignOrg,
                "/org",
                format!("this is the ledger of {}, not of {}", excerpt(org), excerpt(named)),
            );
        }
        if !self.access.may_write_as(producer) {
            return refuse(
                Code::Forbidden,
                PRODUCER,
                format!("this token may not write as {}", excerpt(producer)),
            );
        }
        if record.producer_type() == ProducerType::Reviewer {
            if !self.roster.contains_key(producer) {
                self.roster.insert(producer.into(), roster::allows(&self.view, producer)?);
            }
            if !self.roster[producer] {
                return refuse(
                    Code::NotOnRoster,
                    PRODUCER,
                    format!("{} is not on the roster of {}", excerpt(producer), excerpt(org)),
                );
            }
        }
        Ok(None)
    }

    /// The same id again is a retry if it says the same, and otherwise a conflict.
    fn retry(&self, record: &Sealed, entry: &Entry<'_>) -> Result<Verdict> {
        let marks = self.stored_marks(entry.seq)?;
        let (links, id) = (entry.links()?, |seq| self.transaction.id(seq));
        let parents = &links.parents().map(id).collect::<Result<Vec<_>, _>>()?;
        let stored = Stated {
            header: entry.header,
            supersedes: links.supersedes.map(id).transpose()?,
            parents,
        };
        let difference = match record.header_difference(&stored) {
            None if marks.erasure.is_none() => {
                let mut buffer = BodyBuffer::default();
                let (_, body) = entry
                    .body(&mut buffer)
                    .ok_or_else(|| entry.damage("its body is altered or missing"))?;
                // Which member differs would say something of a body that the sender may not read.
                (!record.has_body(&body)).then_some("body")
            }
            difference => difference,
        };
        if let Some(field) = difference {
            let why = format!(
                "{} is already the id of record {}, whose {field} differs; a correction is a new record that supersedes it",
                excerpt(record.id()),
                entry.seq
            );
            return Ok(Verdict::Refused(Fault::new(Code::Conflict, "/id", why)));
        }
        let reader = self.access.restrict(self.view.clone());
        let gaps = marks.gaps.iter().map(|gap| reader.gap(*gap)).collect::<Result<_, _>>()?;
        Ok(Verdict::Accepted(Receipt {
            id: record.id().into(),
            seq: entry.seq,
            hash: Hash(*entry.hash),
            duplicate: true,
            gaps,
        }))
    }

    /// What committed records say of `seq`, which may itself be only staged.
    pub fn stored_marks(&self, seq: Seq) -> Result<Rc<Marks>> {
        if let Some(marks) = self.long_marks.borrow().get(&seq) {
            return Ok(marks.clone());
        }
        let marks =
            Rc::new(if seq < self.view.size() { self.view.marks(seq)? } else { Marks::default() });
        self.long_marks
            .borrow_mut()
            .extend((marks.all.len() > FEW_MARKS).then(|| (seq, marks.clone())));
        Ok(marks)
    }

    fn check_superseding(&self, record: &Sealed, old: &Entry<'_>) -> Result<Option<Fault>> {
        let refuse = |code, why| Ok(Some(Fault::new(code, "/supersedes", why)));
        let id = || excerpt(old.header.id);
        if let Some(successor) =
            self.successors.get(&old.seq).copied().or(self.stored_marks(old.seq)?.successor)
        {
            let successor = excerpt(self.transaction.id(successor)?);
            return refuse(
                Code::AlreadySuperseded,
                format!("{} is already superseded by {successor}; supersede that instead", id()),
            );
        }
        if ProducerType::of(old.header.producer) == Some(ProducerType::Reviewer)
            && record.producer_type() != ProducerType::Reviewer
        {
            return refuse(
                Code::ReviewerOnly,
                format!("{} is a reviewer's, so only a reviewer may supersede it", id()),
            );
        }
        Ok(None)
    }

    #[inline]
    fn check_level_change(&self, record: &Sealed, target: &Entry<'_>) -> Result<Option<Fault>> {
        let Some((previous, level)) = record.level_change() else { return Ok(None) };
        let current = self.level(target)?;
        Ok(if previous != current {
            let why = format!("{} is {current} now, not {previous}", excerpt(target.header.id));
            Some(Fault::new(Code::StaleLevel, "/provenance/details/previousLevel", why))
        } else {
            let why = "only an admin who may read a record may lower its level";
            (level < current && !(self.access.is_admin() && self.access.grant.clearance >= current))
                .then(|| Fault::new(Code::Forbidden, "/provenance/details/level", why))
        })
    }

    /// A late parent leaves the gap that it would have left had it come in time.
    pub fn check_late_parent(&mut self, target: Seq, parent: Seq) -> Result<()> {
        let (code, parent) = (GapCode::TimeInversion, self.transaction.entry(parent)?);
        if !is_inverted(self.transaction.entry(target)?.header.produced_at, &parent)
            || !self.inverted.insert(target)
        {
            return Ok(());
        }
        let mut has_one = self
            .unwritten_gaps
            .iter()
            .any(|gap| (gap.target, gap.code) == (target, code))
            || self.gaps.get(&target).is_some_and(|gaps| gaps.iter().any(|gap| gap.code == code));
        for gap in &self.stored_marks(target)?.gaps {
            has_one |= self.view.control(*gap)?.code == Some(code);
        }
        let message = inversion(parent.header.id);
        self.unwritten_gaps.extend((!has_one).then_some(NewGap {
            code,
            target,
            message,
            fingerprint: None,
        }));
        Ok(())
    }

    fn note_gaps(&mut self, record: &Sealed, target: Seq, later_parent: Option<&str>) {
        let mut note = |code, message| {
            self.unwritten_gaps.push(NewGap { code, target, message, fingerprint: None })
        };
        let is_machines =
            matches!(record.producer_type(), ProducerType::Agent | ProducerType::System);
        let starts_a_chain = matches!(record.rule_kind(), Kind::Investigation | Kind::Audit);
        if is_machines && !starts_a_chain && self.parents.is_empty() {
            note(
                GapCode::Ungrounded,
                format!("{} gave nothing that it derives from", record.produced_by()),
            );
        }
        if let Some(parent) = later_parent {
            note(GapCode::TimeInversion, inversion(parent));
        } else if record
            .produced_micros()
            .is_some_and(|at| at > self.transaction.recorded_at() + CLOCK_TOLERANCE)
        {
            note(
                GapCode::TimeInversion,
                "it claims a time over a minute after it was recorded".into(),
            );
        }
    }
}

fn inversion(parent: &str) -> String {
    format!("it was produced over a minute before its parent {}", excerpt(parent))
}

#[inline]
fn is_inverted(produced_at: Option<&str>, parent: &Entry<'_>) -> bool {
    let Some((childs, parents)) = produced_at.zip(parent.header.produced_at) else {
        return false;
    };
    // Times in UTC of one length sort as text, which spares parsing nearly every parent's.
    let is_plainly_later = childs.len() == parents.len()
        && childs.ends_with('Z')
        && parents.ends_with('Z')
        && childs >= parents;
    !is_plainly_later
        && time::micros(childs)
            .zip(time::micros(parents))
            .is_some_and(|(child, parent)| child + CLOCK_TOLERANCE < parent)
}
