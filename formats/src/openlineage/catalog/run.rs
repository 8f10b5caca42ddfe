//! What the events of one run add up to.

use std::collections::{BTreeMap, BTreeSet};

use bincode::{Decode, Encode};
use whyledger_schema::{Seq, time::Micros};

use super::store::{Row, Table, encode, row, sortable};
use crate::openlineage::{Event, Key, Keyer, State, answers::Evidence, keys::Sort};

/// With more datasets than this, a run that has not ended keeps its edges to itself, so that a
/// streaming job's event costs what it adds and not what came before.
const SHARED_DATASETS: usize = 64;
/// With more events than this it goes on doing so after its end, since yet more may come.
const SHARED_EVENTS: u64 = 64;

/// What a run does to one of its outputs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Output {
    /// What the dataset calls the version, by the latest event that says.
    pub label: Option<Key>,
    labelled_at: Option<Micros>,
    pub is_dropped: bool,
    /// The inputs that feed it, if a `lineage` facet states them. Otherwise all do.
    sources: Option<BTreeSet<Key>>,
}

/// A run. Apart from the first two members, the order of its events makes no difference.
#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Run {
    /// The position of the event that came first.
    pub first: Seq,
    /// Its time.
    pub first_at: Micros,
    earliest: Micros,
    pub latest: Micros,
    /// The earliest `START`.
    pub start: Option<Micros>,
    /// The latest end.
    pub end: Option<(Micros, State)>,
    /// Whether it has reported that it is running.
    pub has_run: bool,
    /// Some senders rename a job in the course of its run.
    pub jobs: BTreeSet<Key>,
    /// With the time of the earliest event that names one.
    pub parent: Option<(Micros, Key)>,
    /// How many events it has.
    pub events: u64,
    /// How many inputs it has, and how many outputs.
    pub counts: [usize; 2],
}

/// Some or all of a run's datasets. They are rows of their own, since a run may have very many.
#[derive(Clone, Debug, Default)]
pub struct Datasets {
    /// Each with the version that it is stated to be.
    pub inputs: BTreeMap<Key, Option<Key>>,
    pub outputs: BTreeMap<Key, Output>,
}

impl Run {
    pub(super) fn add(&mut self, keyer: Keyer<'_>, event: &Event<'_>, seq: Seq) {
        let at = event.at;
        self.events += 1;
        if self.events == 1 {
            (self.first, self.first_at, self.earliest, self.latest) = (seq, at, at, at);
        }
        (self.earliest, self.latest) = (self.earliest.min(at), self.latest.max(at));
        match event.state {
            State::Other => {}
            State::Start => self.start = Some(self.start.map_or(at, |start| start.min(at))),
            State::Running => self.has_run = true,
            end => self.end = self.end.max(Some((at, end))),
        }
        self.jobs.extend(event.job.iter().map(|job| keyer.name(Sort::Job, job)));
        let parent = event.parent.as_ref().map(|parent| (at, keyer.run(parent)));
        self.parent = self.parent.into_iter().chain(parent).min();
    }

    /// Its start, or else the earliest that it is known to have been under way.
    pub fn begin(&self) -> Micros {
        self.start.unwrap_or(self.earliest)
    }

    /// A late `START` never undoes an end.
    pub(super) fn state(&self) -> State {
        let has_begun = self.start.is_some() || self.has_run;
        self.end.map_or(if has_begun { State::Running } else { State::Other }, |(_, end)| end)
    }

    pub fn completed_at(&self) -> Option<Micros> {
        self.end.filter(|(_, end)| *end == State::Complete).map(|(at, _)| at)
    }

    pub(super) fn evidence(&self) -> Evidence {
        match self.end {
            None => Evidence::Unfinished,
            Some((_, State::Complete)) => Evidence::Complete,
            Some(_) => Evidence::Failed,
        }
    }

    /// Whether its edges lead to the run itself, and not to shapes.
    pub(super) fn has_own_edges(&self) -> bool {
        let may_grow = self.end.is_none() || self.events > SHARED_EVENTS;
        may_grow && self.counts.iter().sum::<usize>() > SHARED_DATASETS
    }

    /// Whether the rows of the datasets that it had `before` stay as they are, but for when it completed.
    pub(super) fn has_only_grown(&self, before: &Self) -> bool {
        before.has_own_edges() && self.has_own_edges() && self.begin() == before.begin()
    }

    /// Its rows for these datasets, with their values.
    pub(super) fn rows(&self, key: &Key, datasets: &Datasets) -> BTreeMap<Row, Vec<u8>> {
        // Of runs at one instant, the one that was reported last counts as the latest.
        let dated = |at| [&sortable(at)[..], &self.first.to_be_bytes(), key].concat();
        let (begun, completed) = (dated(self.begin()), self.completed_at().map(dated));
        let own = |table, end: &Key| self.has_own_edges().then(|| row(table, &[end, key]));
        let (mut rows, mut valued) = (Vec::new(), BTreeMap::new());
        rows.extend(self.parent.map(|(_, parent)| row(Table::Children, &[&parent, &begun])));
        for job in &self.jobs {
            rows.extend(
                [row(Table::JobRuns, &[job, &begun])].into_iter().chain(own(Table::JobShapes, job)),
            );
        }
        for (dataset, label) in &datasets.inputs {
            valued.insert(row(Table::Inputs, &[key, dataset]), encode(label));
            rows.extend(
                [row(Table::Reads, &[dataset, &begun])]
                    .into_iter()
                    .chain(own(Table::Readers, dataset)),
            );
        }
        for (dataset, output) in &datasets.outputs {
            valued.insert(row(Table::Outputs, &[key, dataset]), encode(output));
            rows.extend(
                [row(Table::Versions, &[dataset, &begun])]
                    .into_iter()
                    .chain(own(Table::Writers, dataset)),
            );
            if let Some(completed) = &completed {
                rows.push(row(Table::Completed, &[dataset, completed]));
                rows.extend(
                    output.label.map(|label| row(Table::Labelled, &[dataset, &label, completed])),
                );
            }
        }
        valued.extend(rows.into_iter().map(|row| (row, Vec::new())));
        valued
    }

    /// For each of its jobs: all inputs feeding the outputs whose sources are not stated, and the
    /// stated sources feeding each of the others.
    pub(super) fn shapes(&self, datasets: &Datasets) -> Vec<Shape> {
        let unstated = datasets.outputs.iter().filter(|(_, output)| output.sources.is_none());
        let mut flows = vec![(
            Vec::from_iter(datasets.inputs.keys().copied()),
            unstated.map(|(key, _)| *key).collect(),
        )];
        for (key, output) in &datasets.outputs {
            flows.extend(
                output
                    .sources
                    .iter()
                    .map(|sources| (sources.iter().copied().collect(), vec![*key])),
            );
        }
        let jobs = self.jobs.iter().copied().map(Some).chain(self.jobs.is_empty().then_some(None));
        let shape = |job, (inputs, outputs): &(Vec<Key>, Vec<Key>)| Shape {
            job,
            inputs: inputs.clone(),
            outputs: outputs.clone(),
            counts: [0; 4],
        };
        jobs.flat_map(|job| flows.iter().map(move |flow| shape(job, flow))).collect()
    }
}

impl Datasets {
    pub(super) fn add(&mut self, keyer: Keyer<'_>, event: &Event<'_>) {
        let at = event.at;
        for input in &event.inputs {
            let label = self.inputs.entry(keyer.dataset(&input.name)).or_default();
            *label = label.or(input.version.as_ref().map(|version| keyer.label(version)));
        }
        for dataset in &event.outputs {
            let output = self.outputs.entry(keyer.dataset(&dataset.name)).or_default();
            output.is_dropped |= dataset.is_dropped;
            if let Some(version) = &dataset.version {
                (output.labelled_at, output.label) =
                    (output.labelled_at, output.label).max((Some(at), Some(keyer.label(version))));
            }
            if let Some(sources) = &dataset.sources {
                output
                    .sources
                    .get_or_insert_default()
                    .extend(sources.iter().map(|name| keyer.dataset(name)));
            }
        }
    }

    pub(super) fn counts(&self) -> [usize; 2] {
        [self.inputs.len(), self.outputs.len()]
    }
}

/// A job with inputs that each feed each of some outputs. The runs of a job mostly share one, which
/// is why a question about names costs the same however many runs there have been.
#[derive(Clone, Debug, Encode, Decode)]
pub(super) struct Shape {
    /// A dataset event has none.
    pub job: Option<Key>,
    pub inputs: Vec<Key>,
    pub outputs: Vec<Key>,
    /// How many runs give each sort of [`Evidence`] for it.
    pub counts: [u64; 4],
}

impl Shape {
    pub fn key(&self, keyer: Keyer<'_>) -> Key {
        keyer.key(Sort::Other, &[&encode(&(&self.job, &self.inputs, &self.outputs))])
    }

    pub fn evidence(&self) -> Option<Evidence> {
        Evidence::ALL.iter().copied().find(|evidence| self.counts[*evidence as usize] > 0)
    }

    /// The rows by which it is found.
    pub fn rows(&self, key: &Key) -> impl Iterator<Item = Row> {
        let ends = [
            (Table::Readers, &self.inputs[..]),
            (Table::Writers, &self.outputs),
            (Table::JobShapes, self.job.as_slice()),
        ];
        ends.into_iter()
            .flat_map(move |(table, ends)| ends.iter().map(move |end| row(table, &[end, key])))
    }
}
