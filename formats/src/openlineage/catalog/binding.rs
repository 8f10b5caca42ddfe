//! Which version of a dataset a run read.

use std::ops::Range;

use whyledger_schema::time::Micros;

use super::{
    Catalog, Damaged, Run,
    store::{Row, Table, after, row, sortable, starting},
};
use crate::openlineage::{Key, answers::Evidence};

/// How many versions are tried before a search gives up: all but a few suit.
const TRIED_VERSIONS: usize = 64;
/// How many runs are looked at again when a version that they may have read is reported late.
const LATE_READERS: usize = 1000;

/// What a run is taken to have read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// The version that this run wrote.
    Written { by: Key, is_inferred: bool },
    /// Data that no known run wrote.
    Unwritten,
    /// It depends on when another run ended, which has not been reported yet.
    Undecided,
}

/// A dataset's rows in a table by time, both ends included.
fn between(table: Table, dataset: &Key, from: Micros, to: Micros) -> Range<Row> {
    row(table, &[dataset, &sortable(from)])..after(row(table, &[dataset, &sortable(to)]))
}

impl Catalog {
    /// The stated version; or else the newest that was complete when the run began; or else, as
    /// a guess, the newest that was begun before the run was last heard of.
    pub(in crate::openlineage) fn bind(
        &self,
        key: &Key,
        run: &Run,
        dataset: &Key,
    ) -> Result<Binding, Damaged> {
        let newest = |rows| -> Result<Option<(Key, Run)>, Damaged> {
            for other in self.store.keys(rows, false).take(TRIED_VERSIONS) {
                let (other, writer) = other.and_then(|other| Ok((other, self.run(&other)?)))?;
                // Runs that read and write one table must not each read the other's version.
                let is_earlier = !run.outputs.contains_key(dataset)
                    || (writer.begin(), writer.first) < (run.begin(), run.first);
                if other != *key && is_earlier && writer.evidence() != Evidence::Failed {
                    return Ok(Some((other, writer)));
                }
            }
            Ok(None)
        };
        let written = |found: Option<(Key, Run)>, is_inferred| {
            found.map_or(Binding::Unwritten, |(by, _)| Binding::Written { by, is_inferred })
        };
        if let Some(Some(label)) = run.inputs.get(dataset) {
            return Ok(written(newest(starting(row(Table::Labelled, &[dataset, label])))?, false));
        }
        let Some(complete) = newest(between(Table::Completed, dataset, Micros::MIN, run.begin()))?
        else {
            return Ok(written(
                newest(between(Table::Versions, dataset, Micros::MIN, run.latest))?,
                true,
            ));
        };
        // An edge cannot be taken back, and senders such as dbt report every start before any end.
        if run.end.is_none() {
            let newer = newest(between(Table::Versions, dataset, complete.1.begin(), run.begin()))?;
            if newer.is_some_and(|(_, writer)| writer.end.is_none()) {
                return Ok(Binding::Undecided);
            }
        }
        Ok(written(Some(complete), false))
    }

    /// The runs that began to read a dataset after `writer` began, and before its next version was complete.
    pub(in crate::openlineage) fn readers_since(
        &self,
        writer: &Run,
        dataset: &Key,
    ) -> Result<Vec<Key>, Damaged> {
        let later =
            between(Table::Completed, dataset, writer.latest.saturating_add(1), Micros::MAX);
        let next = self.store.keys(later, true).next().map(|key| self.run(&key?)).transpose()?;
        let until = next.and_then(|run| run.completed_at()).unwrap_or(Micros::MAX);
        self.store
            .keys(between(Table::Reads, dataset, writer.begin(), until), true)
            .take(LATE_READERS)
            .collect()
    }

    /// For a run that completed without reading anything: the runs that wrote the same dataset
    /// while it ran. Spark reports one statement so, and only the inner run has the inputs.
    pub(in crate::openlineage) fn written_within(
        &self,
        key: &Key,
        run: &Run,
        dataset: &Key,
    ) -> Result<Vec<Key>, Damaged> {
        let Some(end) = run.completed_at().filter(|_| run.inputs.is_empty()) else {
            return Ok(Vec::new());
        };
        let mut inner = Vec::new();
        for other in self
            .store
            .keys(between(Table::Completed, dataset, run.begin(), end), true)
            .take(TRIED_VERSIONS)
        {
            let (other, writer) = other.and_then(|other| Ok((other, self.run(&other)?)))?;
            inner.extend(
                (other != *key && writer.begin() >= run.begin() && !writer.inputs.is_empty())
                    .then_some(other),
            );
        }
        Ok(inner)
    }
}
