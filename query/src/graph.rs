//! The index as a petgraph graph, so that petgraph's algorithms run on it without a copy.

use std::{cell::OnceCell, ops::Range, vec};

use petgraph::{
    Directed,
    visit::{
        GraphBase, GraphProp, IntoNeighbors, IntoNeighborsDirected, IntoNodeIdentifiers,
        NodeCompactIndexable, NodeCount, NodeIndexable, VisitMap, Visitable,
    },
};
use whyledger_ledger::{Error, Result};
use whyledger_schema::Seq;

use crate::{Direction, SeqSet, View};

/// The lineage as a directed graph. A node is a `seq`, and an edge leads from a child to its parent.
pub struct Graph<'a> {
    view: &'a View,
    /// petgraph's traits cannot fail, so the first error waits here.
    error: OnceCell<Error>,
}

impl View {
    /// Runs `algorithm` on the graph. Its result is given only if every edge could be read.
    pub fn with_graph<T>(&self, algorithm: impl FnOnce(&Graph<'_>) -> T) -> Result<T> {
        let graph = Graph { view: self, error: OnceCell::new() };
        let result = algorithm(&graph);
        graph.error.into_inner().map_or(Ok(result), Err)
    }
}

impl Graph<'_> {
    pub(crate) fn edges_of(&self, seq: Seq, direction: Direction) -> Vec<Seq> {
        if seq >= self.view.size() {
            return Vec::new();
        }
        self.view.neighbours(seq, direction).unwrap_or_else(|error| {
            self.error.get_or_init(|| error);
            Vec::new()
        })
    }
}

impl GraphBase for Graph<'_> {
    type NodeId = Seq;
    /// A child and its parent.
    type EdgeId = (Seq, Seq);
}

impl GraphProp for Graph<'_> {
    type EdgeType = Directed;
}

impl IntoNeighbors for &Graph<'_> {
    type Neighbors = vec::IntoIter<Seq>;

    fn neighbors(self, seq: Seq) -> Self::Neighbors {
        self.edges_of(seq, Direction::Up).into_iter()
    }
}

impl IntoNeighborsDirected for &Graph<'_> {
    type NeighborsDirected = vec::IntoIter<Seq>;

    fn neighbors_directed(
        self,
        seq: Seq,
        direction: petgraph::Direction,
    ) -> Self::NeighborsDirected {
        let direction =
            if direction == petgraph::Outgoing { Direction::Up } else { Direction::Down };
        self.edges_of(seq, direction).into_iter()
    }
}

impl IntoNodeIdentifiers for &Graph<'_> {
    type NodeIdentifiers = Range<Seq>;

    fn node_identifiers(self) -> Range<Seq> {
        0..self.view.size()
    }
}

impl NodeCount for Graph<'_> {
    fn node_count(&self) -> usize {
        self.view.size() as usize
    }
}

impl NodeIndexable for Graph<'_> {
    fn node_bound(&self) -> usize {
        self.node_count()
    }

    fn to_index(&self, seq: Seq) -> usize {
        seq as usize
    }

    fn from_index(&self, index: usize) -> Seq {
        index as Seq
    }
}

impl NodeCompactIndexable for Graph<'_> {}

impl Visitable for Graph<'_> {
    type Map = SeqSet;

    fn visit_map(&self) -> SeqSet {
        SeqSet::default()
    }

    fn reset_map(&self, map: &mut SeqSet) {
        *map = SeqSet::default();
    }
}

impl VisitMap<Seq> for SeqSet {
    fn visit(&mut self, seq: Seq) -> bool {
        self.insert(seq)
    }

    fn is_visited(&self, seq: &Seq) -> bool {
        self.contains(*seq)
    }

    fn unvisit(&mut self, seq: Seq) -> bool {
        self.remove(seq)
    }
}
