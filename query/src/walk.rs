//! Edges in both directions, and the breadth-first walk over them.

use whyledger_ledger::Result;
use whyledger_schema::{Record, Seq};

use crate::{
    SeqSet, Step, View,
    layout::{CHILDREN, LINKS_DOWN, LINKS_UP, MANY_PARENTS, MORE_PARENTS, PARENTS},
};

/// Which way a walk goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// To parents: why a record is so.
    Up,
    /// To children: what rests on it.
    Down,
}

impl View {
    /// The parents or the children of `seq`, late links included, in order.
    pub fn neighbours(&self, seq: Seq, direction: Direction) -> Result<Vec<Seq>> {
        let mut neighbours = Vec::new();
        self.for_each_neighbour(&[seq], direction, |neighbour| neighbours.push(neighbour))?;
        neighbours.sort_unstable();
        Ok(neighbours)
    }

    /// Shows `visit` the far end of each edge of these sorted records.
    #[inline]
    pub(crate) fn for_each_neighbour(
        &self,
        seqs: &[Seq],
        direction: Direction,
        mut visit: impl FnMut(Seq),
    ) -> Result<()> {
        self.for_each_stated(seqs, direction, &mut visit)?;
        self.for_each_late(seqs, direction, visit)
    }

    #[inline(always)]
    fn for_each_stated(
        &self,
        seqs: &[Seq],
        direction: Direction,
        mut visit: impl FnMut(Seq),
    ) -> Result<()> {
        match direction {
            Direction::Up => {
                seqs.iter().try_for_each(|seq| self.for_each_stated_parent(*seq, &mut visit))
            }
            Direction::Down => self.snapshot.join(CHILDREN, seqs, |_, child| {
                if child < self.horizon {
                    visit(child);
                }
            }),
        }
    }

    fn for_each_late(
        &self,
        seqs: &[Seq],
        direction: Direction,
        mut visit: impl FnMut(Seq),
    ) -> Result<()> {
        let (links, mut late) =
            (if direction == Direction::Up { LINKS_UP } else { LINKS_DOWN }, Vec::new());
        self.snapshot.join(links, seqs, |end, link| {
            late.extend((link < self.horizon).then_some((end, link)))
        })?;
        late.into_iter()
            .try_for_each(|(end, link)| self.traits(link).map(|link| visit(link.other_end(end))))
    }

    #[inline]
    fn for_each_stated_parent(&self, seq: Seq, visit: impl FnMut(Seq)) -> Result<()> {
        match self.snapshot.word(PARENTS, seq)? {
            MANY_PARENTS => {
                self.snapshot.postings_beside(MORE_PARENTS, seq as u32, seq)?.seqs().for_each(visit)
            }
            few => whyledger_ledger::parents(seq, &few.to_le_bytes()).for_each(visit),
        }
        Ok(())
    }
}

/// A breadth-first walk: each record once, by shortest distance and then by `seq`. A level is found
/// only when the one before it has been used up.
#[derive(Debug)]
pub struct Walk {
    direction: Direction,
    visited: SeqSet,
    /// The only records that it may enter, if it is confined.
    within: Option<SeqSet>,
    level: Vec<Seq>,
    spare: Vec<Seq>,
    /// How much of `level` has been given out.
    taken: usize,
    depth: u32,
    /// Whether the ledger has any late links, once that is known.
    has_links: Option<bool>,
}

impl Walk {
    /// A walk that has all of `starts` at depth 0.
    pub fn new(starts: impl IntoIterator<Item = Seq>, direction: Direction) -> Self {
        let mut visited = SeqSet::default();
        let mut level = Vec::with_capacity(32);
        level.extend(starts.into_iter().filter(|seq| visited.insert(*seq)));
        level.sort_unstable();
        Self {
            direction,
            visited,
            within: None,
            level,
            spare: Vec::with_capacity(32),
            taken: 0,
            depth: 0,
            has_links: None,
        }
    }

    /// Confines the walk: beyond its starts, it enters only `records`.
    pub fn within(self, records: SeqSet) -> Self {
        Self { within: Some(records), ..self }
    }

    /// The next record of the walk.
    #[inline]
    pub fn next(&mut self, view: &View) -> Result<Option<Step>> {
        if self.taken == self.level.len() {
            self.descend(view)?;
        }
        let step =
            self.level.get(self.taken).map(|seq| Step { seq: *seq, depth: Some(self.depth) });
        self.taken += usize::from(step.is_some());
        Ok(step)
    }

    /// Walks to the end, and gives every record that was reached.
    pub fn reach(mut self, view: &View) -> Result<SeqSet> {
        while !self.level.is_empty() {
            self.descend(view)?;
        }
        Ok(self.visited)
    }

    fn descend(&mut self, view: &View) -> Result<()> {
        let Self { level, spare, visited, within, .. } = self;
        spare.clear();
        let mut enter = |seq| {
            if within.as_ref().is_none_or(|within| within.contains(seq)) && visited.insert(seq) {
                spare.push(seq);
            }
        };
        let mut found = view.for_each_stated(level, self.direction, &mut enter);
        if *self.has_links.get_or_insert_with(|| view.snapshot.has_postings(LINKS_UP)) {
            found = found.and_then(|()| view.for_each_late(level, self.direction, enter));
        }
        // Neighbours of sorted records come in long sorted stretches, which the stable sort only merges.
        #[allow(clippy::stable_sort_primitive)]
        spare.sort();
        std::mem::swap(level, spare);
        (self.taken, self.depth) = (0, self.depth + 1);
        // An error ends the walk.
        found.inspect_err(|_| self.level.clear())
    }
}

/// The records of a walk, nearest first, each found and read only when it is asked for. It sees
/// the ledger as it was when the walk began, and holds no lock.
pub struct Lineage {
    view: View,
    walk: Walk,
}

impl Lineage {
    /// Starts at `root`, which is the first record given.
    pub fn new(view: View, root: Seq, direction: Direction) -> Self {
        Self { view, walk: Walk::new([root], direction) }
    }
}

impl Iterator for Lineage {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        let step = self.walk.next(&self.view).transpose()?;
        Some(step.and_then(|step| self.view.record(step)))
    }
}
