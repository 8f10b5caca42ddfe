//! What still rests on a record that has been superseded.

use whyledger_ledger::Result;
use whyledger_schema::{Kind, Seq};

use crate::{Chain, Direction, Page, SeqSet, Step, Topic, View, WalkOptions};

impl View {
    /// The record that `seq` supersedes.
    pub fn superseded(&self, seq: Seq) -> Result<Option<Seq>> {
        Ok(self.entry(seq)?.links()?.supersedes)
    }

    /// The current records that derive from a superseded one other than by correcting it, by their
    /// distance from it. Outcomes and visibility changes judge their parents and do not rest on them.
    pub fn stale(self, options: &WalkOptions) -> Result<Chain> {
        let successors = self.candidates(Topic::Successors, 0)?;
        let superseded = successors.into_iter().filter_map(|seq| self.superseded(seq).transpose());
        let mut visited: SeqSet = superseded.collect::<Result<_>>()?;
        // Each record of a level comes with the nearest superseded record beneath it.
        let mut level: Vec<(Seq, Seq)> = visited.iter().map(|seq| (seq, seq)).collect();
        let (mut found, mut depth) = (Vec::new(), 0);
        while !level.is_empty() {
            for (parent, cause) in std::mem::take(&mut level) {
                let correction = if depth == 0 { self.marks(parent)?.successor } else { None };
                for child in self.neighbours(parent, Direction::Down)? {
                    let rests_on_it = Some(child) != correction
                        && !matches!(self.kind(child)?, Kind::Outcome | Kind::Visibility);
                    level.extend((rests_on_it && visited.insert(child)).then_some((child, cause)));
                }
            }
            depth += 1;
            level.sort_unstable();
            for (seq, cause) in &level {
                if options.kinds.is_empty() || self.is_of_kinds(*seq, &options.kinds)? {
                    found.push((Step { seq: *seq, depth: Some(depth) }, *cause));
                }
            }
        }

        let start = options.next.map_or(0, |page| page.start as usize).min(found.len());
        let end =
            options.limit.map_or(found.len(), |limit| start.saturating_add(limit).min(found.len()));
        let next = (end < found.len()).then_some(Page { size: self.horizon, start: end as u64 });
        let (steps, causes) = found[start..end].iter().copied().unzip();
        Ok(Chain {
            truncated: next.is_some(),
            next,
            rests_on: Some(causes),
            ..Chain::of(self, Direction::Down, steps)
        })
    }
}
