//! The gap audit: what is missing, and where each gap stands.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::{BodyBuffer, Result};
use whyledger_schema::{
    Action, Gap, GapCode, GapStatus, Seq, json,
    time::{self, Micros},
};

use crate::{Direction, Marks, Page, SeqSet, Topic, View, Walk, layout::MARKS};

/// Which gaps are wanted. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct GapFilter {
    /// Only these codes.
    pub codes: Vec<GapCode>,
    /// Only these statuses.
    pub statuses: Vec<GapStatus>,
    /// Only those of this producer's records and refusals.
    pub producer: Option<String>,
    /// Only those recorded at or after this instant.
    pub since: Option<Micros>,
    /// Only those recorded at or before this instant.
    pub until: Option<Micros>,
    /// Give the latest first.
    pub newest_first: bool,
    /// Give at most this many.
    pub limit: Option<usize>,
    /// Continue an earlier answer.
    pub next: Option<Page>,
}

/// The gaps that match a filter, oldest first unless it asks otherwise.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Gaps {
    /// The gaps, up to the limit.
    pub gaps: Vec<Gap>,
    /// Counts of all that match, whatever the limit; from this page onwards.
    pub summary: Summary,
    /// The next page, if the limit left gaps out.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub next: Option<Page>,
}

/// Counts of gaps.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// In all.
    pub total: u64,
    /// For each code that occurs.
    pub by_code: BTreeMap<GapCode, u64>,
    /// For each status that occurs.
    pub by_status: BTreeMap<GapStatus, u64>,
}

fn status(marks: &Marks) -> GapStatus {
    match (marks.ending, marks.acknowledgement) {
        (Some(_), _) => GapStatus::Closed,
        (None, Some(_)) => GapStatus::Acknowledged,
        (None, None) => GapStatus::Open,
    }
}

impl View {
    /// Whether the record `seq` exists and is a gap.
    pub fn is_gap(&self, seq: Seq) -> Result<bool> {
        Ok(seq < self.horizon && self.traits(seq)?.gap_code().is_some())
    }

    /// The gap whose audit record is `seq`.
    pub fn gap(&self, seq: Seq) -> Result<Gap> {
        let (entry, control, marks) = (self.entry(seq)?, self.control(seq)?, self.marks(seq)?);
        let target = control
            .targets
            .first()
            .map(|target| self.entry(*target))
            .transpose()?
            .map(|target| target.header);
        let acknowledgement = marks.acknowledgement.map(|seq| self.entry(seq)).transpose()?;
        Ok(Gap {
            code: control
                .code
                .ok_or_else(|| entry.damage("it is indexed as a gap, but has no code"))?,
            record: target.map(|target| target.id.into()),
            seq,
            status: status(&marks),
            producer: target.map(|target| target.producer.into()).or(control.producer),
            recorded_at: time::format(entry.recorded_at),
            message: json::text(self.body(&entry, &marks, &mut BodyBuffer::default())?.1.rationale)
                .map(Into::into),
            rules: control.rules,
            count: control.count,
            token: control.token,
            acknowledged_by: acknowledgement.map(|entry| entry.header.producer.into()),
        })
    }

    /// The gaps of the whole ledger, refusals included, or else of the why-chains of `roots`.
    pub fn gaps(self, roots: Option<&[Seq]>, filter: &GapFilter) -> Result<Gaps> {
        let view = Page::pin(filter.next, self)?;
        let since =
            filter.since.map(|at| view.first_recorded_after(at.saturating_sub(1))).transpose()?;
        let mut start = since.unwrap_or(0);
        let mut end = filter.until.map_or(Ok(view.horizon), |at| view.first_recorded_after(at))?;
        match filter.next {
            Some(page) if filter.newest_first => end = end.min(page.start.saturating_add(1)),
            Some(page) => start = start.max(page.start),
            None => {}
        }
        let mut candidates = match roots {
            Some(roots) => {
                let chain = Walk::new(roots.iter().copied(), Direction::Up).reach(&view)?;
                view.marks_on(&chain.iter().collect::<Vec<_>>())?
            }
            None => view.candidates(Topic::Action(Action::Gap), start)?,
        };

        // Most gaps have no marks, and one pass finds those that do.
        let mut marked = SeqSet::default();
        view.snapshot.join(MARKS, &candidates, |gap, _| _ = marked.insert(gap))?;
        if filter.newest_first {
            candidates.reverse();
        }
        let (mut answer, mut marks) = (Gaps::default(), Marks::default());
        for seq in candidates.into_iter().filter(|seq| (start..end).contains(seq)) {
            let Some(code) =
                view.traits(seq)?.gap_code().filter(|code| allows(&filter.codes, code))
            else {
                continue;
            };
            match marked.contains(seq) {
                true => view.read_marks(seq, &mut marks)?,
                false => marks.clear(),
            }
            if !allows(&filter.statuses, &status(&marks)) {
                continue;
            }
            let has_room = filter.limit.is_none_or(|limit| answer.gaps.len() < limit);
            let gap = (has_room || filter.producer.is_some()).then(|| view.gap(seq)).transpose()?;
            if filter.producer.is_some()
                && gap.as_ref().is_some_and(|gap| gap.producer != filter.producer)
            {
                continue;
            }
            answer.summary.total += 1;
            *answer.summary.by_code.entry(code).or_default() += 1;
            *answer.summary.by_status.entry(status(&marks)).or_default() += 1;
            if has_room {
                answer.gaps.extend(gap);
            } else {
                answer.next.get_or_insert(Page { size: view.horizon, start: seq });
            }
        }
        Ok(answer)
    }
}

/// An empty list allows everything.
fn allows<T: PartialEq>(list: &[T], item: &T) -> bool {
    list.is_empty() || list.contains(item)
}
