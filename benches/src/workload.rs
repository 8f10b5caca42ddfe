//! Seeded workloads of several shapes.

use std::io::Write;

use clap::{Args, ValueEnum};
use fastrand::Rng;
use serde::Deserialize;
use whyledger::time::{self, Micros, SECOND};

const WORDS: [&str; 16] = [
    "rubric",
    "score",
    "evidence",
    "strong",
    "weak",
    "design",
    "matches",
    "role",
    "years",
    "interview",
    "sample",
    "clear",
    "review",
    "meets",
    "the",
    "bar",
];
const DECISIONS_PER_POLICY: usize = 50;
/// One decision in this many has a signal that rests on nothing.
const DECISIONS_PER_GAP: usize = 100;
const TEAMS: usize = 500;
const FAN_WIDTH: usize = 10_000;
const LAYER_WIDTH: usize = 1000;
const LAYER_PARENTS: usize = 16;
/// Long bodies draw on this many made-up words, so that they compress about as well as prose.
const VOCABULARY: u64 = 4096;
const START: Micros = 1_700_000_000 * SECOND;

/// Each record of a decision: its kind, its producer, and its parents by index.
const SHAPE: [(&str, &str, &[usize]); 20] = [
    ("evidence", "adapter:ats", &[]),
    ("evidence", "adapter:git", &[]),
    ("evidence", "adapter:calls", &[]),
    ("evidence", "tool:search", &[]),
    ("input", "user:recruiter", &[]),
    ("normalized", "adapter:ats", &[0]),
    ("normalized", "adapter:git", &[1]),
    ("normalized", "adapter:calls", &[2]),
    ("tool_call", "tool:search", &[3, 4]),
    ("signal", "agent:cv-reader", &[5, 4]),
    ("signal", "agent:code-grader", &[6]),
    ("signal", "agent:interview-scorer", &[7, 8]),
    ("note", "reviewer:lead", &[2]),
    ("signal", "agent:reference-checker", &[8]),
    ("signal", "agent:policy-checker", &[5, 6]),
    ("synthesis", "agent:synthesizer", &[9, 10, 14]),
    ("synthesis", "agent:synthesizer", &[11, 12, 13, 14]),
    ("report", "agent:report-writer", &[15, 16]),
    ("answer", "agent:assistant", &[17, 4]),
    ("decision", "system:screening", &[17, 18]),
];
const POLICY_CHECK: usize = 14;
const MAY_BE_UNGROUNDED: usize = 13;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Shape {
    /// Hiring decisions of 20 records. Each also rests on an older policy of 9 records and on one of
    /// two models, so its why-chain has 30 records and a model's impact is 15% of the ledger
    #[default]
    Decisions,
    /// Each record derives from the one before
    Chain,
    /// All derive from one record, and each 10,000 are joined by another
    Fan,
    /// Layers of 1,000 records, each with 16 parents in the layer before
    Layers,
}

#[derive(Clone, Copy, Default, Args)]
pub struct Recipe {
    /// About how many records to generate
    #[arg(long, default_value_t = 1_000_000)]
    pub records: usize,
    #[arg(long, value_enum, default_value_t)]
    pub shape: Shape,
    /// The size of each body; about 100 bytes by default
    #[arg(long)]
    pub body_bytes: Option<usize>,
    /// Ids count up, and are not random
    #[arg(long)]
    pub ordered_ids: bool,
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

pub struct Workload {
    pub ndjson: Vec<u8>,
    pub records: usize,
    /// Only in the shape of that name.
    pub decisions: Vec<Decision>,
    /// The first record, whose impact is wide.
    pub source: String,
    /// The last record.
    pub sink: String,
}

pub struct Decision {
    pub id: String,
    pub subject: String,
    pub team: String,
    pub produced_at: Micros,
}

/// What a peer needs of a record, borrowed from its line.
#[derive(Deserialize)]
pub struct Parsed<'a> {
    pub id: &'a str,
    pub kind: &'a str,
    #[serde(borrow)]
    pub provenance: ParsedProvenance<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ParsedProvenance<'a> {
    pub produced_by: &'a str,
    pub produced_at: &'a str,
    #[serde(borrow)]
    pub derived_from: Vec<&'a str>,
}

pub struct Generator {
    rng: Rng,
    recipe: Recipe,
    pub ndjson: Vec<u8>,
    records: usize,
}

impl Generator {
    /// Its records are later than the first `records` of a workload.
    pub fn new(seed: u64, records: usize) -> Self {
        Self { rng: Rng::with_seed(seed), recipe: Recipe::default(), ndjson: Vec::new(), records }
    }

    fn now(&self) -> Micros {
        START + self.records as Micros * SECOND
    }

    fn words(&mut self, count: usize) -> String {
        (0..count).map(|_| WORDS[self.rng.usize(..WORDS.len())]).collect::<Vec<_>>().join(" ")
    }

    fn prose(&mut self, size_bytes: usize) -> String {
        let mut text = String::with_capacity(size_bytes + 10);
        while text.len() < size_bytes {
            // Common words come far more often than rare ones.
            let commonest = self.rng.u64(1..=VOCABULARY);
            let mut spelling = Rng::with_seed(self.rng.u64(..commonest));
            text.extend((0..spelling.usize(2..10)).map(|_| spelling.lowercase()).chain([' ']));
        }
        text
    }

    /// Adds a record, and returns its id.
    pub fn record(&mut self, kind: &str, producer: &str, parents: &[&str], tags: &str) -> String {
        let id = if self.recipe.ordered_ids { self.records as u128 } else { self.rng.u128(..) };
        let id = format!("{id:032x}");
        let details = match kind {
            "evidence" => {
                format!(r#","details":{{"sourceUri":"s3://inbox/{:08x}"}}"#, self.rng.u32(..))
            }
            "normalized" => r#","details":{"rule":"standard-v2"}"#.into(),
            "note" => {
                format!(r#","details":{{"sessionId":"s{}","actionId":"a1"}}"#, self.rng.u16(..))
            }
            _ => String::new(),
        };
        let score = self.rng.u32(..1000);
        let summary = match self.recipe.body_bytes {
            Some(size_bytes) => self.prose(size_bytes),
            None => self.words(6),
        };
        let rationale = self.words(5);
        let (confidence, at, parents) =
            (self.rng.u32(..100), time::format(self.now()), serde_json::json!(parents));
        writeln!(
            self.ndjson,
            r#"{{"id":"{id}","kind":"{kind}","value":{{"score":{score},"summary":"{summary}"}},"confidence":0.{confidence:02},{tags}"provenance":{{"producedBy":"{producer}","producedAt":"{}Z","rationale":"{rationale}","derivedFrom":{parents}{details}}}}}"#,
            &at[..19]
        )
        .expect("a Vec takes any bytes");
        self.records += 1;
        id
    }

    fn decision(&mut self, number: usize, policy: &str) -> Decision {
        let (subject, team, produced_at) =
            (format!("candidate:{number}"), format!("t{}", self.rng.usize(..TEAMS)), self.now());
        let has_gap = self.rng.usize(..DECISIONS_PER_GAP) == 0;
        let mut ids: Vec<String> = Vec::new();
        for (index, (kind, producer, parents)) in SHAPE.into_iter().enumerate() {
            let mut parents: Vec<&str> = parents.iter().map(|parent| &*ids[*parent]).collect();
            parents.extend((index == POLICY_CHECK).then_some(policy));
            parents.retain(|_| !(has_gap && index == MAY_BE_UNGROUNDED));
            let labels = if kind == "decision" {
                format!(r#""team":"{team}""#)
            } else {
                r#""model":"v7""#.into()
            };
            let id = self.record(
                kind,
                producer,
                &parents,
                &format!(r#""subjects":["{subject}"],"labels":{{{labels}}},"#),
            );
            ids.push(id);
        }
        Decision { id: ids.swap_remove(SHAPE.len() - 1), subject, team, produced_at }
    }

    fn decisions(&mut self, source: &str) -> Vec<Decision> {
        let models = [source.into(), self.record("evidence", "adapter:registry", &[], "")];
        let (mut policies, mut decisions) = (Vec::new(), Vec::new());
        while self.records < self.recipe.records {
            if decisions.len() % DECISIONS_PER_POLICY == 0 {
                let model = models[policies.len() % 2].clone();
                policies.push((0..9).fold(model, |parent, _| {
                    self.record("signal", "user:policy-team", &[&parent], "")
                }));
            }
            let policy = &policies[self.rng.usize(..policies.len())];
            decisions.push(self.decision(decisions.len(), policy));
        }
        decisions
    }

    fn step(&mut self, parents: &[String]) -> String {
        self.record("signal", "agent:step", &Vec::from_iter(parents.iter().map(|id| &**id)), "")
    }

    /// The records that the sink of any other shape joins.
    fn ends(&mut self, source: &str) -> Vec<String> {
        let (records, source) = (self.recipe.records, vec![source.to_owned()]);
        match self.recipe.shape {
            Shape::Fan => Vec::from_iter((0..records.div_ceil(FAN_WIDTH)).map(|_| {
                let fan = Vec::from_iter((0..FAN_WIDTH.min(records)).map(|_| self.step(&source)));
                self.step(&fan)
            })),
            Shape::Layers => (0..records.div_ceil(LAYER_WIDTH)).fold(source, |below, _| {
                Vec::from_iter((0..LAYER_WIDTH).map(|_| {
                    let mut picks =
                        Vec::from_iter((0..LAYER_PARENTS).map(|_| self.rng.usize(..below.len())));
                    picks.sort_unstable();
                    picks.dedup();
                    self.step(&Vec::from_iter(picks.into_iter().map(|pick| below[pick].clone())))
                }))
            }),
            _ => (2..records).fold(source, |before, _| vec![self.step(&before)]),
        }
    }
}

impl Workload {
    pub fn generate(recipe: Recipe) -> Self {
        let mut generator = Generator { recipe, ..Generator::new(recipe.seed, 0) };
        let source = generator.record("evidence", "adapter:registry", &[], "");
        let (decisions, sink) = if recipe.shape == Shape::Decisions {
            let decisions = generator.decisions(&source);
            let sink = decisions.last().map_or(&source, |last| &last.id).clone();
            (decisions, sink)
        } else {
            let ends = generator.ends(&source);
            (Vec::new(), generator.step(&ends))
        };
        Self { ndjson: generator.ndjson, records: generator.records, decisions, source, sink }
    }

    /// Decisions chosen at random, with repeats.
    pub fn sample(&self, count: usize, seed: u64) -> Vec<&Decision> {
        let mut rng = Rng::with_seed(seed);
        (0..count).map(|_| &self.decisions[rng.usize(..self.decisions.len())]).collect()
    }
}

pub fn lines(ndjson: &[u8]) -> std::str::Lines<'_> {
    std::str::from_utf8(ndjson).expect("the workload is ASCII").lines()
}
