//! Puts records that arrive in any order after their parents.

use foldhash::HashMap;
use whyledger_ledger::{Result, Transaction};

use super::batch::Item;

/// An order of `0..count` with parents first, and otherwise as given, and the edges from child to
/// parent that had to be left out because they close a cycle.
pub(crate) fn parents_first<I: Iterator<Item = usize>>(
    count: usize,
    parents: impl Fn(usize) -> I,
) -> (Vec<usize>, Vec<(usize, usize)>) {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        Unseen,
        OnPath,
        Placed,
    }
    let mut states = vec![State::Unseen; count];
    let (mut order, mut cycles, mut path) = (Vec::with_capacity(count), Vec::new(), Vec::new());
    for start in 0..count {
        let mut entering = Some(start).filter(|start| states[*start] == State::Unseen);
        loop {
            if let Some(node) = entering.take() {
                states[node] = State::OnPath;
                path.push((node, parents(node)));
            }
            let Some((node, unvisited)) = path.last_mut() else { break };
            match unvisited.next().map(|parent| (parent, states[parent])) {
                Some((parent, State::Unseen)) => entering = Some(parent),
                Some((parent, State::OnPath)) => cycles.push((*node, parent)),
                Some((_, State::Placed)) => {}
                None => {
                    states[*node] = State::Placed;
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    (order, cycles)
}

/// Where each item's parents are, for a batch that is not in order.
pub(super) struct Parentage {
    /// For each item, its parents that are only in the batch.
    pub in_batch: Vec<Vec<usize>>,
    /// Items and their parents, by index in `derivedFrom`, that are nowhere.
    pub missing: Vec<(usize, usize)>,
}

impl Parentage {
    pub fn of(items: &[Item], transaction: &Transaction<'_>) -> Result<Self> {
        // Reversed, so that the first of two items with one id counts.
        let indexes: HashMap<&str, usize> =
            items.iter().enumerate().rev().map(|(index, item)| (item.record.id(), index)).collect();
        let mut parentage = Self { in_batch: vec![Vec::new(); items.len()], missing: Vec::new() };
        for (index, item) in items.iter().enumerate() {
            for (position, id) in item.record.derived_from().enumerate() {
                match (transaction.find(id)?, indexes.get(id)) {
                    (Some(_), _) => {}
                    (None, Some(parent)) => parentage.in_batch[index].push(*parent),
                    (None, None) => parentage.missing.push((index, position)),
                }
            }
        }
        Ok(parentage)
    }

    /// The length of the longest start of the batch that needs nothing after it.
    pub fn self_contained(&self, items: &[Item]) -> usize {
        let usable = self.missing.first().map_or(self.in_batch.len(), |(item, _)| *item);
        let (mut needed, mut longest) = (0, 0);
        for (index, parents) in self.in_batch[..usable].iter().enumerate() {
            let last_signed = items[index]
                .signed
                .as_ref()
                .map(|(group, at)| index + (group.line.count - 1 - at) as usize);
            needed = parents.iter().copied().chain(last_signed).fold(needed, usize::max);
            if needed <= index {
                longest = index + 1;
            }
        }
        longest
    }
}
