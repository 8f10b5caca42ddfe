//! Legal holds and the minimum retention: what keeps a body from being erased.

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{Identity, Sealer};
use whyledger_query::{Filter, Topic, View};
use whyledger_schema::{Action, Control, Producer, Seq, Visibility, json::excerpt, limits};

use super::Target;
use crate::{Error, Ledger, Result, access::Right, questions::resolve};

/// A legal hold.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Hold {
    /// The position of the record that placed it.
    pub seq: Seq,
    /// The subject that it keeps, future records included.
    pub subject: Option<String>,
    /// The record that it keeps.
    pub record: Option<String>,
    /// Who placed it.
    pub by: String,
    /// When.
    pub at: String,
    /// Why.
    pub reason: Option<String>,
    /// For a hold just placed on a subject: how many records it keeps so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub records: Option<usize>,
}

impl Hold {
    fn read(view: &View, seq: Seq) -> Result<Self> {
        let audit = view.record(seq)?;
        Ok(Self {
            seq,
            subject: audit.subjects().pop().map(Into::into),
            record: audit
                .control()
                .targets
                .first()
                .map(|target| view.id(*target))
                .transpose()?
                .map(Into::into),
            by: audit.produced_by().into(),
            at: audit.recorded_at().into(),
            reason: audit.rationale().map(Into::into),
            records: None,
        })
    }
}

pub(super) fn check_subject(subject: &str) -> Result<()> {
    if subject.trim().is_empty() || subject.len() > limits::NAME_BYTES {
        return Err(Error::Invalid(format!(
            "a subject is not blank, and has at most {} bytes",
            limits::NAME_BYTES
        )));
    }
    Ok(())
}

pub(super) fn fingerprint(identity: &Identity, subject: &str) -> String {
    identity.fingerprint("subject", subject.as_bytes())
}

fn active(view: &View, holds: impl IntoIterator<Item = Seq>) -> Result<Vec<Seq>> {
    let if_active =
        |hold| view.marks(hold).map(|marks| marks.ending.is_none().then_some(hold)).transpose();
    Ok(holds.into_iter().filter_map(if_active).collect::<Result<_, _>>()?)
}

pub(super) fn any_active(view: &View, holds: &[Seq]) -> Result<bool> {
    Ok(!active(view, holds.iter().copied())?.is_empty())
}

fn active_on(view: &View, topic: Topic<'_>) -> Result<Vec<Seq>> {
    active(view, view.actions(topic)?.into_iter().map(|(seq, _)| seq))
}

/// The fingerprints of the subjects that are on hold.
pub(super) fn held_subjects(view: &View) -> Result<HashSet<String>> {
    let holds = active_on(view, Topic::Action(Action::Hold))?;
    Ok(holds
        .into_iter()
        .filter_map(|hold| view.control(hold).map(|control| control.fingerprint).transpose())
        .collect::<Result<_, _>>()?)
}

pub(super) fn retention_days(view: &View) -> Result<Option<u32>> {
    let latest = view.actions(Topic::Action(Action::Retention))?.pop();
    Ok(latest.and_then(|(_, control)| control.days).filter(|days| *days > 0))
}

impl Ledger {
    /// Keeps a record, or every record about a subject, from being erased until it is released.
    pub fn hold(&self, target: &Target, by: &Producer, reason: &str) -> Result<Hold> {
        let view = self.unrestricted_view()?;
        let (mut signal, mut control) = (
            Sealer::audit_signal(Action::Hold, Some(by), reason),
            Control::action(Action::Hold, Vec::new()),
        );
        match target {
            Target::Id(id) => control.targets.push(resolve(&view, id)?),
            Target::Subject(subject) => {
                check_subject(subject)?;
                control.fingerprint = Some(fingerprint(self.log().identity(), subject));
                signal = signal.subject(subject).visibility(Visibility::Restricted);
            }
        }
        let (seq, _) =
            self.administer(|admission| admission.write_on_behalf(&signal, control.clone()))?;
        let view = self.view()?;
        let hold = Hold::read(&view, seq)?;
        let about = |subject| Filter { subject: Some(subject), ..Filter::default() };
        let kept = hold.subject.clone().map(|subject| view.matches::<Vec<_>>(&about(subject)));
        Ok(Hold { records: kept.transpose()?.as_ref().map(Vec::len), ..hold })
    }

    /// Ends every hold that was placed on exactly this target, and returns them.
    pub fn release(&self, target: &Target, by: &Producer, reason: &str) -> Result<Vec<Hold>> {
        self.unrestricted_view()?;
        let signal = Sealer::audit_signal(Action::Release, Some(by), reason);
        self.administer(|admission| {
            let view = &admission.view;
            let (holds, name) = match target {
                Target::Id(id) => (active(view, view.marks(resolve(view, id)?)?.holds)?, id),
                Target::Subject(subject) => (
                    active_on(
                        view,
                        Topic::Naming(Action::Hold, &fingerprint(self.log().identity(), subject)),
                    )?,
                    subject,
                ),
            };
            if holds.is_empty() {
                return Err(Error::NotFound(format!("there is no hold on {}", excerpt(name))));
            }
            let released = holds
                .iter()
                .map(|hold| Hold::read(&self.access.restrict(view.clone()), *hold))
                .collect();
            admission.write_on_behalf(&signal, Control::action(Action::Release, holds))?;
            released
        })
    }

    /// The holds in force, oldest first.
    pub fn holds(&self) -> Result<Vec<Hold>> {
        let view = self.view_for(Right::Audit)?;
        active_on(&view, Topic::Action(Action::Hold))?
            .into_iter()
            .map(|hold| Hold::read(&view, hold))
            .collect()
    }

    /// How many days a body must be kept after it is recorded, if there is a minimum.
    pub fn retention(&self) -> Result<Option<u32>> {
        retention_days(&self.view_for(Right::Audit)?)
    }

    /// Sets the minimum retention for all records, old and new; 0 days means none.
    pub fn set_retention(&self, days: u32, by: &Producer, reason: &str) -> Result<()> {
        self.require(Right::Administer)?;
        let signal = Sealer::audit_signal(Action::Retention, Some(by), reason);
        let control =
            Control { days: Some(days), ..Control::action(Action::Retention, Vec::new()) };
        self.administer(|admission| admission.write_on_behalf(&signal, control.clone()).map(drop))
    }
}
