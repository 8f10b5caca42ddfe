//! The records and edges that some events add to the graph of versions.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use whyledger_schema::{Fault, Seq, Signal};

use super::{
    Catalog, Damaged, Event, Key, Keyer,
    catalog::{Binding, Run},
    event::Dataset,
};

/// A record that should exist, and may already.
pub struct Planned<'p> {
    /// Its id.
    pub id: String,
    /// The events that describe it, first to last.
    pub sources: Vec<Seq>,
    event: &'p Event<'p>,
    what: What<'p>,
}

enum What<'p> {
    Run,
    Sql,
    Failure,
    Version { output: &'p Dataset<'p>, is_dated: bool },
    Source(&'p Dataset<'p>),
}

impl Planned<'_> {
    /// The record, as yet without its id and parents.
    pub fn signal(&self) -> Result<Signal, Fault> {
        match self.what {
            What::Run => self.event.run_signal(),
            What::Sql => self.event.sql_signal(),
            What::Failure => self.event.failure_signal(),
            What::Version { output, is_dated } => self.event.version_signal(output, is_dated),
            What::Source(input) => input.source_signal(),
        }
    }

    /// Whether it belongs to one run, whose events must all go when it is erased.
    pub fn is_of_a_run(&self) -> bool {
        !matches!(self.what, What::Source(_))
    }
}

/// An edge that should exist, and may already.
pub struct Edge {
    /// The id of the child.
    pub child: String,
    /// The id of the parent.
    pub parent: String,
    /// Whether neither a stated version nor the times establish it.
    pub is_inferred: bool,
    /// The event that brings it.
    pub source: Seq,
}

/// What some events call for.
#[derive(Default)]
pub struct Plan<'p> {
    /// Each id once.
    pub records: Vec<Planned<'p>>,
    /// Not always each once.
    pub edges: Vec<Edge>,
    indexes: HashMap<String, usize>,
    /// The runs that the events are about, in order of first mention.
    runs: Vec<Touched<'p>>,
    run_indexes: HashMap<Key, usize>,
}

struct Touched<'p> {
    key: Key,
    before: Option<Run>,
    source: Seq,
    /// The inputs that these events name, each with the event that says most of it.
    inputs: BTreeMap<Key, (&'p Event<'p>, &'p Dataset<'p>, Seq)>,
    outputs: BTreeSet<Key>,
}

impl Event<'_> {
    /// The ids of the records that this event describes: its run, SQL, failure and outputs' versions.
    pub fn describes(&self, keyer: Keyer<'_>) -> Vec<String> {
        let Some(run) = self.run.as_ref().map(|run| keyer.run(run)) else { return Vec::new() };
        let versions =
            self.outputs.iter().map(|output| keyer.version_id(&keyer.dataset(&output.name), &run));
        let sql = self.sql.as_ref().map(|query| keyer.sql_id(&run, query));
        let failure = self.has_failed().then(|| keyer.failure_id(&run, self.state));
        [keyer.run_id(&run)].into_iter().chain(sql).chain(failure).chain(versions).collect()
    }
}

impl<'p> Plan<'p> {
    /// Takes the event that is stored at `seq` into the catalog and the plan. `ids` are those that
    /// it [describes](Event::describes).
    pub fn add(
        &mut self,
        catalog: &mut Catalog,
        keyer: Keyer<'_>,
        (event, seq): (&'p Event<'p>, Seq),
        ids: Vec<String>,
    ) -> Result<(), Damaged> {
        let Some((key, before)) = catalog.add(keyer, event, seq)? else { return Ok(()) };
        // A version cannot be dated before its run, which is dated by the event that came first.
        let is_dated = before.as_ref().is_none_or(|run| run.first_at <= event.at);
        let index = *self.run_indexes.entry(key).or_insert(self.runs.len());
        if index == self.runs.len() {
            let (inputs, outputs) = Default::default();
            self.runs.push(Touched { key, before, source: seq, inputs, outputs });
        }
        self.runs[index]
            .outputs
            .extend(event.outputs.iter().map(|output| keyer.dataset(&output.name)));
        for input in &event.inputs {
            let named = self.runs[index]
                .inputs
                .entry(keyer.dataset(&input.name))
                .or_insert((event, input, seq));
            if named.1.version.is_none() && input.version.is_some() {
                *named = (event, input, seq);
            }
        }

        let versions = event.outputs.iter().map(|output| What::Version { output, is_dated });
        let whats = [What::Run]
            .into_iter()
            .chain(event.sql.as_ref().map(|_| What::Sql))
            .chain(event.has_failed().then_some(What::Failure))
            .chain(versions);
        let run = ids[0].clone();
        for (id, what) in ids.into_iter().zip(whats) {
            match what {
                What::Sql | What::Failure => self.edge(run.clone(), id.clone(), false, seq),
                What::Version { .. } => self.edge(id.clone(), run.clone(), false, seq),
                _ => {}
            }
            self.record(id, event, what, seq);
        }
        Ok(())
    }

    /// Once every event is in: binds the runs' inputs to versions, and those of earlier runs that
    /// turn out to have read what these wrote.
    pub fn bind(&mut self, catalog: &Catalog, keyer: Keyer<'_>) -> Result<(), Damaged> {
        let mut rebound = HashSet::default();
        for touched in std::mem::take(&mut self.runs) {
            let (key, source, run) = (touched.key, touched.source, catalog.run(&touched.key)?);
            // After its first event, a run's choices may be waiting for another.
            let has_moved = touched.before.as_ref().is_some_and(|before| {
                (before.begin(), before.end, before.has_run) != (run.begin(), run.end, run.has_run)
                    || before.events == 1
            });
            let (inputs, outputs): (Vec<_>, Vec<_>) = match has_moved
                .then(|| catalog.datasets(&key))
                .transpose()?
            {
                Some(all) => (all.inputs.into_keys().collect(), all.outputs.into_keys().collect()),
                None => (
                    touched.inputs.keys().copied().collect(),
                    touched.outputs.into_iter().collect(),
                ),
            };
            for dataset in &inputs {
                let binding = catalog.bind(&key, &run, dataset)?;
                if binding.is_unwritten {
                    let id =
                        keyer.source_id(dataset, catalog.stated_input(&key, dataset)?.as_ref());
                    if let Some((event, input, seq)) = touched.inputs.get(dataset) {
                        self.record(id.clone(), event, What::Source(input), *seq);
                    }
                    self.edge(keyer.run_id(&key), id, false, source);
                }
                self.read(keyer, &key, dataset, binding, source);
            }
            for dataset in &outputs {
                let (version, label) = (
                    keyer.version_id(dataset, &key),
                    catalog.output(&key, dataset)?.ok_or(Damaged)?.label,
                );
                if let Some(label) = label.filter(|_| run.completed_at().is_some()) {
                    self.edge(
                        keyer.source_id(dataset, Some(&label)),
                        version.clone(),
                        false,
                        source,
                    );
                }
                for inner in catalog.written_within(&key, &run, dataset)? {
                    self.edge(version.clone(), keyer.version_id(dataset, &inner), true, source);
                }
                if !has_moved
                    && touched
                        .before
                        .as_ref()
                        .is_some_and(|before| before.counts[1] == run.counts[1])
                {
                    continue;
                }
                for reader in catalog.readers_since(&run, dataset)? {
                    if !self.run_indexes.contains_key(&reader) && rebound.insert((reader, *dataset))
                    {
                        let binding = catalog.bind(&reader, &catalog.run(&reader)?, dataset)?;
                        self.read(keyer, &reader, dataset, binding, source);
                    }
                }
            }
        }
        Ok(())
    }

    fn read(
        &mut self,
        keyer: Keyer<'_>,
        reader: &Key,
        dataset: &Key,
        binding: Binding,
        source: Seq,
    ) {
        for (writer, is_inferred) in binding.writers {
            self.edge(
                keyer.run_id(reader),
                keyer.version_id(dataset, &writer),
                is_inferred,
                source,
            );
        }
    }

    fn edge(&mut self, child: String, parent: String, is_inferred: bool, source: Seq) {
        self.edges.push(Edge { child, parent, is_inferred, source });
    }

    fn record(&mut self, id: String, event: &'p Event<'p>, what: What<'p>, source: Seq) {
        let index = *self.indexes.entry(id.clone()).or_insert(self.records.len());
        match self.records.get_mut(index) {
            Some(planned) if planned.sources.last() == Some(&source) => {}
            Some(planned) => planned.sources.push(source),
            None => self.records.push(Planned { id, sources: vec![source], event, what }),
        }
    }
}
