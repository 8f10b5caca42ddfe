//! Search by subject, producer, kind, label and time.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::{Range, RangeInclusive},
    str::FromStr,
};

use whyledger_ledger::{
    Error, Result, Snapshot,
    index::{Postings, Table},
};
use whyledger_schema::{
    Kind, ProducerType, RecordRef, Seq,
    time::{self, Micros},
};

use crate::{
    Chain, Direction, Marks, Page, Step, Topic, View, WalkOptions,
    chain::{RecordList, write_summary},
    layout::{KIND_NAMES, LABELS, PRODUCERS, SUBJECTS, TIMES, pair_key, time_keys},
};

/// A label's key and value, typed as `KEY=VALUE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label(pub String, pub String);

impl FromStr for Label {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('=')
            .map(|(key, value)| Self(key.into(), value.into()))
            .ok_or("expected KEY=VALUE")
    }
}

/// Which records are wanted. A record must meet every condition that is given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// About this subject.
    pub subject: Option<String>,
    /// By this producer.
    pub producer: Option<String>,
    /// Of any of these kinds. Audit and link records are found only when their kind is named.
    pub kinds: Vec<String>,
    /// With all these labels.
    pub labels: Vec<Label>,
    /// Produced at or after this instant.
    pub since: Option<Micros>,
    /// Produced at or before this instant.
    pub until: Option<Micros>,
    /// These records, in order, match whatever the conditions say.
    #[doc(hidden)]
    pub also: Vec<Seq>,
}

impl Filter {
    /// Whether it has no condition.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Which condition a text is meant for, to judge by its look: `label`, `producer`, `kind` or `subject`.
    pub fn field_for(text: &str) -> &'static str {
        match text {
            _ if text.contains('=') => "label",
            _ if ProducerType::of(text).is_some() => "producer",
            _ if Kind::of(text) != Kind::Custom => "kind",
            _ => "subject",
        }
    }

    fn has_times(&self) -> bool {
        self.since.or(self.until).is_some()
    }

    fn needs_body(&self) -> bool {
        self.subject.is_some() || !self.labels.is_empty()
    }

    /// The log has the last word: index keys can collide, and a hidden body matches nothing.
    #[inline]
    fn accepts(&self, record: &RecordRef<'_>) -> bool {
        if self.also.binary_search(&record.stamp.seq).is_ok() {
            return true;
        }
        let (header, body) = (&record.stated.header, &record.body);
        let (kind, span) = (
            Kind::of(header.kind),
            self.since.unwrap_or(Micros::MIN)..=self.until.unwrap_or(Micros::MAX),
        );
        (self.kinds.iter().any(|name| name == header.kind)
            || self.kinds.is_empty() && !kind.is_bookkeeping())
            && self.producer.as_deref().is_none_or(|producer| producer == header.producer)
            && (!self.has_times()
                || header.produced_at.and_then(time::micros).is_some_and(|at| span.contains(&at)))
            && self.subject.as_deref().is_none_or(|subject| body.has_subject(kind, subject))
            && self.labels.iter().all(|Label(key, value)| body.has_label(key, value))
    }
}

impl View {
    /// The records that match, in the order of the ledger. `options` gives the limit and the page.
    pub fn find(self, filter: &Filter, options: &WalkOptions) -> Result<Chain> {
        let mut steps = Vec::new();
        let next = self.for_each_match(filter, options, |record, _| {
            steps.push(Step::from(record.stamp.seq));
            Ok::<_, Error>(())
        })?;
        Ok(Chain { truncated: next.is_some(), next, ..Chain::of(self, Direction::Up, steps) })
    }

    /// Appends the JSON of [`find`](Self::find) in one pass, whatever its length. `drain` is shown
    /// `out` after each record, and may empty it.
    pub fn write_found<E: From<Error>>(
        &self,
        filter: &Filter,
        options: &WalkOptions,
        out: &mut Vec<u8>,
        mut drain: impl FnMut(&mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        out.extend_from_slice(br#"{"root":null"#);
        let mut list = RecordList::start(out);
        let next = self.for_each_match(filter, options, |record, marks| {
            list.add(self, record, marks, out)?;
            drain(out)
        })?;
        list.finish(out)?;
        write_summary(out, list.count, next.is_some(), next);
        Ok(())
    }

    /// Shows `visit` the records before `end` that match, newest first, for as long as it returns `true`.
    pub fn for_each_latest<E: From<Error>>(
        &self,
        filter: &Filter,
        end: Seq,
        mut visit: impl FnMut(&RecordRef<'_>) -> Result<bool, E>,
    ) -> Result<(), E> {
        let (end, mut bounds) = (end.min(self.horizon), vec![0]);
        while let Some(start) = bounds.last().filter(|start| **start < end) {
            bounds.push(self.snapshot.run_end(*start)?.min(end));
        }
        let (search, mut reader) = (Search::new(self, filter), self.reader());
        for run in bounds.windows(2).rev() {
            let candidates: Vec<_> =
                search.candidates(run[0]..run[1])?.into_iter().flatten().collect();
            let show = |record: &RecordRef<'_>, _: &Marks| {
                if filter.accepts(record) { visit(record) } else { Ok(true) }
            };
            if !reader.for_each(candidates.into_iter().rev(), show)? {
                break;
            }
        }
        Ok(())
    }

    /// The latest `limit` records before `end` that match any of `filters` and that `is_wanted`, newest first.
    pub fn latest_of(
        self,
        filters: &[Filter],
        end: Seq,
        limit: usize,
        is_wanted: impl Fn(&RecordRef<'_>) -> bool,
    ) -> Result<Chain> {
        let mut seqs = Vec::new();
        for filter in filters {
            let most = seqs.len() + limit;
            self.for_each_latest(filter, end, |record| {
                seqs.extend(is_wanted(record).then_some(record.stamp.seq));
                Ok::<_, Error>(seqs.len() <= most)
            })?;
        }
        seqs.sort_unstable();
        let steps = seqs.iter().rev().take(limit).copied().map(Step::from).collect();
        Ok(Chain { truncated: seqs.len() > limit, ..Chain::of(self, Direction::Up, steps) })
    }

    /// Every producer, with its number of records. The index files producers under 32 bits, so among
    /// many thousands two may be counted as one.
    pub fn producers(&self) -> Result<BTreeMap<&str, usize>> {
        let (mut counts, mut start) = (BTreeMap::new(), 0);
        while start < self.horizon {
            for postings in self.snapshot.range_beside(PRODUCERS, 0..=u32::MAX, start)?.by_key() {
                let mut seqs = postings.within(&(0..self.horizon)).seqs();
                if let Some(first) = seqs.next() {
                    *counts.entry(self.entry(first)?.header.producer).or_default() +=
                        seqs.len() + 1;
                }
            }
            start = self.snapshot.run_end(start)?;
        }
        Ok(counts)
    }

    /// Every record that matches, in order.
    pub fn matches<C: Default + Extend<Seq>>(&self, filter: &Filter) -> Result<C> {
        let mut matches = C::default();
        self.for_each_match(filter, &WalkOptions::default(), |record, _| {
            matches.extend([record.stamp.seq]);
            Ok::<_, Error>(())
        })?;
        Ok(matches)
    }

    /// The page of a search that starts at the record `start`.
    pub fn page_from(&self, start: Seq) -> Page {
        Page { size: self.horizon, start }
    }

    /// Shows `visit` each record that matches. Gives the next page if the limit leaves any out.
    pub fn for_each_match<E: From<Error>>(
        &self,
        filter: &Filter,
        options: &WalkOptions,
        mut visit: impl FnMut(&RecordRef<'_>, &Marks) -> Result<(), E>,
    ) -> Result<Option<Page>, E> {
        let (mut from, mut reader) = (options.next.map_or(0, |page| page.start), self.reader());
        if filter.needs_body() {
            // A damaged body has no postings, so without this it would be missed in silence.
            self.candidates(Topic::DamagedBodies, from)?
                .into_iter()
                .try_for_each(|seq| reader.read(seq).map(drop))?;
        }
        let (mut room, mut next) = (options.limit.unwrap_or(usize::MAX), None);
        let (search, mut failure) = (Search::new(self, filter), None);
        // One stream over all runs, so that the reader's chunks are full.
        let candidates = std::iter::from_fn(|| {
            let start = Some(from).filter(|from| *from < self.horizon)?;
            let found = self.snapshot.run_end(start).and_then(|end| {
                from = end;
                search.candidates(start..end.min(self.horizon))
            });
            found.map_err(|error| failure = Some(error)).ok()
        });
        reader.for_each(candidates.flatten().flatten(), |record, marks| {
            if !filter.accepts(record) {
                return Ok(true);
            }
            let Some(left) = room.checked_sub(1) else {
                next = Some(Page { size: self.horizon, start: record.stamp.seq });
                return Ok(false);
            };
            room = left;
            visit(record, marks).map(|()| true)
        })?;
        failure.map_or(Ok(next), |error| Err(error.into()))
    }
}

/// A filter as the index sees it.
struct Search<'a> {
    snapshot: &'a Snapshot,
    /// A match is filed under all of these.
    required: Vec<(Table, u32)>,
    /// And under one of these kinds, if there are any.
    kinds: Vec<u32>,
    times: Option<RangeInclusive<u32>>,
    also: &'a [Seq],
}

impl<'a> Search<'a> {
    fn new(view: &'a View, filter: &'a Filter) -> Self {
        let identity = view.snapshot.identity();
        let mut kinds: Vec<_> =
            filter.kinds.iter().map(|kind| identity.index_key(0, kind)).collect();
        let required = (filter
            .subject
            .iter()
            .map(|subject| (SUBJECTS, identity.index_key(0, subject))))
        .chain(
            filter.labels.iter().map(|Label(key, value)| (LABELS, pair_key(identity, key, value))),
        )
        .chain(filter.producer.iter().map(|producer| (PRODUCERS, identity.index_key(0, producer))))
        .chain(kinds.pop_if(|_| filter.kinds.len() == 1).map(|kind| (KIND_NAMES, kind)));
        Self {
            snapshot: &view.snapshot,
            required: required.collect(),
            kinds,
            also: &filter.also,
            times: filter.has_times().then(|| time_keys(filter.since, filter.until)),
        }
    }

    /// Those of `records`, which lie in one run, that the index cannot rule out, in order.
    #[inline]
    fn candidates(
        &self,
        records: Range<Seq>,
    ) -> Result<Option<Box<dyn Iterator<Item = Seq> + 'a>>> {
        let filed = self.filed(records.clone())?;
        if self.also.is_empty() {
            return Ok(filed);
        }
        let also = self.also.iter().copied().filter(|seq| records.contains(seq));
        Ok(Some(Box::new(
            filed.into_iter().flatten().chain(also).collect::<BTreeSet<_>>().into_iter(),
        )))
    }

    /// The condition with the fewest postings leads, and the others are looked up.
    fn filed(&self, mut records: Range<Seq>) -> Result<Option<Box<dyn Iterator<Item = Seq> + 'a>>> {
        let (snapshot, beside) = (self.snapshot, records.start);
        let times = self
            .times
            .clone()
            .map(|keys| snapshot.range_beside(TIMES, keys, beside))
            .transpose()?;
        if let Some(times) = times {
            // Records mostly come in order of time, so a span of it is a narrow stretch of them.
            let (first, end) = times
                .seqs()
                .fold((Seq::MAX, 0), |(first, end), seq| (first.min(seq), end.max(seq + 1)));
            records = records.start.max(first)..records.end.min(end);
        }
        let mut required = Vec::new();
        for (table, key) in &self.required {
            match (!records.is_empty())
                .then(|| snapshot.postings_beside(*table, *key, beside))
                .transpose()?
            {
                Some(postings) if postings.seqs().len() > 0 => {
                    required.push(postings.within(&records))
                }
                _ => return Ok(None),
            }
        }
        required.sort_unstable_by_key(|postings| postings.seqs().len());

        // A choice of kinds, and a span of time, are each several lists, which must be merged to lead.
        let kinds = self
            .kinds
            .iter()
            .map(|kind| Ok(snapshot.postings_beside(KIND_NAMES, *kind, beside)?.within(&records)));
        let size = |lists: &Vec<Postings<'_>>| {
            lists.iter().map(|postings| postings.seqs().len()).sum::<usize>()
        };
        let unions = [kinds.collect::<Result<_>>()?, Vec::from_iter(times)]
            .into_iter()
            .filter(|lists| !lists.is_empty());
        let fewest = required.first().map_or(usize::MAX, |postings| postings.seqs().len());
        let leader: Box<dyn Iterator<Item = Seq>> = match unions
            .min_by_key(size)
            .filter(|lists| size(lists) < fewest)
        {
            Some(lists) => {
                let mut seqs: Vec<_> = lists
                    .into_iter()
                    .flat_map(Postings::seqs)
                    .filter(|seq| records.contains(seq))
                    .collect();
                #[allow(clippy::stable_sort_primitive, reason = "it merges the sorted stretches")]
                seqs.sort();
                seqs.dedup();
                Box::new(seqs.into_iter())
            }
            None if required.is_empty() => Box::new(records.clone()),
            None => Box::new(required.remove(0).seqs()),
        };
        if required.is_empty() {
            return Ok(Some(leader));
        }
        Ok(Some(Box::new(leader.filter(move |seq| {
            required.iter_mut().all(|postings| {
                *postings = postings.within(&(*seq..Seq::MAX));
                postings.seqs().next() == Some(*seq)
            })
        }))))
    }
}
