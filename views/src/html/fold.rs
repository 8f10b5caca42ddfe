//! A bounded part of a chain, so that a page costs the same however long the chain is.

use std::collections::VecDeque;

use whyledger_ledger::Result;
use whyledger_query::{Direction, SeqSet, View};
use whyledger_schema::Seq;

/// How much is unfolded at once.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub records: usize,
    pub depth: usize,
    /// Neighbours of one record.
    pub fan: usize,
}

/// A record that was reached, and its neighbours in the direction of the walk.
pub(super) struct Branch {
    pub seq: Seq,
    /// In order.
    pub neighbours: Vec<Seq>,
    /// How many of the neighbours have been passed, from the first.
    pub passed: usize,
    /// The branches of those that were first reached from here.
    pub children: Vec<usize>,
}

/// Walks breadth first from `start`, whose first `skip` neighbours are left out, and adds what it
/// reaches to `seen`. The first branch is that of `start`.
pub(super) fn unfold(
    view: &View,
    (start, skip): (Seq, usize),
    direction: Direction,
    budget: Budget,
    seen: &mut SeqSet,
) -> Result<Vec<Branch>> {
    let branch = |seq, passed: usize| -> Result<_> {
        let neighbours = view.neighbours(seq, direction)?;
        Ok(Branch { seq, passed: passed.min(neighbours.len()), neighbours, children: Vec::new() })
    };
    seen.insert(start);
    let (mut branches, mut waiting) = (vec![branch(start, skip)?], VecDeque::from([(0, 0)]));
    while let Some((index, depth)) = waiting.pop_front() {
        while let Some(next) = branches[index].neighbours.get(branches[index].passed).copied() {
            let has_room = branches.len() <= budget.records
                && depth < budget.depth
                && branches[index].children.len() < budget.fan;
            if !has_room && !seen.contains(next) {
                break;
            }
            branches[index].passed += 1;
            if seen.insert(next) {
                let child = branches.len();
                branches[index].children.push(child);
                branches.push(branch(next, 0)?);
                waiting.push_back((child, depth + 1));
            }
        }
    }
    Ok(branches)
}
