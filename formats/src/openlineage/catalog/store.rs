//! Sorted rows: the latest changes in memory, over those that were saved.

use std::{collections::BTreeMap, ops::Range};

use bincode::{Decode, Encode, config};
use itertools::{Either, EitherOrBoth, Itertools};
use whyledger_schema::time::Micros;

use super::Mark;
use crate::openlineage::Key;

/// The catalog cannot be read, or contradicts itself or the ledger. It must be built anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Damaged;

pub(super) type Row = Vec<u8>;
pub(super) type Changes = BTreeMap<Row, Option<Vec<u8>>>;
pub(super) type Scanned = Result<(Row, Vec<u8>), Damaged>;

/// The first byte of a row, and what follows it. A time is followed by its run's first record.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Mark,
    /// A name, to its `Witness`.
    Witnesses,
    /// A run, to its `Run`.
    Runs,
    /// A run and an input, to the version that it is stated to be.
    Inputs,
    /// A run and an output, to its `Output`.
    Outputs,
    /// A shape, to its `Shape`. The next three tables may also name a run that has its own edges.
    Shapes,
    /// A dataset, and a shape that writes it.
    Writers,
    /// A dataset, and a shape that reads it.
    Readers,
    /// A job, and a shape of its own.
    JobShapes,
    /// A job, when a run of it began, and the run.
    JobRuns,
    /// A run, when a run that it launched began, and that run.
    Children,
    /// A dataset, when a run that writes it began, and the run.
    Versions,
    /// A dataset, when a run that wrote it completed, and the run.
    Completed,
    /// A dataset, what it calls a version, when the run that wrote that completed, and the run.
    Labelled,
    /// A dataset, when a run that reads it began, and the run.
    Reads,
    /// A dataset, and a column of it.
    Columns,
    /// A column, and one that feeds it; to the flags and that one's dataset.
    Feeding,
    /// The other way round.
    Fed,
    /// A facet about columns that has been added.
    Seen,
}

pub(super) fn row(table: Table, parts: &[&[u8]]) -> Row {
    let mut row = Vec::with_capacity(48);
    row.push(table as u8);
    parts.iter().for_each(|part| row.extend_from_slice(part));
    row
}

/// An instant as bytes that sort as it does.
pub(super) fn sortable(at: Micros) -> [u8; 8] {
    (at ^ Micros::MIN).to_be_bytes()
}

/// The key that a row ends with.
pub(super) fn last_key(row: &[u8]) -> Result<Key, Damaged> {
    row.last_chunk().copied().ok_or(Damaged)
}

/// A row that sorts after all that start with `prefix`.
pub(super) fn after(mut prefix: Row) -> Row {
    prefix.extend([u8::MAX; 64]);
    prefix
}

/// All the rows that start with `prefix`.
pub(super) fn starting(prefix: Row) -> Range<Row> {
    prefix.clone()..after(prefix)
}

pub(super) fn decode<T: Decode<()>>(bytes: &[u8]) -> Result<T, Damaged> {
    // A damaged length must not become an allocation of any size.
    let config = config::standard().with_limit::<{ 1 << 30 }>();
    bincode::decode_from_slice(bytes, config).map(|(value, _)| value).map_err(|_| Damaged)
}

pub(super) fn encode(value: &impl Encode) -> Vec<u8> {
    bincode::encode_to_vec(value, config::standard()).expect("a vector takes any value")
}

/// Where saved rows are.
pub(super) trait Disk: Send + Sync {
    fn get(&self, row: &[u8]) -> Result<Option<Vec<u8>>, Damaged>;
    fn scan(&self, rows: Range<Row>) -> Box<dyn DoubleEndedIterator<Item = Scanned> + '_>;
    /// Makes all the changes, or none.
    fn change(&self, changes: &Changes) -> Result<(), Damaged>;
}

#[derive(Default)]
pub(super) struct Store {
    changes: Changes,
    pub disk: Option<Box<dyn Disk>>,
}

impl Store {
    pub fn get<T: Decode<()>>(&self, row: &[u8]) -> Result<Option<T>, Damaged> {
        match (self.changes.get(row), &self.disk) {
            (Some(changed), _) => changed.as_deref().map(decode).transpose(),
            (None, Some(disk)) => disk.get(row)?.as_deref().map(decode).transpose(),
            (None, None) => Ok(None),
        }
    }

    pub fn put(&mut self, row: Row, value: &impl Encode) {
        self.put_encoded(row, encode(value));
    }

    pub fn put_encoded(&mut self, row: Row, value: Vec<u8>) {
        self.changes.insert(row, Some(value));
    }

    /// The keys that `table` pairs with `key`, each with its value.
    pub fn values<T: Decode<()>>(
        &self,
        table: Table,
        key: &Key,
    ) -> Result<BTreeMap<Key, T>, Damaged> {
        let pair = |(row, value): (Row, Vec<u8>)| Ok((last_key(&row)?, decode(&value)?));
        self.scan(starting(row(table, &[key])), true).map(|scanned| pair(scanned?)).collect()
    }

    pub fn remove(&mut self, row: Row) {
        match self.disk {
            Some(_) => self.changes.insert(row, None),
            None => self.changes.remove(&row),
        };
    }

    /// The rows in a range, with their values, from the first or else from the last.
    pub fn scan(&self, mut rows: Range<Row>, is_forward: bool) -> impl Iterator<Item = Scanned> {
        fn directed<I: DoubleEndedIterator>(
            items: I,
            is_forward: bool,
        ) -> impl Iterator<Item = I::Item> {
            if is_forward { Either::Left(items) } else { Either::Right(items.rev()) }
        }
        if rows.end < rows.start {
            rows.end = rows.start.clone();
        }
        let changed = directed(self.changes.range(rows.clone()), is_forward);
        let saved =
            directed(self.disk.iter().flat_map(move |disk| disk.scan(rows.clone())), is_forward);
        let merged = changed.merge_join_by(saved, move |(changed, _), saved| match saved {
            Ok((saved, _)) if is_forward => Ord::cmp(*changed, saved),
            Ok((saved, _)) => Ord::cmp(saved, *changed),
            Err(Damaged) => std::cmp::Ordering::Greater,
        });
        merged.filter_map(|next| match next {
            EitherOrBoth::Left((row, value)) | EitherOrBoth::Both((row, value), _) => {
                Some(Ok((row.clone(), value.clone()?)))
            }
            EitherOrBoth::Right(saved) => Some(saved),
        })
    }

    /// The keys that the rows in a range end with.
    pub fn keys(
        &self,
        rows: Range<Row>,
        is_forward: bool,
    ) -> impl Iterator<Item = Result<Key, Damaged>> {
        self.scan(rows, is_forward).map(|scanned| last_key(&scanned?.0))
    }

    /// The keys that `table` pairs with `key`.
    pub fn paired(&self, table: Table, key: &Key) -> Result<Vec<Key>, Damaged> {
        self.keys(starting(row(table, &[key])), true).collect()
    }

    pub fn save(&mut self, rows: usize, mark: &Mark) -> Result<(), Damaged> {
        if let Some(disk) = self.disk.as_ref().filter(|_| self.changes.len() >= rows) {
            self.changes.insert(row(Table::Mark, &[]), Some(encode(mark)));
            disk.change(&self.changes)?;
            self.changes.clear();
        }
        Ok(())
    }

    /// Forgets the changes, and gives the mark of what is left.
    pub fn roll_back(&mut self) -> Result<Mark, Damaged> {
        self.changes.clear();
        Ok(self.get(&row(Table::Mark, &[]))?.unwrap_or_default())
    }
}
