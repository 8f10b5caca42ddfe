//! What providers' frames cost in a period, down to each frame, and what was made of them.

use std::{collections::BTreeMap, ops::RangeInclusive};

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;
use whyledger_formats::cgp::Frame;
use whyledger_ledger::Entries;
use whyledger_query::{Filter, Topic, View};
use whyledger_schema::{
    Action, Producer, Seq,
    cgp::frame_stem,
    time::{self, Micros},
};

use super::{
    local_id, producer,
    uses::{KIND, Use},
};
use crate::{Error, Ledger, Result, Right};

/// Which usage is wanted. The period is held against `recordedAt`, both ends included.
#[derive(Clone, Debug, Default)]
pub struct UsageFilter {
    /// Only that of the provider with this local id.
    pub provider: Option<String>,
    /// From this instant.
    pub since: Option<Micros>,
    /// Up to this instant.
    pub until: Option<Micros>,
    /// Only the totals, without the frames behind them.
    pub totals_only: bool,
}

/// What providers' frames cost in a period.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "TokenUsage")]
pub struct Usage {
    /// The start of the period, if it has one.
    pub since: Option<String>,
    /// Its end.
    pub until: Option<String>,
    /// The sum over the providers.
    pub token_cost: u64,
    /// By local id.
    pub providers: Vec<ProviderUsage>,
}

/// What one provider's frames cost.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ProviderUsage {
    /// Its local id.
    pub provider: String,
    /// How many results it served.
    pub results: u64,
    /// How many frames those held.
    pub frames_served: u64,
    /// The sum over its frames.
    pub token_cost: u64,
    /// How many times one of its frames was selected.
    pub selected: u64,
    /// And rendered.
    pub rendered: u64,
    /// And cited.
    pub cited: u64,
    /// Each frame that was served or used, by its first record; empty if only totals are asked for.
    pub frames: Vec<FrameUsage>,
}

/// The triple that identifies a frame inside a host.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FrameIdentity {
    /// The provider's local id.
    pub provider_id: String,
    /// The provider's id for the frame.
    pub frame_id: String,
    /// The frame's digest, if it has one.
    pub content_digest: Option<String>,
}

/// What one frame cost, and what was made of it.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FrameUsage {
    /// Its triple; null if it is erased or hidden.
    pub frame: Option<FrameIdentity>,
    /// The ids of its records, of which it has several if it arrived in several ways.
    pub records: Vec<String>,
    /// How many times it was served.
    pub served: u64,
    /// What that cost in all, as the provider declared it.
    pub token_cost: u64,
    /// For how many answers it was selected.
    pub selected: u64,
    /// And rendered.
    pub rendered: u64,
    /// And cited.
    pub cited: u64,
}

/// The figures of one record of a frame.
#[derive(Default)]
struct Tally {
    served: u64,
    token_cost: u64,
    /// How many uses got as far as each stage.
    stages: [u64; 3],
}

struct Count<'v> {
    view: &'v View,
    only: Option<Producer>,
    period: RangeInclusive<Micros>,
    /// Under each provider's producer: its results, and its frames' records.
    providers: BTreeMap<String, (u64, BTreeMap<Seq, Tally>)>,
}

impl Count<'_> {
    fn is_in_period(&self, seq: Seq) -> Result<bool> {
        Ok(self.period.contains(&self.view.snapshot().entry(seq)?.recorded_at))
    }

    fn is_wanted(&self, producer: &str) -> bool {
        self.only.as_ref().is_none_or(|only| only.as_str() == producer)
    }

    fn add_results(&mut self) -> Result<()> {
        let topic = match &self.only {
            Some(only) => Topic::Naming(Action::CgpServe, only.as_str()),
            None => Topic::Action(Action::CgpServe),
        };
        for seq in self.view.candidates(topic, 0)? {
            let control = self.is_in_period(seq)?.then(|| self.view.control(seq)).transpose()?;
            if let Some(control) =
                control.filter(|control| control.action == Some(Action::CgpServe))
                && let Some(producer) = control.producer.filter(|producer| self.is_wanted(producer))
            {
                let (results, tallies) = self.providers.entry(producer).or_default();
                *results += 1;
                for (frame, cost) in control.served {
                    let tally = tallies.entry(frame).or_default();
                    tally.served += 1;
                    tally.token_cost += u64::from(cost);
                }
            }
        }
        Ok(())
    }

    /// A frame counts once for an answer, at the furthest stage that any record gives it.
    fn add_uses(&mut self) -> Result<()> {
        let (view, filter) = (self.view, Filter { kinds: vec![KIND.into()], ..Filter::default() });
        let (mut reached, mut reader) = (HashMap::<_, usize>::default(), view.reader());
        for seq in view.matches::<Vec<Seq>>(&filter)? {
            let mut parents = view.snapshot().entry(seq)?.links()?.parents();
            let Some(frame) = parents.next() else { continue };
            let header = view.snapshot().entry(frame)?.header;
            if !self.is_wanted(header.producer) || view.control(frame)?.frame.is_none() {
                continue;
            }
            let said = serde_json::from_str(reader.read(seq)?.0.body.value).map_or(0, Use::stage);
            let before =
                reached.entry((frame_stem(header.id), parents.next().unwrap_or(seq))).or_default();
            if said > *before && self.is_in_period(seq)? {
                let (_, tallies) = self.providers.entry(header.producer.into()).or_default();
                let stages = &mut tallies.entry(frame).or_default().stages;
                stages[*before..said].iter_mut().for_each(|count| *count += 1);
            }
            *before = said.max(*before);
        }
        Ok(())
    }
}

/// Joins the tallies of the records that share a triple.
fn by_triple(
    view: &View,
    provider: &str,
    tallies: &BTreeMap<Seq, Tally>,
) -> Result<Vec<FrameUsage>> {
    let (mut rows, mut row_of) = (Vec::<FrameUsage>::new(), HashMap::default());
    view.reader().for_each(tallies.keys().copied(), |record, _| {
        let (id, tally) = (record.stated.header.id, &tallies[&record.stamp.seq]);
        let frame = Frame::read(record.body.value).ok().map(|frame| FrameIdentity {
            provider_id: provider.into(),
            frame_id: frame.id().into(),
            content_digest: frame.digest().map(Into::into),
        });
        let key = frame.clone().ok_or_else(|| frame_stem(id).to_owned());
        let row = *row_of.entry(key).or_insert_with(|| {
            rows.push(FrameUsage { frame, ..FrameUsage::default() });
            rows.len() - 1
        });
        let row = &mut rows[row];
        row.records.push(id.into());
        row.served += tally.served;
        row.token_cost += tally.token_cost;
        row.selected += tally.stages[0];
        row.rendered += tally.stages[1];
        row.cited += tally.stages[2];
        Ok::<_, Error>(true)
    })?;
    Ok(rows)
}

impl Ledger {
    /// Each provider's token total in a period, with the frames behind it. Erasing a frame takes
    /// its triple from the report, and leaves the totals as they were.
    pub fn frame_usage(&self, filter: &UsageFilter) -> Result<Usage> {
        let view = &self.view_for(Right::Audit)?;
        let mut count = Count {
            view,
            only: filter.provider.as_deref().map(producer).transpose()?,
            period: filter.since.unwrap_or(Micros::MIN)..=filter.until.unwrap_or(Micros::MAX),
            providers: BTreeMap::new(),
        };
        count.add_results()?;
        count.add_uses()?;
        let mut providers = Vec::new();
        for (producer, (results, tallies)) in &count.providers {
            let sum = |figure: fn(&Tally) -> u64| tallies.values().map(figure).sum();
            let provider = local_id(producer);
            providers.push(ProviderUsage {
                provider: provider.into(),
                results: *results,
                frames_served: sum(|tally| tally.served),
                token_cost: sum(|tally| tally.token_cost),
                selected: sum(|tally| tally.stages[0]),
                rendered: sum(|tally| tally.stages[1]),
                cited: sum(|tally| tally.stages[2]),
                frames: match filter.totals_only {
                    true => Vec::new(),
                    false => by_triple(view, provider, tallies)?,
                },
            });
        }
        Ok(Usage {
            since: filter.since.map(time::format),
            until: filter.until.map(time::format),
            token_cost: providers.iter().map(|provider| provider.token_cost).sum(),
            providers,
        })
    }
}
