//! The gap audit, acknowledging a gap, and the guard that a pipeline can stand behind.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::Sealer;
use whyledger_query::{GapFilter, Gaps, View};
use whyledger_schema::{
    Action, Code, Control, Fault, Gap, GapCode, GapStatus, Producer, ProducerType, Seq,
};

use crate::{Error, Ledger, Result, access::Right, questions::resolve};

/// What a guard fails on, besides open chain gaps.
#[derive(Clone, Copy, Debug, Default)]
pub struct GuardOptions {
    /// Acknowledged gaps count too.
    pub strict: bool,
    /// So does a decision with no reviewer in its chain.
    pub require_review: bool,
    /// So does a decision with an unsigned record of a reviewer in its chain.
    pub require_signed: bool,
}

/// What a guard found.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Guard {
    /// Whether nothing was found.
    pub ok: bool,
    /// The gaps that fail it.
    #[serde(flatten)]
    pub gaps: Gaps,
    /// The decisions that fail it for want of a reviewer.
    pub unreviewed: Vec<String>,
    /// The decisions that fail it for a reviewer's unsigned record.
    pub unsigned: Vec<String>,
}

fn resolve_all(view: &View, ids: &[impl AsRef<str>]) -> Result<Vec<Seq>> {
    ids.iter().map(|id| resolve(view, id.as_ref())).collect()
}

impl Ledger {
    /// The gaps of the whole ledger, refusals included.
    pub fn gaps(&self, filter: &GapFilter) -> Result<Gaps> {
        self.require(Right::Audit)?;
        // Merged refusals that cannot be written yet must not keep the others from being read.
        self.shared.write_merged_refusals(Duration::ZERO).ok();
        Ok(self.view()?.gaps(None, filter)?)
    }

    /// The gaps of one record and all that it derives from.
    pub fn gaps_for(&self, id: impl AsRef<str>, filter: &GapFilter) -> Result<Gaps> {
        let view = self.view_for(Right::Audit)?;
        let root = resolve(&view, id.as_ref())?;
        Ok(view.gaps(Some(&[root]), filter)?)
    }

    /// Checks the why-chains of `ids`, or the whole ledger if there are none, for open chain gaps.
    /// A refusal stored nothing, so it belongs to no chain. Each of `ids` counts as a decision.
    pub fn guard(&self, ids: &[impl AsRef<str>], options: GuardOptions) -> Result<Guard> {
        let view = self.view_for(Right::Audit)?;
        let roots = resolve_all(&view, ids)?;
        let filter = GapFilter {
            codes: GapCode::ALL.iter().copied().filter(|code| *code != GapCode::Refused).collect(),
            statuses: [GapStatus::Open]
                .into_iter()
                .chain(options.strict.then_some(GapStatus::Acknowledged))
                .collect(),
            ..GapFilter::default()
        };
        let reviews = (options.require_review || options.require_signed)
            .then(|| view.reviews(&roots))
            .transpose()?
            .unwrap_or_default();
        let ids = |seqs: Vec<Seq>, is_required: bool| {
            seqs.into_iter()
                .filter(|_| is_required)
                .map(|seq| Ok(view.id(seq)?.to_owned()))
                .collect::<Result<Vec<_>>>()
        };
        let (unreviewed, unsigned) = (
            ids(reviews.unreviewed, options.require_review)?,
            ids(reviews.unsigned, options.require_signed)?,
        );
        let gaps = view.gaps(Some(&roots[..]).filter(|roots| !roots.is_empty()), &filter)?;
        Ok(Guard {
            ok: gaps.gaps.is_empty() && unreviewed.is_empty() && unsigned.is_empty(),
            gaps,
            unreviewed,
            unsigned,
        })
    }

    /// Records that a reviewer accepts the gap `seq`, and why. The gap itself stays for good.
    /// Only an open gap changes.
    pub fn acknowledge(&self, seq: Seq, reviewer: &Producer, reason: &str) -> Result<Gap> {
        self.require(Right::Audit)?;
        if ProducerType::of(reviewer.as_str()) != Some(ProducerType::Reviewer) {
            let why = format!("only a reviewer can acknowledge a gap, and {reviewer} is not one");
            return Err(Fault::new(Code::WrongProducer, "/by", why).into());
        }
        self.administer(|admission| {
            if !admission.view.is_gap(seq)? {
                return Err(Error::NotFound(format!("record {seq} is not a gap")));
            }
            if admission.view.gap(seq)?.status == GapStatus::Open {
                let signal = Sealer::audit_signal(Action::Acknowledge, Some(reviewer), reason);
                admission
                    .write_on_behalf(&signal, Control::action(Action::Acknowledge, vec![seq]))?;
            }
            Ok(())
        })?;
        Ok(self.view()?.gap(seq)?)
    }
}
