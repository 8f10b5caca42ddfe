//! How two why-chains differ.
//!
//! The two roots are counterparts. Beneath two counterparts, the parents that they do not share
//! are paired in turn: a record with its correction, then by kind and producer, then by kind.

use std::{collections::VecDeque, hash::Hash};

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::Serialize;
use whyledger_ledger::Result;
use whyledger_schema::{BodyState, Record, Seq, json, json_schema::StoredRecord, named_enum};

use crate::{Direction, SeqSet, View, Walk};

named_enum! {
    /// What differs between two counterparts.
    pub enum Field {
        /// The value, key order aside.
        Value = "value",
        /// The confidence.
        Confidence = "confidence",
        /// The producer.
        Producer = "producer",
        /// The kind.
        Kind = "kind",
    }
}

/// A record of the first chain, and its counterpart in the second.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// In the first chain.
    #[schemars(with = "StoredRecord")]
    pub from: Record,
    /// In the second.
    #[schemars(with = "StoredRecord")]
    pub to: Record,
    /// What differs; nothing, if they say the same and only their parents or ids differ.
    pub fields: Vec<Field>,
    /// False if either body is erased or hidden, so that the values could not be compared.
    pub values_compared: bool,
    /// Whether the chains first part here: these differ, and no counterparts beneath them do.
    pub first: bool,
}

/// How the why-chain of `b` differs from that of `a`.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Diff {
    /// The first chain's root.
    pub a: String,
    /// The second chain's root.
    pub b: String,
    /// How many records are in both.
    pub shared: u64,
    /// The counterparts, from the roots downwards.
    pub changed: Vec<Change>,
    /// The records that only the second chain has, and that have no counterpart.
    #[schemars(with = "Vec<StoredRecord>")]
    pub added: Vec<Record>,
    /// The records that only the first chain has, and that have no counterpart.
    #[schemars(with = "Vec<StoredRecord>")]
    pub dropped: Vec<Record>,
}

/// Two counterparts, and the index of the pair that they were found beneath.
type Pair = (Seq, Seq, Option<usize>);

impl View {
    /// Compares the why-chains of `a` and `b`.
    pub fn diff(&self, a: Seq, b: Seq) -> Result<Diff> {
        let chains = [
            Walk::new([a], Direction::Up).reach(self)?,
            Walk::new([b], Direction::Up).reach(self)?,
        ];
        let (mut pairs, mut paired): (Vec<Pair>, [SeqSet; 2]) = Default::default();
        let (mut waiting, mut uneven) =
            (VecDeque::from_iter((a != b).then_some((a, b, None))), Vec::new());
        paired[0].insert(a);
        paired[1].insert(b);
        while let Some((from, to, above)) = waiting.pop_front() {
            let (found, has_leftovers) = self.pair_parents([from, to], &chains, &mut paired)?;
            waiting.extend(found.into_iter().map(|[from, to]| (from, to, Some(pairs.len()))));
            pairs.push((from, to, above));
            uneven.push(has_leftovers);
        }

        let mut changed = pairs
            .iter()
            .map(|(from, to, _)| self.change(*from, *to))
            .collect::<Result<Vec<_>>>()?;
        let mut differs_beneath = vec![false; pairs.len()];
        for (index, (.., above)) in pairs.iter().enumerate().rev() {
            let differs = uneven[index] || !changed[index].fields.is_empty();
            changed[index].first = differs && !differs_beneath[index];
            above.inspect(|above| differs_beneath[*above] |= differs || differs_beneath[index]);
        }
        let alone = |side: usize| {
            let seqs = chains[side]
                .iter()
                .filter(|seq| !chains[1 - side].contains(*seq) && !paired[side].contains(*seq));
            self.records(seqs).collect::<Result<Vec<_>>>()
        };
        let shared = chains[0].iter().filter(|seq| chains[1].contains(*seq)).count() as u64;
        Ok(Diff {
            a: self.id(a)?.into(),
            b: self.id(b)?.into(),
            shared,
            changed,
            dropped: alone(0)?,
            added: alone(1)?,
        })
    }

    /// The counterparts among the parents of two counterparts, and whether a parent that only one
    /// chain has is left over.
    fn pair_parents(
        &self,
        children: [Seq; 2],
        chains: &[SeqSet; 2],
        paired: &mut [SeqSet; 2],
    ) -> Result<(Vec<[Seq; 2]>, bool)> {
        let mut parents = [
            self.neighbours(children[0], Direction::Up)?,
            self.neighbours(children[1], Direction::Up)?,
        ];
        let sets = parents.each_ref().map(|parents| parents.iter().copied().collect::<SeqSet>());
        for side in 0..2 {
            parents[side]
                .retain(|seq| !sets[1 - side].contains(*seq) && !paired[side].contains(*seq));
        }
        let mut found = Vec::new();
        pair_by(&mut parents, &mut found, |seq| self.original(seq))?;
        // A record that both chains hold is its own counterpart.
        for side in 0..2 {
            parents[side].retain(|seq| !chains[1 - side].contains(*seq));
        }
        pair_by(&mut parents, &mut found, |seq| {
            self.entry(seq).map(|entry| (entry.header.kind, entry.header.producer))
        })?;
        pair_by(&mut parents, &mut found, |seq| self.entry(seq).map(|entry| entry.header.kind))?;
        for [from, to] in &found {
            paired[0].insert(*from);
            paired[1].insert(*to);
        }
        Ok((found, parents.iter().any(|leftovers| !leftovers.is_empty())))
    }

    /// The first of the corrections that `seq` is one of.
    fn original(&self, mut seq: Seq) -> Result<Seq> {
        while let Some(superseded) = self.superseded(seq)? {
            seq = superseded;
        }
        Ok(seq)
    }

    fn change(&self, from: Seq, to: Seq) -> Result<Change> {
        let (from, to) = (self.record(from)?, self.record(to)?);
        let values_compared =
            [&from, &to].iter().all(|record| matches!(record.body_state(), BodyState::Present(_)));
        let differences = [
            (Field::Value, values_compared && !json::same(from.body().value, to.body().value)),
            (Field::Confidence, from.confidence() != to.confidence()),
            (Field::Producer, from.produced_by() != to.produced_by()),
            (Field::Kind, from.kind() != to.kind()),
        ];
        let fields = differences
            .into_iter()
            .filter_map(|(field, differs)| differs.then_some(field))
            .collect();
        Ok(Change { from, to, fields, values_compared, first: false })
    }
}

/// Moves to `found` the records of both sides that have the same key, pairing them in order.
fn pair_by<K: Hash + Eq>(
    sides: &mut [Vec<Seq>; 2],
    found: &mut Vec<[Seq; 2]>,
    key: impl Fn(Seq) -> Result<K>,
) -> Result<()> {
    if sides.iter().any(Vec::is_empty) {
        return Ok(());
    }
    let mut seconds: HashMap<K, VecDeque<Seq>> = HashMap::default();
    for seq in sides[1].drain(..) {
        seconds.entry(key(seq)?).or_default().push_back(seq);
    }
    for first in std::mem::take(&mut sides[0]) {
        match seconds.get_mut(&key(first)?).and_then(VecDeque::pop_front) {
            Some(second) => found.push([first, second]),
            None => sides[0].push(first),
        }
    }
    sides[1].extend(seconds.into_values().flatten());
    sides[1].sort_unstable();
    Ok(())
}
