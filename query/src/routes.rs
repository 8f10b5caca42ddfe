//! Routes through the graph: a shortest path, and the records that no route avoids.

use foldhash::HashMap;
use petgraph::visit::{DfsPostOrder, Walker};
use whyledger_ledger::Result;
use whyledger_schema::{Action, Seq};

use crate::{Chain, Direction, SeqSet, Step, View};

impl View {
    /// A shortest path from `from` to `to`, whichever derives from the other. It has no records
    /// if neither does.
    pub fn path(self, from: Seq, to: Seq) -> Result<Chain> {
        let (mut seqs, mut direction) = (self.path_down(to, from)?, Direction::Up);
        seqs.reverse();
        if seqs.is_empty() {
            (seqs, direction) = (self.path_down(from, to)?, Direction::Down);
        }
        let steps = (0..).zip(seqs).map(|(depth, seq)| Step { seq, depth: Some(depth) }).collect();
        Ok(Chain { root: Some(from), ..Chain::of(self, direction, steps) })
    }

    /// Found by walking up from `descendant`, since a record has fewer ancestors than a source has
    /// descendants.
    fn path_down(&self, ancestor: Seq, descendant: Seq) -> Result<Vec<Seq>> {
        // Stated parents come before their children; only a late link can lead back up.
        let floor = if self.has_action(Action::Link)? { 0 } else { ancestor };
        let mut reached_from = HashMap::from_iter([(descendant, None)]);
        let mut level = vec![descendant];
        while !level.is_empty() && !reached_from.contains_key(&ancestor) {
            for child in std::mem::take(&mut level) {
                self.for_each_neighbour(&[child], Direction::Up, |parent| {
                    if parent >= floor && !reached_from.contains_key(&parent) {
                        reached_from.insert(parent, Some(child));
                        level.push(parent);
                    }
                })?;
            }
        }
        let start = reached_from.contains_key(&ancestor).then_some(ancestor);
        Ok(std::iter::successors(start, |seq| reached_from[seq]).collect())
    }

    /// The records that every route from `root` to its sources passes through, `root` included:
    /// the dominators of those sources.
    ///
    /// In a topological order, these are the records that no edge jumps over and no source comes
    /// before. That is linear, where the general algorithm is quadratic on a long chain of merges.
    pub fn hinges(&self, root: Seq) -> Result<SeqSet> {
        let mut order: Vec<Seq> =
            self.with_graph(|graph| DfsPostOrder::new(graph, root).iter(graph).collect())?;
        order.reverse();
        let places: HashMap<Seq, usize> = order.iter().copied().zip(0..).collect();
        let (mut hinges, mut furthest) = (SeqSet::default(), 0);
        for (place, seq) in order.into_iter().enumerate() {
            if furthest == place {
                hinges.insert(seq);
            }
            let mut reach = None;
            self.for_each_neighbour(&[seq], Direction::Up, |parent| {
                reach = reach.max(places.get(&parent).copied())
            })?;
            furthest = furthest.max(reach.unwrap_or(usize::MAX));
        }
        Ok(hinges)
    }
}
