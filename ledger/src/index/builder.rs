//! Applies commits to a new run. Append, catching up, recovery and repair all come through here.

use bytemuck::Zeroable;
use whyledger_schema::{Body, Code, Hash, Seq};

use super::{
    COLUMNS, Column, MAX_RECORDS, TABLES, Table,
    run::{Run, Sections, Span},
    table::posting,
};
use crate::{
    BodyBuffer, Entry, Error, Identity, Links, Position, Result, Snapshot, commit::Commit, keys,
    merkle::Frontier, snapshot::Source,
};

/// The lowest level of the tree that is stored; lower nodes are hashed from the log's leaves.
pub(crate) const TREE_LEVEL: u32 = 3;

/// How many stored nodes are complete in a tree of `size` leaves.
pub(crate) fn stored_nodes(size: Seq) -> u64 {
    let lowest = size >> TREE_LEVEL;
    2 * lowest - u64::from(lowest.count_ones())
}

/// A record as a [`Layout`](super::Layout) sees it.
pub struct Indexed<'a> {
    /// Its head.
    pub entry: &'a Entry<'a>,
    /// Its parents and control section.
    pub links: Links<'a>,
    /// Its body, perhaps without the value; `None` if erased or damaged.
    pub body: Option<Body<'a>>,
    /// The ledger, for its index keys.
    pub identity: &'a Identity,
}

/// A run that is being built.
pub struct RunBuilder {
    span: Span,
    frontier: Frontier,
    columns: [Vec<u64>; COLUMNS],
    tables: [Vec<u64>; TABLES],
}

impl RunBuilder {
    /// Adds the current record's word to a column.
    #[inline]
    pub fn push(&mut self, column: Column, word: u64) {
        self.columns[column.0].push(word);
    }

    /// Files `seq` under `key`.
    #[inline]
    pub fn post(&mut self, table: Table, key: u32, seq: Seq) {
        self.tables[table.0].push(posting(key, seq as u32));
    }

    /// An empty run after `frontier`, whose first commit is at `start`.
    pub(crate) fn new(frontier: Frontier, start: Position) -> Self {
        let span = Span {
            start: frontier.size(),
            end: frontier.size(),
            first_commit: start.0,
            next_commit: start.0,
            ..Span::zeroed()
        };
        Self { span, frontier, columns: Default::default(), tables: Default::default() }
    }

    /// Adds the leaves of the next commit to the tree, and returns the root that its header must hold.
    pub(crate) fn grow(&mut self, commit: &Commit<'_>, leaves: &[Hash]) -> Result<Hash> {
        if commit.header.end_seq() > MAX_RECORDS || commit.next().0 >> Position::BITS != 0 {
            return Err(Error::Full);
        }
        let tree = &mut self.columns[Column::TREE.0];
        for leaf in leaves {
            self.frontier.push_subtree(0, *leaf, |level, node| {
                if level >= TREE_LEVEL {
                    tree.extend(bytemuck::cast::<_, [u64; 4]>(node.0));
                }
            });
        }
        self.span.root = self.frontier.root().0;
        Ok(Hash(self.span.root))
    }

    /// Files the records of the next commit, and shows `visit` the leaf of each.
    pub(crate) fn file(
        &mut self,
        commit: &Commit<'_>,
        source: &Source,
        mut visit: impl FnMut(Hash),
    ) -> Result<()> {
        let Source { identity, layout, .. } = source;
        let mut buffer = BodyBuffer::default();
        commit.for_each(|entry| {
            self.push(Column::POSITIONS, entry.position().0);
            self.post(Table::IDS, identity.index_key(0, entry.header.id), entry.seq);
            visit(Hash(*entry.hash));
            let body = entry.body_unexpanded(&mut buffer);
            let links = entry.links()?;
            if keys::may_change_keys(links.control) {
                self.post(Table::IDS, identity.index_key(0, keys::KEY_CHANGES), entry.seq);
            }
            (layout.index)(&Indexed { entry, links, body, identity }, self);
            Ok(())
        })?;
        self.span.end = commit.header.end_seq();
        (self.span.last_commit, self.span.next_commit) = (commit.position.0, commit.next().0);
        self.span.log_bytes += commit.header.size_bytes() as u64;
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<(Run, Frontier)> {
        for table in &mut self.tables {
            table.sort_unstable();
            table.dedup();
        }
        let columns = self.columns.each_ref().map(Vec::as_slice);
        let tables = self.tables.each_ref().map(Vec::as_slice);
        let run = Run::in_memory(&[Sections {
            span: self.span,
            columns,
            tables,
            keys: tables.map(<[u64]>::len),
        }])
        .map_err(|_| Error::Full)?;
        Ok((run, self.frontier))
    }
}

/// Makes a run of the stored commits from `start`, until `is_enough` says so of its size and the
/// next position. Each commit's root is checked, which ties it to the history before it.
pub(crate) fn replay(
    snapshot: &Snapshot,
    frontier: Frontier,
    start: Position,
    is_enough: impl Fn(Seq, Position) -> bool,
) -> Result<(Run, Frontier)> {
    let source = &snapshot.source;
    let (mut builder, mut leaves) = (RunBuilder::new(frontier, start), Vec::new());
    loop {
        let commit = Commit::read(&*source.store, builder.span.next_position(), builder.span.end)?;
        leaves.clear();
        builder.file(&commit, source, |leaf| leaves.push(leaf))?;
        if builder.grow(&commit, &leaves)? != commit.header.root {
            let cause = "its commit does not follow from the records before it";
            return Err(Error::damage(
                Code::Altered,
                commit.header.first_seq,
                commit.position,
                cause,
            ));
        }
        if is_enough(builder.span.end, commit.next()) {
            return builder.finish();
        }
    }
}
