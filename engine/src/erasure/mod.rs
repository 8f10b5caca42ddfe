//! Erasing bodies. The record of an erasure is committed first, then the bodies are zeroed; opening
//! a ledger finishes one that a crash interrupted.

mod holds;
mod mentions;
mod plan;

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::Sealer;
use whyledger_query::{Topic, View};
use whyledger_schema::{Action, Code, Control, Fault, Producer, Seq, Visibility};

pub use self::holds::Hold;
use self::plan::Plan;
use crate::{Error, Ledger, Result, access::Right};

/// What an erasure or a hold applies to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// Every record about this subject.
    Subject(String),
    /// The record with this id.
    Id(String),
}

impl Target {
    /// The target that a subject or an id names, of which exactly one must be given.
    pub fn of(subject: Option<String>, id: Option<String>) -> Result<Self> {
        subject
            .map(Self::Subject)
            .xor(id.map(Self::Id))
            .ok_or_else(|| Error::Invalid("give either a subject or an id".into()))
    }
}

/// How far an erasure reaches. The default takes the least.
#[derive(Clone, Copy, Debug, Default)]
pub struct EraseOptions {
    /// Also erase what derives from the records.
    pub with_derived: bool,
    /// Also erase records that are about other subjects too.
    pub with_shared: bool,
    /// Erase what may be erased, instead of refusing because a hold or the retention keeps some.
    pub skip_blocked: bool,
}

/// What an erasure takes and leaves, by id. Ids, producers, times, confidences and edges always stay.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EraseReport {
    /// How many bodies were erased, audit records aside; 0 in a preview.
    pub erased: u64,
    /// Whether this only shows what would happen.
    pub preview: bool,
    /// The records whose bodies go, the documents that they were imported from among them.
    pub records: Vec<Erasable>,
    /// How many audit records lose their body because it names the subject.
    pub audit_records: u64,
    /// The records that derive from them and stay, for want of `withDerived`.
    pub derived: Vec<String>,
    /// The records about other subjects too that stay, for want of `withShared`.
    pub shared: Vec<String>,
    /// The records that a legal hold keeps.
    pub held: Vec<String>,
    /// The records that are younger than the minimum retention.
    pub retained: Vec<String>,
    /// The position of the erasure's audit record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seq: Option<Seq>,
}

/// What stays of a record whose body goes.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Erasable {
    /// Its id.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// Its producer.
    pub producer: String,
}

impl EraseReport {
    fn refusal(&self) -> Vec<Fault> {
        let fault = |code, ids: &[String], why: &str| {
            let more =
                if ids.len() > 3 { format!(" and {} more", ids.len() - 3) } else { String::new() };
            let listed = ids[..ids.len().min(3)].join(", ");
            (!ids.is_empty()).then(|| {
                Fault::new(code, "", format!("{why} {listed}{more}, so nothing was erased"))
            })
        };
        let held = fault(Code::Held, &self.held, "a legal hold keeps");
        held.into_iter()
            .chain(fault(Code::Retained, &self.retained, "the minimum retention keeps"))
            .collect()
    }
}

/// The last erasure from the record `start` onwards, and the targets of them all.
pub(crate) fn erasures_from(view: &View, start: Seq) -> Result<(Option<Seq>, Vec<Seq>)> {
    let (mut last, mut targets) = (None, Vec::new());
    for seq in view.candidates(Topic::Action(Action::Erase), start)? {
        let control = view.control(seq)?;
        if control.action == Some(Action::Erase) {
            last = Some(seq);
            targets.extend(control.targets);
        }
    }
    Ok((last, targets))
}

impl Ledger {
    /// Shows what [`erase`](Self::erase) would take and leave, and changes nothing.
    pub fn preview_erasure(&self, target: &Target, options: EraseOptions) -> Result<EraseReport> {
        Ok(EraseReport {
            preview: true,
            ..Plan::new(&self.unrestricted_view()?, target, options)?.report
        })
    }

    /// Erases bodies for good: once this returns, no file of the ledger holds them. Every hash,
    /// checkpoint, proof and bundle stays valid. `by` is a reviewer or a named system.
    pub fn erase(
        &self,
        target: &Target,
        by: &Producer,
        reason: &str,
        options: EraseOptions,
    ) -> Result<EraseReport> {
        self.unrestricted_view()?;
        let (reason, fingerprint) = match target {
            Target::Subject(subject) => (
                mentions::redacted(reason, subject),
                Some(holds::fingerprint(self.log().identity(), subject)),
            ),
            Target::Id(_) => (reason.into(), None),
        };
        let signal = Sealer::audit_signal(Action::Erase, Some(by), &reason);
        let report = self.administer(|admission| {
            admission.check_on_behalf(&signal)?;
            let Plan { mut report, targets } = Plan::new(&admission.view, target, options)?;
            let faults = report.refusal();
            if !faults.is_empty() && !options.skip_blocked {
                return Err(Error::Refused(faults));
            }
            report.erased = report.records.len() as u64;
            if !targets.is_empty() {
                let control = Control {
                    fingerprint: fingerprint.clone(),
                    ..Control::action(Action::Erase, targets)
                };
                report.seq = Some(admission.write_own(&signal, control)?.0);
            }
            Ok(report)
        })?;
        self.finish_erasures()?;
        Ok(report)
    }

    /// Zeroes the bodies of every committed erasure that is not known to be carried out.
    pub(crate) fn finish_erasures(&self) -> Result<()> {
        let view = View::latest(self.log(), Visibility::Public)?;
        let (through, targets) = erasures_from(&view, self.log().store().erased_through() + 1)?;
        self.shared.catalogs.forget(&view, &targets)?;
        Ok(through.map_or(Ok(()), |through| self.log().erase(through, &targets))?)
    }

    /// An erasure or a hold must find every record of its subject, and so shows who they are about.
    fn unrestricted_view(&self) -> Result<View> {
        let view = self.view_for(Right::Administer)?;
        if self.access.grant.clearance < Visibility::Restricted {
            return Err(Error::Forbidden("erasure and holds need the clearance restricted".into()));
        }
        Ok(view)
    }
}
