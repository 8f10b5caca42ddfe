//! What lies upstream and downstream of a dataset, a job or a column.

use std::collections::{BTreeMap, BTreeSet, hash_map::Entry};

use foldhash::{HashMap, HashSet};

use super::{
    Damaged, Questions,
    run::Shape,
    store::{Table, decode, last_key, row, starting},
};
use crate::openlineage::{
    Key, Name,
    answers::{
        ColumnEdge, ColumnLineage, Evidence, Flow, NameLineage, ReachedColumn, ReachedDataset,
        ReachedJob,
    },
    event::{DIRECT, INDIRECT, MASKING},
    keys::Sort,
};

impl Shape {
    fn from(&self, flow: Flow) -> &[Key] {
        if flow == Flow::Upstream { &self.outputs } else { &self.inputs }
    }

    fn towards(&self, flow: Flow) -> &[Key] {
        if flow == Flow::Upstream { &self.inputs } else { &self.outputs }
    }
}

/// A column, and its dataset.
type Placed = (Key, Key);

impl Questions<'_> {
    /// The datasets and jobs that feed a dataset, or that it feeds, up to `depth` jobs away.
    pub fn dataset_lineage(
        &mut self,
        name: &Name<'_>,
        flow: Flow,
        depth: Option<u32>,
    ) -> Result<Option<NameLineage>, Damaged> {
        let target = self.keyer.dataset(name);
        self.knows(&target)?.then(|| self.walk(target, vec![target], flow, depth)).transpose()
    }

    /// The same for a job. Its own inputs, or outputs, are at depth 0.
    pub fn job_lineage(
        &mut self,
        name: &Name<'_>,
        flow: Flow,
        depth: Option<u32>,
    ) -> Result<Option<NameLineage>, Damaged> {
        let (target, mut starts) = (self.keyer.name(Sort::Job, name), Vec::new());
        for shape in self.catalog.store.paired(Table::JobShapes, &target)? {
            self.shapes(&shape)?.iter().for_each(|shape| starts.extend(shape.towards(flow)));
        }
        self.knows(&target)?.then(|| self.walk(target, starts, flow, depth)).transpose()
    }

    /// The one shape with this key, or those of the run with this key.
    fn shapes(&self, key: &Key) -> Result<Vec<Shape>, Damaged> {
        if key[0] != Sort::Run as u8 {
            return Ok(vec![self.catalog.store.get(&row(Table::Shapes, &[key]))?.ok_or(Damaged)?]);
        }
        let run = self.catalog.run(key)?;
        let mut shapes = run.shapes(&self.catalog.datasets(key)?);
        shapes.iter_mut().for_each(|shape| shape.counts[run.evidence() as usize] = 1);
        Ok(shapes)
    }

    fn walk(
        &mut self,
        target: Key,
        mut level: Vec<Key>,
        flow: Flow,
        most: Option<u32>,
    ) -> Result<NameLineage, Damaged> {
        let table = if flow == Flow::Upstream { Table::Writers } else { Table::Readers };
        let mut depths: HashMap<Key, u32> = level.iter().map(|key| (*key, 0)).collect();
        let (mut unused, mut shapes, mut lineage) =
            (HashMap::default(), Vec::new(), NameLineage::default());
        for depth in 1.. {
            let first = shapes.len();
            for dataset in std::mem::take(&mut level) {
                for key in self.catalog.store.paired(table, &dataset)? {
                    let unused: &mut Vec<Shape> = match unused.entry(key) {
                        Entry::Occupied(known) => known.into_mut(),
                        Entry::Vacant(new) => new.insert(self.shapes(&key)?),
                    };
                    let is_met =
                        |shape: &mut Shape| shape.from(flow).binary_search(&dataset).is_ok();
                    shapes.extend(unused.extract_if(.., is_met).map(|shape| (depth, shape)));
                }
            }
            if most.is_some_and(|most| depth > most) {
                lineage.truncated = shapes.drain(first..).count() > 0;
            }
            for next in shapes[first..].iter().flat_map(|(_, shape)| shape.towards(flow)) {
                level.extend((!depths.contains_key(next)).then_some(*next));
                depths.entry(*next).or_insert(depth);
            }
            if level.is_empty() {
                break;
            }
        }
        for (key, depth) in depths.iter().filter(|(key, _)| **key != target) {
            lineage.datasets.push(ReachedDataset { depth: *depth, name: self.name(key)? });
        }
        lineage.datasets.sort();
        lineage.jobs = self.jobs_of(shapes, target, &depths)?;
        Ok(lineage)
    }

    /// `shapes` are in order of depth.
    fn jobs_of(
        &mut self,
        shapes: Vec<(u32, Shape)>,
        target: Key,
        reached: &HashMap<Key, u32>,
    ) -> Result<Vec<ReachedJob>, Damaged> {
        let mut jobs: HashMap<Key, (u32, Evidence, [BTreeSet<Key>; 2])> = HashMap::default();
        for (depth, shape) in shapes {
            let Some(job) = shape.job.filter(|job| *job != target) else { continue };
            let evidence = shape.evidence().ok_or(Damaged)?;
            let (_, best, ends) = jobs.entry(job).or_insert((depth, evidence, Default::default()));
            *best = evidence.min(*best);
            for (ends, keys) in ends.iter_mut().zip([shape.inputs, shape.outputs]) {
                ends.extend(keys.into_iter().filter(|key| reached.contains_key(key)));
            }
        }
        let mut named = Vec::new();
        for (job, (depth, evidence, [inputs, outputs])) in jobs {
            let (name, inputs, outputs) =
                (self.name(&job)?, self.names(&inputs)?, self.names(&outputs)?);
            named.push(ReachedJob { depth, name, evidence, inputs, outputs });
        }
        named.sort();
        Ok(named)
    }

    /// The columns that feed one column of a dataset, or any of them; or those that are fed. Only
    /// `with_filters` does it follow columns that bear on a dataset's rows as a whole.
    pub fn column_lineage(
        &mut self,
        name: &Name<'_>,
        field: Option<&str>,
        flow: Flow,
        most: Option<u32>,
        with_filters: bool,
    ) -> Result<Option<ColumnLineage>, Damaged> {
        let dataset = self.keyer.dataset(name);
        let starts = match field {
            Some(_) => vec![self.keyer.column(&dataset, field)],
            None => self.catalog.store.paired(Table::Columns, &dataset)?,
        };
        if !self.knows(starts.first().unwrap_or(&dataset))? {
            return Ok(None);
        }
        let mut seen: HashSet<Key> = starts.iter().copied().collect();
        let mut level: Vec<Placed> = starts.into_iter().map(|column| (column, dataset)).collect();
        let (mut lineage, mut edges) = (ColumnLineage::default(), BTreeMap::new());
        for depth in 1.. {
            for near in std::mem::take(&mut level) {
                for (far, flags) in self.neighbours(near, flow, with_filters)? {
                    if most.is_some_and(|most| depth > most) {
                        lineage.truncated |= !seen.contains(&far.0);
                        continue;
                    }
                    let ends =
                        if flow == Flow::Upstream { (far.0, near.0) } else { (near.0, far.0) };
                    *edges.entry(ends).or_insert(0) |= flags;
                    if seen.insert(far.0) {
                        level.push(far);
                        lineage.columns.push(ReachedColumn { depth, column: self.column(&far.0)? });
                    }
                }
            }
            if level.is_empty() {
                break;
            }
        }
        for ((from, to), flags) in edges {
            let [direct, indirect, masking] =
                [DIRECT, INDIRECT, MASKING].map(|flag| flags & flag != 0);
            lineage.edges.push(ColumnEdge {
                from: self.column(&from)?,
                to: self.column(&to)?,
                direct,
                indirect,
                masking,
            });
        }
        lineage.columns.sort();
        lineage.edges.sort();
        Ok(Some(lineage))
    }

    /// The far end and the flags of each of a column's edges.
    fn neighbours(
        &self,
        (column, dataset): Placed,
        flow: Flow,
        with_filters: bool,
    ) -> Result<Vec<(Placed, u8)>, Damaged> {
        let (store, whole) = (&self.catalog.store, |dataset| self.keyer.column(&dataset, None));
        let (table, also) = match flow {
            Flow::Upstream => (Table::Feeding, with_filters.then(|| whole(dataset))),
            Flow::Downstream => (Table::Fed, None),
        };
        let mut neighbours = Vec::new();
        for scanned in [column]
            .into_iter()
            .chain(also)
            .flat_map(|near| store.scan(starting(row(table, &[&near])), true))
        {
            let (row, value) = scanned?;
            let (far, (flags, dataset)) = (last_key(&row)?, decode::<(u8, Key)>(&value)?);
            if far != whole(dataset) {
                neighbours.push(((far, dataset), flags));
            } else if with_filters {
                let columns = store.paired(Table::Columns, &dataset)?;
                neighbours.extend(columns.into_iter().map(|far| ((far, dataset), flags)));
            }
        }
        Ok(neighbours)
    }
}
