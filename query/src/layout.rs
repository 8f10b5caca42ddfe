//! What the lineage index keeps of each record.

use std::ops::RangeInclusive;

use whyledger_ledger::{
    Identity,
    index::{Column, Indexed, Layout, RunBuilder, Table},
};
use whyledger_schema::{
    Action, Control, GapCode, KINDS, Kind, ProducerType, Seq, Visibility,
    cgp::frame_stem,
    time::{self, Micros, SECOND},
};

/// The sections that [`View`](crate::View) reads.
pub const LAYOUT: Layout = Layout { version: 1, index };

/// The parents in their stored form if that fits a word, and otherwise [`MANY_PARENTS`].
pub(crate) const PARENTS: Column = Column::extra(0);
/// A record's [`Traits`].
pub(crate) const TRAITS: Column = Column::extra(1);

/// From a record whose parents do not fit a word to all of them.
pub(crate) const MORE_PARENTS: Table = Table::extra(0);
pub(crate) const CHILDREN: Table = Table::extra(1);
/// From a child, and from a parent, to the links that name it.
pub(crate) const LINKS_UP: Table = Table::extra(2);
pub(crate) const LINKS_DOWN: Table = Table::extra(3);
/// From a record to the later ones that supersede or target it.
pub(crate) const MARKS: Table = Table::extra(4);
pub(crate) const SUBJECTS: Table = Table::extra(5);
pub(crate) const LABELS: Table = Table::extra(6);
pub(crate) const PRODUCERS: Table = Table::extra(7);
pub(crate) const KIND_NAMES: Table = Table::extra(8);
/// By the second of `producedAt`.
pub(crate) const TIMES: Table = Table::extra(9);
pub(crate) const TOPICS: Table = Table::extra(10);

pub(crate) const MANY_PARENTS: u64 = u64::MAX;

/// A way to find the ledger's own records.
#[derive(Clone, Copy, Debug)]
pub enum Topic<'a> {
    /// Every record of an action.
    Action(Action),
    /// Those records of an action that hold this fingerprint, or name this producer.
    Naming(Action, &'a str),
    /// The imported records, which have no action, that hold this fingerprint.
    Holding(&'a str),
    /// The source documents that declare a prefix.
    Prefix(&'a str),
    /// The records that supersede another.
    Successors,
    /// The records whose body was unreadable when they were indexed, and so has no postings.
    DamagedBodies,
    /// The versions of the imported frame whose ids have this stem.
    Versions(&'a str),
}

impl Topic<'_> {
    pub(crate) fn key(self, identity: &Identity) -> u32 {
        let (first, second) = match self {
            Self::Action(action) => (action.name(), ""),
            Self::Naming(action, name) => (action.name(), name),
            Self::Holding(fingerprint) => ("holding", fingerprint),
            Self::Prefix(prefix) => ("prefix", prefix),
            Self::Successors => ("successors", ""),
            Self::DamagedBodies => ("damaged", ""),
            Self::Versions(stem) => ("versions", stem),
        };
        pair_key(identity, first, second)
    }
}

pub(crate) fn pair_key(identity: &Identity, first: &str, second: &str) -> u32 {
    identity.index_key(identity.index_key(0, first), second)
}

fn time_key(at: Micros) -> u32 {
    at.div_euclid(SECOND).clamp(0, u32::MAX.into()) as u32
}

pub(crate) fn time_keys(since: Option<Micros>, until: Option<Micros>) -> RangeInclusive<u32> {
    since.map_or(0, time_key)..=until.map_or(u32::MAX, time_key)
}

/// What walks and marks need to know of a record, in one word, so that they leave the log alone.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Traits(pub u64);

impl Traits {
    /// Each optional byte holds 0 for none, or else a variant's index plus one.
    fn new(
        kind: Kind,
        producer: Option<ProducerType>,
        control: Option<&Control>,
        upper: u32,
    ) -> Self {
        let action = control.and_then(|control| control.action).map(|action| action as u8);
        let result = control.and_then(|control| {
            let (level, code) =
                (control.level.map(|level| level as u8), control.code.map(|code| code as u8));
            let inferred = (kind == Kind::Link).then_some(!control.inferred.is_empty());
            level.or(code).or(control.correct.or(inferred).map(u8::from))
        });
        let [producer, action, result] =
            [producer.map(|p| p as u8), action, result].map(|byte| byte.map_or(0, |b| b + 1));
        Self(
            u64::from(u32::from_le_bytes([kind as u8, producer, action, result]))
                | u64::from(upper) << 32,
        )
    }

    fn variant<T: Copy>(self, byte: usize, all: &[T]) -> Option<T> {
        all.get(usize::from(self.0.to_le_bytes()[byte]).checked_sub(1)?).copied()
    }

    pub fn kind(self) -> Kind {
        KINDS.get(usize::from(self.0 as u8)).map_or(Kind::Custom, |rule| rule.kind)
    }

    pub fn producer_type(self) -> Option<ProducerType> {
        self.variant(1, ProducerType::ALL)
    }

    pub fn action(self) -> Option<Action> {
        self.variant(2, Action::ALL)
    }

    pub fn level(self) -> Option<Visibility> {
        self.variant(3, Visibility::ALL)
            .filter(|_| self.kind() == Kind::Visibility || self.action() == Some(Action::Restrict))
    }

    pub fn gap_code(self) -> Option<GapCode> {
        self.variant(3, GapCode::ALL).filter(|_| self.action() == Some(Action::Gap))
    }

    pub fn correct(self) -> Option<bool> {
        self.variant(3, &[false, true]).filter(|_| self.kind() == Kind::Outcome)
    }

    pub fn is_inferred_link(self) -> bool {
        self.kind() == Kind::Link && self.variant(3, &[false, true]) == Some(true)
    }

    /// A link holds its two ends XORed, since whoever finds it knows one of them.
    pub fn other_end(self, end: Seq) -> Seq {
        end ^ self.0 >> 32
    }
}

fn index(record: &Indexed<'_>, run: &mut RunBuilder) {
    let (seq, header, identity) = (record.entry.seq, &record.entry.header, record.identity);
    let kind = Kind::of(header.kind);
    let control = Some(record.links.control)
        .filter(|text| !text.is_empty())
        .and_then(|text| Control::parse(text).ok());
    index_edges(record, run);

    let link = control
        .as_ref()
        .filter(|_| kind == Kind::Link)
        .and_then(|control| control.targets.first().copied().zip(control.parent));
    let upper = link.map_or(0, |(child, parent)| (child ^ parent) as u32);
    run.push(
        TRAITS,
        Traits::new(kind, ProducerType::of(header.producer), control.as_ref(), upper).0,
    );
    if let Some((child, parent)) = link {
        run.post(LINKS_UP, child as u32, seq);
        run.post(LINKS_DOWN, parent as u32, seq);
    }
    if let Some(control) = &control {
        index_control(control, seq, identity, run);
        if control.frame.is_some() {
            run.post(TOPICS, Topic::Versions(frame_stem(header.id)).key(identity), seq);
        }
    }

    run.post(PRODUCERS, identity.index_key(0, header.producer), seq);
    run.post(KIND_NAMES, identity.index_key(0, header.kind), seq);
    if let Some(at) = header.produced_at.and_then(time::micros) {
        run.post(TIMES, time_key(at), seq);
    }
    match &record.body {
        Some(body) => {
            for subject in body.subjects_of(kind) {
                run.post(SUBJECTS, identity.index_key(0, &subject), seq);
            }
            for (key, value) in body.label_pairs() {
                run.post(LABELS, pair_key(identity, &key, &value), seq);
            }
        }
        None if record.entry.is_zeroed() => {}
        None => run.post(TOPICS, Topic::DamagedBodies.key(identity), seq),
    }
}

fn index_edges(record: &Indexed<'_>, run: &mut RunBuilder) {
    let seq = record.entry.seq;
    record.links.parents().for_each(|parent| run.post(CHILDREN, parent as u32, seq));
    match record.links.parent_distances() {
        few if few.len() <= size_of::<u64>() => {
            run.push(PARENTS, few.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte)))
        }
        _ => {
            run.push(PARENTS, MANY_PARENTS);
            record.links.parents().for_each(|parent| run.post(MORE_PARENTS, seq as u32, parent));
        }
    }
    if let Some(superseded) = record.links.supersedes {
        run.post(MARKS, superseded as u32, seq);
        run.post(TOPICS, Topic::Successors.key(record.identity), seq);
    }
}

fn index_control(control: &Control, seq: Seq, identity: &Identity, run: &mut RunBuilder) {
    control.targets.iter().for_each(|target| run.post(MARKS, *target as u32, seq));
    let mut post = |topic: Topic<'_>| run.post(TOPICS, topic.key(identity), seq);
    if let Some(action) = control.action {
        post(Topic::Action(action));
        control
            .fingerprint
            .iter()
            .chain(&control.producer)
            .for_each(|name| post(Topic::Naming(action, name)));
    } else if let Some(fingerprint) = &control.fingerprint {
        post(Topic::Holding(fingerprint));
    }
    control.prefixes.iter().for_each(|(prefix, _)| post(Topic::Prefix(prefix)));
}
