//! Questions about datasets, jobs and columns by name. They go by the events that the reader may see.

use whyledger_formats::openlineage::{
    Cursor, Damaged, Questions,
    answers::{ColumnLineage, Flow, Matches, Name, NameLineage, RunDetails, Runs, Versions},
};
use whyledger_schema::json::excerpt;

use super::{Trouble, with_keyer};
use crate::{Error, Ledger, Result, Right};

/// How many runs, versions or names an answer has, unless a limit is given.
pub const PAGE_RUNS: usize = 1000;

/// How much of a dataset's column lineage is wanted.
#[derive(Clone, Debug, Default)]
pub struct ColumnOptions {
    /// Only this column's; by default that of all.
    pub field: Option<String>,
    /// Go no further than this many edges.
    pub depth: Option<u32>,
    /// Also follow the columns that bear on a dataset's rows as a whole, as in joins and filters.
    pub filters: bool,
}

fn known<T>(answer: Option<T>, what: &str, Name { namespace, name }: &Name) -> Result<T> {
    answer.ok_or_else(|| {
        let (name, namespace) = (excerpt(name), excerpt(namespace));
        Error::NotFound(format!("no event names the {what} {name} in the namespace {namespace}"))
    })
}

impl Ledger {
    fn ask<T>(&self, question: impl Fn(&mut Questions<'_>) -> Result<T, Damaged>) -> Result<T> {
        self.require(Right::Query)?;
        self.with_catalog(|catalog| {
            let (view, mut failure) = (self.view()?, None);
            let mut reader = view.reader();
            let mut read = |seq| match (seq < view.size()).then(|| reader.read(seq))? {
                Ok((record, _)) => Some(record.body.value.to_owned()),
                Err(error) => failure.replace(error).and(None),
            };
            let answer =
                with_keyer(&view, |keyer| question(&mut Questions::new(catalog, keyer, &mut read)));
            failure.map_or(answer.map_err(Trouble::from), |error| Err(error.into()))
        })
    }

    /// The datasets and jobs that feed a dataset, or that it feeds, by all runs together.
    pub fn dataset_lineage(
        &self,
        dataset: &Name,
        flow: Flow,
        depth: Option<u32>,
    ) -> Result<NameLineage> {
        known(
            self.ask(|catalog| catalog.dataset_lineage(dataset, flow, depth))?,
            "dataset",
            dataset,
        )
    }

    /// The same for a job. Its own inputs, or outputs, are at depth 0.
    pub fn job_lineage(&self, job: &Name, flow: Flow, depth: Option<u32>) -> Result<NameLineage> {
        known(self.ask(|catalog| catalog.job_lineage(job, flow, depth))?, "job", job)
    }

    /// The columns that feed a dataset's columns, or that they feed.
    pub fn column_lineage(
        &self,
        dataset: &Name,
        flow: Flow,
        options: &ColumnOptions,
    ) -> Result<ColumnLineage> {
        let ColumnOptions { field, depth, filters } = options;
        let answer = self.ask(|catalog| {
            catalog.column_lineage(dataset, field.as_deref(), flow, *depth, *filters)
        })?;
        let what = field
            .as_ref()
            .map_or("dataset".into(), |field| format!("column {} of", excerpt(field)));
        known(answer, &what, dataset)
    }

    /// A dataset's versions, the latest first. Ask [`lineage`](Self::lineage) about one's id.
    pub fn dataset_versions(
        &self,
        dataset: &Name,
        limit: usize,
        next: Option<Cursor>,
    ) -> Result<Versions> {
        known(self.ask(|catalog| catalog.versions(dataset, limit, next))?, "dataset", dataset)
    }

    /// A job's runs, the latest first.
    pub fn job_runs(&self, job: &Name, limit: usize, next: Option<Cursor>) -> Result<Runs> {
        known(self.ask(|catalog| catalog.runs(job, limit, next))?, "job", job)
    }

    /// The run with this `runId`.
    pub fn run(&self, id: &str) -> Result<RunDetails> {
        let unknown = || Error::NotFound(format!("no event is about the run {}", excerpt(id)));
        self.ask(|catalog| catalog.run(id))?.ok_or_else(unknown)
    }

    /// At most `limit` datasets, and as many jobs, whose namespace or name holds `text` in any case.
    pub fn search_names(&self, text: &str, limit: usize) -> Result<Matches> {
        self.ask(|catalog| catalog.search(text, limit))
    }
}
