//! The RFC 6962 tree. Provers read hashes through [`Subtrees`]; checkers read nothing.

use std::ops::Range;

use whyledger_schema::Hash;

/// A proof that does not hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProofError {
    /// The index is not below the size, or the sizes are zero or out of order.
    #[error("no proof exists for these sizes")]
    Sizes,
    /// The proof has too many or too few hashes.
    #[error("the proof has the wrong length")]
    Length,
    /// The proof leads to another root.
    #[error("the proof does not lead to the root")]
    Root,
}

/// A perfect subtree: the `2^level` leaves from `start`, which is a multiple of that count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subtree {
    /// Its first leaf.
    pub start: u64,
    /// Its height; 0 for a leaf.
    pub level: u32,
}

/// The fewest perfect subtrees that make up `leaves`, from left to right.
pub fn cover(leaves: Range<u64>) -> impl Iterator<Item = Subtree> {
    let mut start = leaves.start;
    std::iter::from_fn(move || {
        let level = leaves.end.checked_sub(start)?.checked_ilog2()?.min(start.trailing_zeros());
        let subtree = Subtree { start, level };
        start += 1 << level;
        Some(subtree)
    })
}

/// Where a prover reads its hashes.
pub trait Subtrees {
    /// How reading fails.
    type Error;

    /// The root of a perfect subtree within the tree.
    fn subtree(&self, subtree: Subtree) -> Result<Hash, Self::Error>;

    /// The roots of [`cover`]`(leaves)`.
    fn covering(&self, leaves: Range<u64>) -> Result<Vec<Hash>, Self::Error> {
        cover(leaves).map(|subtree| self.subtree(subtree)).collect()
    }

    /// The root of a node of the tree (RFC 6962, 2.1). Reads a subtree per set bit of its size.
    fn root_of(&self, leaves: Range<u64>) -> Result<Hash, Self::Error> {
        Ok(fold(&self.covering(leaves)?))
    }
}

fn fold(subtrees: &[Hash]) -> Hash {
    let root = subtrees.iter().rev().copied().reduce(|right, left| Hash::of_node(&left, &right));
    root.unwrap_or_else(|| Hash::of(&[]))
}

/// All that a writer keeps of the tree: one subtree root per set bit of its size.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frontier {
    size: u64,
    subtrees: Vec<Hash>,
}

impl Frontier {
    /// The frontier of the first `size` leaves of `tree`.
    pub fn of<S: Subtrees>(tree: &S, size: u64) -> Result<Self, S::Error> {
        Ok(Self { size, subtrees: tree.covering(0..size)? })
    }

    /// The number of leaves.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// The tree's root.
    pub fn root(&self) -> Hash {
        fold(&self.subtrees)
    }

    /// Adds a leaf.
    pub fn push(&mut self, leaf: Hash) {
        self.push_subtree(0, leaf, |_, _| {});
    }

    /// Adds the next subtree of a [`cover`], and shows `completed` each higher one that it ends.
    pub fn push_subtree(
        &mut self,
        mut level: u32,
        mut hash: Hash,
        mut completed: impl FnMut(u32, &Hash),
    ) {
        let before = self.size;
        self.size += 1 << level;
        while before >> level & 1 == 1 {
            let left = self.subtrees.pop().expect("a subtree for each set bit");
            (hash, level) = (Hash::of_node(&left, &hash), level + 1);
            completed(level, &hash);
        }
        self.subtrees.push(hash);
    }
}

/// A sibling on the way down from the root.
struct Sibling {
    leaves: Range<u64>,
    is_left: bool,
}

/// Walks down towards `leaf` until `arrived`; gives the node reached and the siblings, deepest first.
fn descend(
    size: u64,
    leaf: u64,
    arrived: impl Fn(&Range<u64>) -> bool,
) -> (Range<u64>, Vec<Sibling>) {
    let (mut node, mut siblings) = (0..size, Vec::new());
    while !arrived(&node) {
        let split = node.start + (1 << (node.end - node.start - 1).ilog2());
        let (left, right) = (node.start..split, split..node.end);
        let is_left = leaf >= split;
        let leaves;
        (node, leaves) = if is_left { (right, left) } else { (left, right) };
        siblings.push(Sibling { leaves, is_left });
    }
    siblings.reverse();
    (node, siblings)
}

fn inclusion_path(index: u64, size: u64) -> Result<Vec<Sibling>, ProofError> {
    if index >= size {
        return Err(ProofError::Sizes);
    }
    Ok(descend(size, index, |node| node.end - node.start == 1).1)
}

/// The node that seeds the proof, unless the old root does, and the siblings.
fn consistency_path(
    old_size: u64,
    new_size: u64,
) -> Result<(Option<Range<u64>>, Vec<Sibling>), ProofError> {
    if old_size == 0 || old_size > new_size {
        return Err(ProofError::Sizes);
    }
    let (node, siblings) = descend(new_size, old_size - 1, |node| node.end == old_size);
    Ok(((node.start > 0).then_some(node), siblings))
}

/// The audit path of leaf `index` (RFC 6962, 2.1.1), if it lies within `size`. Reads at most
/// `2 log2(size)` subtrees.
pub fn prove_inclusion<S: Subtrees>(
    tree: &S,
    index: u64,
    size: u64,
) -> Result<Option<Vec<Hash>>, S::Error> {
    let Ok(path) = inclusion_path(index, size) else { return Ok(None) };
    path.into_iter().map(|sibling| tree.root_of(sibling.leaves)).collect::<Result<_, _>>().map(Some)
}

/// Checks an audit path (RFC 9162, 2.1.3.2) with one hash per step. `size` and `root` must come
/// from a verified checkpoint.
pub fn verify_inclusion(
    leaf: &Hash,
    index: u64,
    size: u64,
    proof: &[Hash],
    root: &Hash,
) -> Result<(), ProofError> {
    if root_from_path(leaf, index, size, proof)? == *root { Ok(()) } else { Err(ProofError::Root) }
}

/// The root that an audit path leads to.
pub fn root_from_path(
    leaf: &Hash,
    index: u64,
    size: u64,
    proof: &[Hash],
) -> Result<Hash, ProofError> {
    let sides = sibling_sides(index, size)?;
    if sides.len() != proof.len() {
        return Err(ProofError::Length);
    }
    Ok(sides.zip(proof).fold(*leaf, |node, (is_left, hash)| match is_left {
        true => Hash::of_node(hash, &node),
        false => Hash::of_node(&node, hash),
    }))
}

/// For each step of a leaf's audit path, whether the sibling is on the left.
pub fn sibling_sides(
    index: u64,
    size: u64,
) -> Result<impl ExactSizeIterator<Item = bool>, ProofError> {
    Ok(inclusion_path(index, size)?.into_iter().map(|sibling| sibling.is_left))
}

/// The proof that `new_size` extends `old_size` (RFC 6962, 2.1.2), if `0 < old_size <= new_size`.
/// Reads at most `2 log2(new_size) + 1` subtrees.
pub fn prove_consistency<S: Subtrees>(
    tree: &S,
    old_size: u64,
    new_size: u64,
) -> Result<Option<Vec<Hash>>, S::Error> {
    let Ok((seed, path)) = consistency_path(old_size, new_size) else { return Ok(None) };
    let nodes = seed.into_iter().chain(path.into_iter().map(|sibling| sibling.leaves));
    nodes.map(|leaves| tree.root_of(leaves)).collect::<Result<_, _>>().map(Some)
}

/// Checks a consistency proof (RFC 9162, 2.1.4.2) with at most two hashes per step. Each tree is
/// a size and a root from a verified checkpoint.
pub fn verify_consistency(
    old: (u64, &Hash),
    new: (u64, &Hash),
    proof: &[Hash],
) -> Result<(), ProofError> {
    let (seed, path) = consistency_path(old.0, new.0)?;
    let (seed, proof) = match seed {
        Some(_) => proof.split_first().ok_or(ProofError::Length)?,
        None => (old.1, proof),
    };
    if path.len() != proof.len() {
        return Err(ProofError::Length);
    }
    let roots = path.iter().zip(proof).fold((*seed, *seed), |(old, new), (sibling, hash)| {
        match sibling.is_left {
            true => (Hash::of_node(hash, &old), Hash::of_node(hash, &new)),
            false => (old, Hash::of_node(&new, hash)),
        }
    });
    if roots == (*old.1, *new.1) { Ok(()) } else { Err(ProofError::Root) }
}
