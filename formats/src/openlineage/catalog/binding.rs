//! Which version of a dataset a run read.

use std::ops::Range;

use whyledger_schema::time::{DAY, Micros};

use super::{
    Catalog, Damaged, Run,
    store::{Row, Table, after, row, sortable, starting},
};
use crate::openlineage::{Key, answers::Evidence};

/// How many versions are tried before a search gives up: all but a few suit.
const TRIED_VERSIONS: usize = 64;
/// How many runs are looked at again when a version that they may have read is reported late.
const LATE_READERS: usize = 1000;

/// How long after a writer began its end is still waited for.
const PATIENCE: Micros = DAY;

/// What a run is taken to have read. It is nothing while that waits for another run's end.
#[derive(Clone, Debug, Default)]
pub struct Binding {
    /// The runs whose versions it read, each with whether that is a guess.
    pub writers: Vec<(Key, bool)>,
    /// Whether it read data, or a stated version, that no known run wrote.
    pub is_unwritten: bool,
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
        let writes_it = self.output(key, dataset)?.is_some();
        let find = |rows, is_forward| -> Result<Option<(Key, Run)>, Damaged> {
            for other in self.store.keys(rows, is_forward).take(TRIED_VERSIONS) {
                let (other, writer) = other.and_then(|other| Ok((other, self.run(&other)?)))?;
                // Runs that read and write one table must not each read the other's version.
                let is_earlier =
                    !writes_it || (writer.begin(), writer.first) < (run.begin(), run.first);
                if other != *key && is_earlier && writer.evidence() != Evidence::Failed {
                    return Ok(Some((other, writer)));
                }
            }
            Ok(None)
        };
        let newest = |table, from, to| find(between(table, dataset, from, to), false);
        let label = self.stated_input(key, dataset)?;
        let stated =
            label.map(|label| find(starting(row(Table::Labelled, &[dataset, &label])), true));
        if let Some((writer, _)) = stated.transpose()?.flatten() {
            return Ok(Binding { writers: vec![(writer, false)], is_unwritten: false });
        }
        let Some((complete, its_run)) = newest(Table::Completed, Micros::MIN, run.begin())? else {
            let guess =
                newest(Table::Versions, Micros::MIN, run.latest)?.map(|(writer, _)| (writer, true));
            return Ok(Binding {
                is_unwritten: label.is_some() || guess.is_none(),
                writers: Vec::from_iter(guess),
            });
        };
        let mut writers = vec![(complete, label.is_some())];
        let open = newest(Table::Versions, its_run.begin(), run.begin())?;
        if let Some((writer, its_run)) = open.filter(|(_, writer)| writer.end.is_none()) {
            // An edge cannot be taken back, and senders such as dbt report every start before any end.
            if run.events == 1
                && run.end.is_none()
                && !its_run.has_run
                && run.begin() - its_run.begin() < PATIENCE
            {
                return Ok(Binding::default());
            }
            // A streaming job's output is read while it runs.
            writers.extend(its_run.has_run.then_some((writer, true)));
        }
        Ok(Binding { writers, is_unwritten: label.is_some() })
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
        let Some(end) = run.completed_at().filter(|_| run.counts[0] == 0) else {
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
                (other != *key && writer.begin() >= run.begin() && writer.counts[0] > 0)
                    .then_some(other),
            );
        }
        Ok(inner)
    }
}
