//! Runs, versions, and the search for a name.

use std::{cmp::Reverse, str::FromStr};

use whyledger_schema::time::{self, Micros};

use super::{
    Damaged, Questions, Run,
    store::{Table, after, last_key, row, starting},
};
use crate::openlineage::{
    Key, Name,
    answers::{Matches, RunDetails, RunSummary, Runs, Version, Versions},
    keys::Sort,
};

/// How many runs that completed at one instant are compared to find the current version.
const TIED_RUNS: usize = 100;

/// Where a page of runs or versions starts: the `next` of the page before.
#[derive(Clone, Copy, Debug)]
pub struct Cursor([u8; 32]);

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const_hex::decode_to_array(text)
            .map(Self)
            .map_err(|_| "expected the \"next\" of an earlier answer")
    }
}

/// A run's key, all that is known of it, and its summary.
type Listed = (Key, Run, RunSummary);

impl Questions<'_> {
    /// A job's runs, the latest to begin first.
    pub fn runs(
        &mut self,
        job: &Name<'_>,
        limit: usize,
        next: Option<Cursor>,
    ) -> Result<Option<Runs>, Damaged> {
        let key = self.keyer.name(Sort::Job, job);
        let (listed, next) = self.page(Table::JobRuns, &key, limit, next)?;
        Ok(self
            .knows(&key)?
            .then(|| Runs { runs: listed.into_iter().map(|run| run.2).collect(), next }))
    }

    /// One run.
    pub fn run(&mut self, id: &str) -> Result<Option<RunDetails>, Damaged> {
        let key = self.keyer.run(id);
        let Some(run) = self.catalog.store.get::<Run>(&row(Table::Runs, &[&key]))? else {
            return Ok(None);
        };
        let children = self.page(Table::Children, &key, usize::MAX, None)?.0;
        let datasets = self.catalog.datasets(&key)?;
        Ok(Some(RunDetails {
            run: self.summary(&key, &run)?,
            inputs: self.names(datasets.inputs.keys())?,
            outputs: self.names(datasets.outputs.keys())?,
            children: children.into_iter().map(|child| child.2).collect(),
        }))
    }

    /// A dataset's versions, the latest to be begun first.
    pub fn versions(
        &mut self,
        name: &Name<'_>,
        limit: usize,
        next: Option<Cursor>,
    ) -> Result<Option<Versions>, Damaged> {
        let dataset = self.keyer.dataset(name);
        let ((listed, next), last) =
            (self.page(Table::Versions, &dataset, limit, next)?, self.last_to_complete(&dataset)?);
        let mut versions = Vec::new();
        for (key, _, summary) in listed {
            let output = self.catalog.output(&key, &dataset)?.ok_or(Damaged)?;
            versions.push(Version {
                id: self.keyer.version_id(&dataset, &key),
                dataset_version: output.label.map(|label| self.text(&label)).transpose()?,
                dropped: output.is_dropped,
                current: last == Some(key) && !output.is_dropped,
                run: summary,
            });
        }
        Ok(self.knows(&dataset)?.then_some(Versions { versions, next }))
    }

    /// Keys differ from ledger to ledger, so a tie is settled by what the events say.
    fn last_to_complete(&mut self, dataset: &Key) -> Result<Option<Key>, Damaged> {
        let (catalog, mut best) = (self.catalog, None);
        for key in
            catalog.store.keys(starting(row(Table::Completed, &[dataset])), false).take(TIED_RUNS)
        {
            let (key, run) = key.and_then(|key| Ok((key, catalog.run(&key)?)))?;
            if best.as_ref().is_some_and(|(end, _, _, _)| *end != run.end) {
                break;
            }
            best =
                best.max(Some((run.end, run.begin(), self.text(&key)?.to_ascii_lowercase(), key)));
        }
        Ok(best.map(|best| best.3))
    }

    fn page(
        &mut self,
        table: Table,
        owner: &Key,
        limit: usize,
        next: Option<Cursor>,
    ) -> Result<(Vec<Listed>, Option<String>), Damaged> {
        let (catalog, prefix) = (self.catalog, row(table, &[owner]));
        let end = after(next.map_or(prefix.clone(), |Cursor(at)| row(table, &[owner, &at])));
        let (mut listed, mut next) = (Vec::new(), None);
        for scanned in catalog.store.scan(prefix.clone()..end, false) {
            let (row, _) = scanned?;
            if listed.len() == limit {
                next = row.get(prefix.len()..).map(const_hex::encode);
                break;
            }
            let key = last_key(&row)?;
            let run = catalog.run(&key)?;
            let summary = self.summary(&key, &run)?;
            listed.push((key, run, summary));
        }
        listed
            .sort_by_cached_key(|(_, run, summary)| Reverse((run.begin(), summary.run_id.clone())));
        Ok((listed, next))
    }

    fn summary(&mut self, key: &Key, run: &Run) -> Result<RunSummary, Damaged> {
        let spelt = |at: Option<Micros>| at.map(time::format);
        let parent = run.parent.map(|(_, parent)| self.text(&parent)).transpose()?;
        Ok(RunSummary {
            run_id: self.text(key)?.to_ascii_lowercase(),
            id: self.keyer.run_id(key),
            job: self.names(&run.jobs)?.into_iter().next().ok_or(Damaged)?,
            state: run.state(),
            started_at: spelt(run.start),
            ended_at: spelt(run.end.map(|(at, _)| at)),
            parent: parent.map(|parent| parent.to_ascii_lowercase()),
        })
    }

    /// At most `limit` datasets, and as many jobs, whose namespace or name holds `text` in any case.
    pub fn search(&mut self, text: &str, limit: usize) -> Result<Matches, Damaged> {
        let (text, mut matches) = (text.to_lowercase(), Matches::default());
        for (sort, found) in
            [(Sort::Dataset, &mut matches.datasets), (Sort::Job, &mut matches.jobs)]
        {
            let keys =
                self.catalog.store.keys(starting(row(Table::Witnesses, &[&[sort as u8]])), true);
            *found = self.names(&keys.collect::<Result<Vec<_>, _>>()?)?;
            found.retain(|found| {
                [&found.namespace, &found.name]
                    .iter()
                    .any(|part| part.to_lowercase().contains(&text))
            });
            matches.truncated |= found.len() > limit;
            found.truncate(limit);
        }
        Ok(matches)
    }
}
