//! Inclusion proofs, held to the shape that their index and count dictate.

use contextgraph_types::{InclusionProof, InclusionStep};
use whyledger_ledger::merkle;
use whyledger_schema::Hash;

/// A frame's path to the root of its result. The sides follow from the index and the count.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proof {
    pub(super) index: u64,
    pub(super) count: u64,
    /// From the leaf up.
    pub(super) path: Vec<Hash>,
}

impl Proof {
    /// The proof that was sent, unless its length or its sides are not those of its leaf.
    pub fn from_wire(sent: &InclusionProof) -> Option<Self> {
        let (index, count) = (sent.leaf_index as u64, sent.leaf_count as u64);
        let sides = sent.path.iter().map(|step| step.sibling_is_left);
        merkle::sibling_sides(index, count).ok()?.eq(sides).then_some(())?;
        let path = sent.path.iter().map(|step| step.sibling.parse().ok()).collect::<Option<_>>()?;
        Some(Self { index, count, path })
    }

    /// The proof as the protocol spells it.
    pub fn to_wire(&self) -> InclusionProof {
        let sides = merkle::sibling_sides(self.index, self.count).into_iter().flatten();
        let step = |(sibling, sibling_is_left): (&Hash, _)| InclusionStep {
            sibling: sibling.to_string(),
            sibling_is_left,
        };
        InclusionProof {
            leaf_index: self.index as usize,
            leaf_count: self.count as usize,
            path: self.path.iter().zip(sides).map(step).collect(),
        }
    }

    /// The root that it leads to from a frame's commitment, unless it has the wrong length.
    pub fn root_from(&self, commitment: &Hash) -> Option<Hash> {
        merkle::root_from_path(&Hash::of_leaf(&commitment.0), self.index, self.count, &self.path)
            .ok()
    }
}
