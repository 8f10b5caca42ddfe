//! The catalog: what all events say together. It is the same in whatever order they are added.
//!
//! It holds only record numbers, times and keyed hashes, since sled keeps deleted values. A name is
//! read, when an answer needs it, from an event that mentions it.

mod binding;
#[cfg(feature = "catalog")]
mod disk;
mod listings;
mod questions;
mod run;
mod store;
mod walks;

use bincode::{Decode, Encode};
use whyledger_schema::Seq;

pub(super) use self::{binding::Binding, run::Run};
pub use self::{
    listings::Cursor,
    questions::{Events, Questions},
    store::Damaged,
};
use self::{
    run::{Datasets, Output, Shape},
    store::{Store, Table, row},
};
use super::{Event, Key, Keyer, answers::Evidence, event::Dataset, keys::Sort};

/// How much of a ledger a catalog reflects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Mark {
    /// The events before this record are in it.
    pub size: Seq,
    /// The leaf hash of the last of those records, which tells this history from another.
    pub hash: [u8; 32],
    /// Whether any of its events is restricted.
    pub has_restricted: bool,
}

/// The smallest event that mentions a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
struct Witness {
    /// Only the order of its size, which spares a write for nearly every event.
    magnitude: u32,
    seq: Seq,
}

/// Runs, versions, and the edges between names. By default it is in memory alone.
#[derive(Default)]
pub struct Catalog {
    /// How much of the ledger it reflects. Whoever adds events moves it on.
    pub mark: Mark,
    store: Store,
}

impl Catalog {
    /// Without the feature `catalog` nothing is saved, so this is an empty one.
    #[cfg(not(feature = "catalog"))]
    pub fn open(_: &std::path::Path) -> Result<Self, Damaged> {
        Ok(Self::default())
    }

    /// Adds the event that is stored at `seq`. Gives its run, if it has one, as that was before.
    pub fn add(
        &mut self,
        keyer: Keyer<'_>,
        event: &Event<'_>,
        seq: Seq,
    ) -> Result<Option<(Key, Option<Run>)>, Damaged> {
        let witness = Witness { magnitude: event.json.len().ilog2() / 2, seq };
        for (key, _) in event.mentions(keyer, false) {
            self.witness(&key, witness)?;
        }
        for output in event.outputs.iter().filter(|output| output.columns != ["", ""]) {
            self.add_columns(keyer, output, witness)?;
        }
        let Some(key) = event.run.as_ref().map(|run| keyer.run(run)) else {
            let (mut declared, mut datasets) = (Run::default(), Datasets::default());
            declared.add(keyer, event, seq);
            datasets.add(keyer, event);
            for shape in declared.shapes(&datasets) {
                self.count(keyer, shape, Evidence::Declared, 1)?;
            }
            return Ok(None);
        };
        let before = self.add_to_run(keyer, &key, event, seq)?;
        Ok(Some((key, before)))
    }

    fn add_to_run(
        &mut self,
        keyer: Keyer<'_>,
        key: &Key,
        event: &Event<'_>,
        seq: Seq,
    ) -> Result<Option<Run>, Damaged> {
        let before: Option<Run> = self.store.get(&row(Table::Runs, &[key]))?;
        let mut run = before.clone().unwrap_or_default();
        run.add(keyer, event, seq);
        let had = match &before {
            None => Datasets::default(),
            Some(before) if run.has_only_grown(before) => {
                let mut named = self.datasets_named(keyer, key, event)?;
                if run.completed_at() != before.completed_at() {
                    named.outputs = self.store.values(Table::Outputs, key)?;
                }
                named
            }
            Some(_) => self.datasets(key)?,
        };
        let mut has = had.clone();
        has.add(keyer, event);
        for ((count, had), has) in run.counts.iter_mut().zip(had.counts()).zip(has.counts()) {
            *count += has - had;
        }

        let mut old = before.as_ref().map(|run| run.rows(key, &had)).unwrap_or_default();
        for (row, value) in run.rows(key, &has) {
            if old.remove(&row).as_ref() != Some(&value) {
                self.store.put_encoded(row, value);
            }
        }
        old.into_keys().for_each(|row| self.store.remove(row));
        // The new shapes come first, so that one which stays is never taken apart.
        for (run, datasets, change) in
            [(&run, &has, 1)].into_iter().chain(before.iter().map(|run| (run, &had, -1)))
        {
            for shape in if run.has_own_edges() { Vec::new() } else { run.shapes(datasets) } {
                self.count(keyer, shape, run.evidence(), change)?;
            }
        }
        self.store.put(row(Table::Runs, &[key]), &run);
        Ok(before)
    }

    fn witness(&mut self, key: &Key, witness: Witness) -> Result<(), Damaged> {
        let row = row(Table::Witnesses, &[key]);
        if self.store.get::<Witness>(&row)?.is_none_or(|known| witness < known) {
            self.store.put(row, &witness);
        }
        Ok(())
    }

    /// Counts a run for or against a shape, which has edges for as long as anything counts for it.
    fn count(
        &mut self,
        keyer: Keyer<'_>,
        shape: Shape,
        evidence: Evidence,
        change: i64,
    ) -> Result<(), Damaged> {
        let key = shape.key(keyer);
        let own = row(Table::Shapes, &[&key]);
        let known = self.store.get::<Shape>(&own)?;
        if known.is_none() {
            shape.rows(&key).for_each(|row| self.store.put(row, &()));
        }
        let mut shape = known.unwrap_or(shape);
        let count = &mut shape.counts[evidence as usize];
        *count = count.checked_add_signed(change).ok_or(Damaged)?;
        match shape.evidence() {
            Some(_) => self.store.put(own, &shape),
            None => shape.rows(&key).chain([own]).for_each(|row| self.store.remove(row)),
        }
        Ok(())
    }

    fn add_columns(
        &mut self,
        keyer: Keyer<'_>,
        output: &Dataset<'_>,
        witness: Witness,
    ) -> Result<(), Damaged> {
        let (dataset, [fields, whole]) = (keyer.dataset(&output.name), output.columns);
        // Each run of a job mostly says the same again.
        let facet = keyer.key(Sort::Other, &[&dataset, fields.as_bytes(), whole.as_bytes()]);
        if self.store.get::<()>(&row(Table::Seen, &[&facet]))?.is_some() {
            return Ok(());
        }
        self.store.put(row(Table::Seen, &[&facet]), &());
        for input in output.column_inputs() {
            let origin = keyer.dataset(&input.dataset);
            let (from, to) = (
                keyer.column(&origin, Some(&input.field)),
                keyer.column(&dataset, input.feeds.as_deref()),
            );
            for (dataset, column) in
                [(origin, from)].into_iter().chain(input.feeds.map(|_| (dataset, to)))
            {
                self.witness(&column, witness)?;
                self.store.put(row(Table::Columns, &[&dataset, &column]), &());
            }
            let feeding = row(Table::Feeding, &[&to, &from]);
            let flags =
                self.store.get::<(u8, Key)>(&feeding)?.map_or(0, |known| known.0) | input.flags;
            self.store.put(feeding, &(flags, origin));
            self.store.put(row(Table::Fed, &[&from, &to]), &(flags, dataset));
        }
        Ok(())
    }

    pub(super) fn run(&self, key: &Key) -> Result<Run, Damaged> {
        self.store.get(&row(Table::Runs, &[key]))?.ok_or(Damaged)
    }

    /// All of a run's datasets.
    pub(super) fn datasets(&self, run: &Key) -> Result<Datasets, Damaged> {
        Ok(Datasets {
            inputs: self.store.values(Table::Inputs, run)?,
            outputs: self.store.values(Table::Outputs, run)?,
        })
    }

    /// Those of a run's datasets that `event` names.
    fn datasets_named(
        &self,
        keyer: Keyer<'_>,
        run: &Key,
        event: &Event<'_>,
    ) -> Result<Datasets, Damaged> {
        let mut datasets = Datasets::default();
        for key in event.datasets().map(|dataset| keyer.dataset(&dataset.name)) {
            datasets.inputs.extend(
                self.store.get(&row(Table::Inputs, &[run, &key]))?.map(|label| (key, label)),
            );
            datasets.outputs.extend(self.output(run, &key)?.map(|output| (key, output)));
        }
        Ok(datasets)
    }

    /// The version that a run states one of its inputs to be.
    pub(super) fn stated_input(&self, run: &Key, dataset: &Key) -> Result<Option<Key>, Damaged> {
        self.store.get(&row(Table::Inputs, &[run, dataset]))?.ok_or(Damaged)
    }

    pub(super) fn output(&self, run: &Key, dataset: &Key) -> Result<Option<Output>, Damaged> {
        self.store.get(&row(Table::Outputs, &[run, dataset]))
    }

    /// Writes what is only in memory to disk, if it has a disk and at least `rows` are waiting.
    pub fn save(&mut self, rows: usize) -> Result<(), Damaged> {
        self.store.save(rows, &self.mark)
    }

    /// Forgets all that was added since it was last saved.
    pub fn roll_back(&mut self) -> Result<(), Damaged> {
        self.mark = self.store.roll_back()?;
        Ok(())
    }
}
