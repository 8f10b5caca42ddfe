//! Records how far each frame got: selected, rendered or cited. It is the host's own account.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use whyledger_ledger::Entries;
use whyledger_query::View;
use whyledger_schema::{Code, Fault, Producer, Receipt, Seq, Signal, Time, json::excerpt, time};

use crate::{Error, Ledger, Result, Right, questions::resolve};

/// The kind of the records that say so.
pub(super) const KIND: &str = "cgp.use";

/// The value of such a record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Use {
    selected: bool,
    rendered: bool,
    cited: bool,
}

impl Use {
    fn of(stage: usize) -> Self {
        Self { selected: true, rendered: stage >= 2, cited: stage >= 3 }
    }

    /// From 1 for selected to 3 for cited. Each stage implies those before it.
    pub fn stage(self) -> usize {
        [self.selected, self.rendered, self.cited].iter().rposition(|is| *is).map_or(0, |at| at + 1)
    }
}

/// What a host did with frames, by the ids of their records. A cited frame counts as rendered, and
/// a rendered one as selected.
#[derive(Clone, Debug, Default)]
pub struct FrameUses {
    /// The record of the answer that they were used for. With it, saying the same again adds nothing.
    pub answer: Option<String>,
    /// Chosen for the prompt.
    pub selected: Vec<String>,
    /// Put before the model.
    pub rendered: Vec<String>,
    /// Cited in the answer.
    pub cited: Vec<String>,
}

/// The records of some uses.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct RecordedUses {
    /// One for each frame, in the order of the ledger.
    pub receipts: Vec<Receipt>,
}

fn furthest_stages(view: &View, uses: &FrameUses) -> Result<BTreeMap<Seq, usize>> {
    let mut stages = BTreeMap::new();
    for (stage, name, ids) in [
        (1, "selected", &uses.selected),
        (2, "rendered", &uses.rendered),
        (3, "cited", &uses.cited),
    ] {
        for (index, id) in ids.iter().enumerate() {
            let seq = resolve(view, id)?;
            if view.control(seq)?.frame.is_none() {
                let why = format!("{} is not an imported frame", excerpt(id));
                return Err(Fault::new(Code::InvalidValue, format!("/{name}/{index}"), why).into());
            }
            stages.insert(seq, stage);
        }
    }
    Ok(stages)
}

impl Ledger {
    /// Records what `by` did with frames, as one record of kind `cgp.use` for each, which derives
    /// from the frame and from the answer.
    pub fn record_frame_uses(&self, by: &Producer, uses: &FrameUses) -> Result<RecordedUses> {
        let view = self.view_for(Right::Append)?;
        let answer = uses.answer.as_deref().map(|id| resolve(&view, id)).transpose()?;
        let answer = answer.map(|seq| view.id(seq)).transpose()?;
        let mut signals = Vec::new();
        for (seq, stage) in furthest_stages(&view, uses)? {
            let frame = view.id(seq)?;
            let why =
                ["Selected", "Selected and rendered", "Selected, rendered and cited"][stage - 1];
            let mut signal = Signal::new(Use::of(stage), None, by.clone(), why)
                .kind(KIND)
                .derived_from([frame].into_iter().chain(answer));
            if let Some(answer) = answer {
                let said = format!("{by}\n{frame}\n{answer}\n{stage}");
                let id =
                    format!("use:{}", self.log().identity().fingerprint("use", said.as_bytes()));
                // With the time of the first, the same again is a retry.
                if let Some(first) = view.seq_of(&id)? {
                    let first = view.snapshot().entry(first)?;
                    let at = first
                        .header
                        .produced_at
                        .map_or(time::format(first.recorded_at), Into::into);
                    signal = signal.produced_at(Time::try_from(at)?);
                }
                signal = signal.id(id);
            }
            signals.push(signal);
        }
        if signals.is_empty() {
            return Err(Error::Invalid("name a frame as selected, rendered or cited".into()));
        }
        Ok(RecordedUses { receipts: self.append_all(signals)? })
    }
}
