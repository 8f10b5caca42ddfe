//! Works out what an erasure takes, and what keeps the rest.

use std::borrow::Cow;

use foldhash::HashSet;
use whyledger_query::{Direction, Filter, Reader, SeqSet, Topic, View, Walk};
use whyledger_schema::{
    Action, BodyState, Record, Seq,
    time::{self, DAY, Micros},
};

use super::{Erasable, EraseOptions, EraseReport, Target, holds, mentions};
use crate::{Result, questions::resolve};

pub(super) struct Plan {
    pub report: EraseReport,
    /// The records whose bodies go, in order.
    pub targets: Vec<Seq>,
}

struct Planner<'a> {
    view: &'a View,
    options: EraseOptions,
    /// Whom the erasure is about; a record about anyone else too is shared.
    subjects: HashSet<String>,
    held_subjects: HashSet<String>,
    /// Bodies recorded after this instant must be kept.
    retained_after: Micros,
    seen: SeqSet,
    /// Those that an earlier erasure took, though perhaps not their documents.
    erased: Vec<Seq>,
    reader: Reader<'a>,
    plan: Plan,
}

impl Plan {
    pub fn new(view: &View, target: &Target, options: EraseOptions) -> Result<Self> {
        let (direct, subjects): (Vec<Seq>, HashSet<String>) = match target {
            Target::Subject(subject) => {
                holds::check_subject(subject)?;
                let mut direct: Vec<_> =
                    view.matches(&Filter { subject: Some(subject.clone()), ..Filter::default() })?;
                // What an earlier erasure took names nobody now, but what derives from it may be left.
                let earlier = view.actions(Topic::Naming(
                    Action::Erase,
                    &holds::fingerprint(view.snapshot().identity(), subject),
                ))?;
                direct.extend(earlier.into_iter().flat_map(|(_, control)| control.targets));
                (direct, HashSet::from_iter([subject.clone()]))
            }
            Target::Id(id) => {
                let seq = resolve(view, id)?;
                (
                    [vec![seq], view.other_versions(seq)?].concat(),
                    view.record(seq)?.subjects().into_iter().map(Cow::into_owned).collect(),
                )
            }
        };
        let retained_after = holds::retention_days(view)?.map_or(Micros::MAX, |days| {
            time::now().saturating_sub(Micros::from(days).saturating_mul(DAY))
        });
        let plan = Self { report: EraseReport::default(), targets: Vec::new() };
        let held_subjects = holds::held_subjects(view)?;
        let mut planner = Planner {
            view,
            options,
            subjects,
            held_subjects,
            retained_after,
            seen: SeqSet::default(),
            erased: Vec::new(),
            reader: view.reader(),
            plan,
        };

        direct.iter().try_for_each(|seq| planner.consider(*seq, false))?;
        // Another record's erasure takes a document and not the rest of its records; its own offers them.
        let described = match target {
            Target::Id(_) => view.described_by(direct[0])?,
            Target::Subject(_) => Vec::new(),
        };
        Walk::new(direct.into_iter().chain(described), Direction::Down)
            .reach(view)?
            .iter()
            .try_for_each(|seq| planner.consider(seq, true))?;
        // An imported record's body is also in each document that describes it.
        let gone = [&planner.plan.targets[..], &planner.erased].concat();
        view.sources(&gone)?.into_iter().try_for_each(|source| planner.consider(source, false))?;
        if let Target::Subject(subject) = target {
            planner.consider_audit_records(subject)?;
        }
        planner.plan.targets.sort_unstable();
        Ok(planner.plan)
    }
}

impl Planner<'_> {
    fn consider_audit_records(&mut self, subject: &str) -> Result<()> {
        let audits: Vec<Seq> = self
            .view
            .matches(&Filter { kinds: vec!["audit".into(), "link".into()], ..Filter::default() })?;
        for seq in audits {
            if mentions::names(&self.reader.read(seq)?.0.body, subject) {
                self.consider(seq, false)?;
            }
        }
        Ok(())
    }

    /// Puts `seq` on the list that it belongs to, unless it is on one already or has no body.
    fn consider(&mut self, seq: Seq, is_derived: bool) -> Result<()> {
        if !self.seen.insert(seq) {
            return Ok(());
        }
        let (record, marks) = self.reader.read(seq)?;
        let record = &Record::from(&record);
        if record.body_state() == BodyState::Erased {
            self.erased.extend((!is_derived || self.options.with_derived).then_some(seq));
            return Ok(());
        }
        let (subjects, identity) = (record.subjects(), self.view.snapshot().identity());
        let is_held = holds::any_active(self.view, &marks.holds)?
            || subjects
                .iter()
                .any(|subject| self.held_subjects.contains(&holds::fingerprint(identity, subject)));
        let is_shared = !self.options.with_shared
            && subjects.iter().any(|subject| !self.subjects.contains(&**subject));
        let report = &mut self.plan.report;
        let kept_under = if is_derived && !self.options.with_derived {
            // It needs both options, so it is on both lists.
            report.shared.extend(is_shared.then(|| record.id().into()));
            &mut report.derived
        } else if is_shared {
            &mut report.shared
        } else if is_held {
            &mut report.held
        } else if is_retained(record, self.retained_after) {
            &mut report.retained
        } else {
            self.plan.targets.push(seq);
            match self.view.kind(seq)?.is_bookkeeping() {
                true => report.audit_records += 1,
                false => report.records.push(Erasable {
                    id: record.id().into(),
                    kind: record.kind().into(),
                    producer: record.produced_by().into(),
                }),
            }
            return Ok(());
        };
        kept_under.push(record.id().into());
        Ok(())
    }
}

/// The ledger's own records are exempt, or releasing a hold would start the wait over.
fn is_retained(record: &Record, retained_after: Micros) -> bool {
    time::micros(record.recorded_at()).is_some_and(|at| at > retained_after)
        && record.control().action.is_none()
}
