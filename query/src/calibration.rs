//! Whose confidence can be trusted: stated confidence against `outcome` records.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::Result;
use whyledger_schema::{Kind, ProducerType, Seq};

use crate::{Direction, Filter, SeqSet, View};

const BINS: usize = 10;

/// Each producer's record, in order of name.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct Calibration {
    /// The outcomes that were used.
    pub outcomes: u64,
    /// The producers that they judge.
    pub producers: Vec<Score>,
}

/// How well one producer's confidence matched what happened.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    /// The producer.
    pub producer: String,
    /// The judgements: each outcome counts once for each record that it judges.
    pub count: u64,
    /// The mean of the stated confidences.
    pub mean_confidence: f64,
    /// The share that proved right.
    pub hit_rate: f64,
    /// The mean squared error of the confidences: 0 is perfect, and always saying 0.5 gives 0.25.
    pub brier: f64,
    /// The same by tenths of confidence, leaving out the empty ones.
    pub reliability: Vec<Bin>,
}

/// The judgements whose confidence is at least `from` and below `to`; the last bin includes 1.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Bin {
    /// The lower bound.
    pub from: f64,
    /// The upper bound.
    pub to: f64,
    /// The judgements in it.
    pub count: u64,
    /// Their mean confidence.
    pub mean_confidence: f64,
    /// The share of them that proved right.
    pub hit_rate: f64,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    count: u64,
    confidence: f64,
    hits: f64,
    squared_error: f64,
}

impl Sums {
    fn add(&mut self, confidence: f64, correct: bool) {
        let hit = f64::from(u8::from(correct));
        self.count += 1;
        self.confidence += confidence;
        self.hits += hit;
        self.squared_error += (confidence - hit).powi(2);
    }

    fn mean(&self, sum: f64) -> f64 {
        sum / self.count as f64
    }
}

impl View {
    /// Scores every producer that an outcome judges. An outcome judges its parents and, with
    /// `upstream`, all beneath them. Left out: a `null` confidence, an outcome that another or a
    /// reviewer supersedes, one above the reader's clearance, and what a judged record only corrects.
    pub fn calibration(&self, upstream: bool) -> Result<Calibration> {
        let (mut sums, mut outcomes) = (BTreeMap::<&str, (Sums, [Sums; BINS])>::new(), 0);
        let filter = Filter { kinds: vec![Kind::Outcome.rule().name.into()], ..Filter::default() };
        for outcome in self.matches::<Vec<_>>(&filter)? {
            let marks = self.marks(outcome)?;
            let counts = !self.is_retired(outcome)? && self.may_read(&self.entry(outcome)?, &marks);
            let Some(correct) = self.traits(outcome)?.correct().filter(|_| counts) else {
                continue;
            };
            outcomes += 1;
            for judged in self.judged_by(outcome, upstream)?.iter() {
                let header = self.entry(judged)?.header;
                let Some(confidence) = header.confidence else { continue };
                let (all, bins) = sums.entry(header.producer).or_default();
                all.add(confidence, correct);
                bins[((confidence * BINS as f64) as usize).min(BINS - 1)].add(confidence, correct);
            }
        }
        let producers =
            sums.into_iter().map(|(producer, (all, bins))| score(producer, &all, &bins)).collect();
        Ok(Calibration { outcomes, producers })
    }

    /// Not every successor counts, or a producer could strike out its own misses.
    fn is_retired(&self, mut record: Seq) -> Result<bool> {
        while let Some(successor) = self.marks(record)?.successor {
            let producer = ProducerType::of(self.entry(successor)?.header.producer);
            if self.kind(successor)? == Kind::Outcome || producer == Some(ProducerType::Reviewer) {
                return Ok(true);
            }
            record = successor;
        }
        Ok(false)
    }

    fn judged_by(&self, outcome: Seq, upstream: bool) -> Result<SeqSet> {
        let (mut judged, mut waiting) = (SeqSet::default(), vec![outcome]);
        while let Some(child) = waiting.pop() {
            let superseded = self.superseded(child)?;
            self.for_each_neighbour(&[child], Direction::Up, |parent| {
                waiting.extend(
                    (Some(parent) != superseded && judged.insert(parent) && upstream)
                        .then_some(parent),
                );
            })?;
        }
        Ok(judged)
    }
}

fn score(producer: &str, all: &Sums, bins: &[Sums; BINS]) -> Score {
    let bin = |(index, sums): (usize, &Sums)| Bin {
        from: index as f64 / BINS as f64,
        to: (index + 1) as f64 / BINS as f64,
        count: sums.count,
        mean_confidence: sums.mean(sums.confidence),
        hit_rate: sums.mean(sums.hits),
    };
    Score {
        producer: producer.into(),
        count: all.count,
        mean_confidence: all.mean(all.confidence),
        hit_rate: all.mean(all.hits),
        brier: all.mean(all.squared_error),
        reliability: bins.iter().enumerate().filter(|(_, sums)| sums.count > 0).map(bin).collect(),
    }
}
