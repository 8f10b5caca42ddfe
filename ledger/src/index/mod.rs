//! The derived index: immutable runs, each covering a stretch of the log.
//!
//! Every commit becomes a small run in memory. Runs are merged so that their number stays
//! logarithmic, and all but a short tail are files that any process can map. A run holds columns,
//! with words for each record in order, and tables from 32-bit keys to records. The log needs three
//! such sections itself; a [`Layout`] adds more.

mod builder;
mod folder;
mod keeper;
mod merge;
mod pages;
mod run;
mod table;

use std::ops::Range;

pub use builder::{Indexed, RunBuilder};
pub(crate) use builder::{TREE_LEVEL, replay, stored_nodes};
pub(crate) use folder::Folder;
pub(crate) use keeper::Keeper;
pub(crate) use run::Run;
pub(crate) use table::LOOK_UPS;
use whyledger_schema::Seq;

/// The most records in one ledger: tables hold a record in 32 bits.
pub const MAX_RECORDS: Seq = u32::MAX as Seq - 1;

const COLUMNS: usize = 4;
const TABLES: usize = 12;

/// A section with words for each record, in order.
#[derive(Clone, Copy, Debug)]
pub struct Column(usize);

/// A section that maps 32-bit keys to records.
#[derive(Clone, Copy, Debug)]
pub struct Table(usize);

impl Column {
    /// Where each record is stored.
    pub(crate) const POSITIONS: Self = Self(0);
    /// The upper nodes of the Merkle tree, in the order in which they are completed.
    pub(crate) const TREE: Self = Self(1);

    /// A layout's own column, which takes one word per record.
    pub const fn extra(number: usize) -> Self {
        assert!(number + 2 < COLUMNS);
        Self(number + 2)
    }
}

impl Table {
    pub(crate) const IDS: Self = Self(0);

    /// A layout's own table.
    pub const fn extra(number: usize) -> Self {
        assert!(number + 1 < TABLES);
        Self(number + 1)
    }
}

/// What is indexed besides ids, positions and the tree.
#[derive(Clone, Copy)]
pub struct Layout {
    /// Changing it makes every run be rebuilt.
    pub version: u64,
    /// Files one record in the run that is being built.
    pub index: fn(&Indexed<'_>, &mut RunBuilder),
}

/// What a table holds under some keys in one run: sorted by key, then by record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Postings<'a>(pub(crate) &'a [u64]);

impl<'a> Postings<'a> {
    /// The records.
    #[inline]
    pub fn seqs(self) -> impl DoubleEndedIterator<Item = Seq> + ExactSizeIterator + 'a {
        self.0.iter().map(|posting| Seq::from(*posting as u32))
    }

    /// The postings of each key in turn.
    pub fn by_key(mut self) -> impl Iterator<Item = Self> + 'a {
        std::iter::from_fn(move || {
            let key = self.0.first()? >> 32;
            let (own, rest) =
                self.0.split_at(self.0.partition_point(|posting| posting >> 32 == key));
            self.0 = rest;
            Some(Self(own))
        })
    }

    /// Of the postings of a single key, those of `records`.
    #[inline]
    pub fn within(self, records: &Range<Seq>) -> Self {
        let count_below = |postings: &[u64], seq: Seq| match postings {
            // Most often the bound cuts nothing off, and a search would only miss the cache.
            [first, ..] if Seq::from(*first as u32) >= seq => 0,
            [.., last] if Seq::from(*last as u32) < seq => postings.len(),
            _ => postings.partition_point(|posting| Seq::from(*posting as u32) < seq),
        };
        let rest = &self.0[count_below(self.0, records.start)..];
        Self(&rest[..count_below(rest, records.end)])
    }
}
