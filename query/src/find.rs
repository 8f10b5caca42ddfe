//! Search by subject, producer, kind, label and time.

use std::{ops::ControlFlow, str::FromStr};

use whyledger_ledger::{BodyBuffer, Entry, Result, index::Postings};
use whyledger_schema::{
    Kind, Seq,
    time::{self, Micros},
};

use crate::{
    Chain, Direction, Marks, Page, Step, Topic, View, WalkOptions,
    layout::{KIND_NAMES, LABELS, PRODUCERS, SUBJECTS, TIMES, pair_key, time_keys},
    reader::CHUNK,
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
}

impl Filter {
    /// Whether it has no condition.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    fn has_times(&self) -> bool {
        self.since.or(self.until).is_some()
    }

    fn needs_entry(&self) -> bool {
        self.producer.is_some() || self.has_times() || self.needs_body()
    }

    fn needs_body(&self) -> bool {
        self.subject.is_some() || !self.labels.is_empty()
    }
}

impl View {
    /// The records that match, in the order of the ledger. `options` gives the limit and the page.
    pub fn find(self, filter: &Filter, options: &WalkOptions) -> Result<Chain> {
        let (mut steps, mut next) = (Vec::new(), None);
        self.for_each_match(filter, options.next.map_or(0, |page| page.start), |seq| {
            if options.limit == Some(steps.len()) {
                next = Some(Page { size: self.horizon, start: seq });
                return ControlFlow::Break(());
            }
            steps.push(Step::from(seq));
            ControlFlow::Continue(())
        })?;
        Ok(Chain { truncated: next.is_some(), next, ..Chain::of(self, Direction::Up, steps) })
    }

    /// Every record that matches, in order.
    pub fn matches<C: Default + Extend<Seq>>(&self, filter: &Filter) -> Result<C> {
        let mut matches = C::default();
        self.for_each_match(filter, 0, |seq| {
            matches.extend([seq]);
            ControlFlow::Continue(())
        })?;
        Ok(matches)
    }

    fn for_each_match(
        &self,
        filter: &Filter,
        mut from: Seq,
        mut visit: impl FnMut(Seq) -> ControlFlow<()>,
    ) -> Result<()> {
        let (mut marks, mut buffer) = (Marks::default(), BodyBuffer::default());
        if filter.needs_body() {
            // A damaged body has no postings, so without this it would be missed in silence.
            for seq in self.candidates(Topic::DamagedBodies, from)? {
                self.is_match(&self.entry(seq)?, filter, &mut marks, &mut buffer)?;
            }
        }
        let (mut chunk, mut entries) = (Vec::with_capacity(CHUNK), Vec::new());
        while from < self.horizon {
            let end = self.snapshot.run_end(from)?.min(self.horizon);
            let mut candidates =
                self.run_candidates(filter, from, end)?.take_while(|seq| *seq < end).peekable();
            while candidates.peek().is_some() {
                chunk.clear();
                chunk.extend(candidates.by_ref().take(CHUNK));
                if filter.needs_entry() {
                    self.snapshot.read_entries(chunk.iter().copied(), &mut entries)?;
                }
                for (index, seq) in chunk.iter().copied().enumerate() {
                    let is_match = match entries.get(index) {
                        Some(entry) => self.is_match(entry, filter, &mut marks, &mut buffer)?,
                        None if filter.kinds.is_empty() => !self.kind(seq)?.is_bookkeeping(),
                        None => self.is_of_kinds(seq, &filter.kinds)?,
                    };
                    if is_match && visit(seq).is_break() {
                        return Ok(());
                    }
                }
            }
            from = end;
        }
        Ok(())
    }

    /// The records from `from` onwards, in its run, that the index cannot rule out, in order. The
    /// condition with the fewest postings leads, and the others are looked up.
    fn run_candidates<'a>(
        &'a self,
        filter: &Filter,
        from: Seq,
        end: Seq,
    ) -> Result<Box<dyn Iterator<Item = Seq> + 'a>> {
        let (snapshot, identity) = (&self.snapshot, self.snapshot.identity());
        let postings =
            |(table, key)| Ok(snapshot.postings_beside(table, key, from)?.starting_at(from));
        let keys = (filter
            .subject
            .iter()
            .map(|subject| (SUBJECTS, identity.index_key(0, subject))))
        .chain(filter.producer.iter().map(|producer| (PRODUCERS, identity.index_key(0, producer))))
        .chain(
            filter.labels.iter().map(|Label(key, value)| (LABELS, pair_key(identity, key, value))),
        );
        let mut required: Vec<Postings<'_>> = keys.map(postings).collect::<Result<_>>()?;
        let kinds = filter.kinds.iter().map(|kind| (KIND_NAMES, identity.index_key(0, kind)));
        let mut kinds: Vec<_> = kinds.map(postings).collect::<Result<_>>()?;
        if kinds.len() == 1 {
            required.append(&mut kinds);
        }
        required.sort_unstable_by_key(|postings| postings.seqs().len());

        // A choice of kinds, and a span of time, are each several lists, which must be merged to lead.
        let fewest = required.first().map_or(usize::MAX, |postings| postings.seqs().len());
        let times = (filter.has_times() && fewest > 0)
            .then(|| snapshot.range_beside(TIMES, time_keys(filter.since, filter.until), from));
        let size = |lists: &Vec<Postings<'_>>| {
            lists.iter().map(|postings| postings.seqs().len()).sum::<usize>()
        };
        let unions = [kinds, times.transpose()?.into_iter().collect()]
            .into_iter()
            .filter(|lists| !lists.is_empty());
        let leader: Box<dyn Iterator<Item = Seq>> = match unions
            .min_by_key(size)
            .filter(|lists| size(lists) < fewest)
        {
            Some(lists) => {
                let mut seqs: Vec<_> =
                    lists.into_iter().flat_map(Postings::seqs).filter(|seq| *seq >= from).collect();
                #[allow(clippy::stable_sort_primitive, reason = "it merges the sorted stretches")]
                seqs.sort();
                seqs.dedup();
                Box::new(seqs.into_iter())
            }
            None if required.is_empty() => Box::new(from..end),
            None => Box::new(required.remove(0).seqs()),
        };
        Ok(Box::new(leader.filter(move |seq| {
            required.iter_mut().all(|postings| {
                *postings = postings.starting_at(*seq);
                postings.seqs().next() == Some(*seq)
            })
        })))
    }

    /// The log has the last word: index keys can collide, and a hidden body matches nothing.
    fn is_match(
        &self,
        entry: &Entry<'_>,
        filter: &Filter,
        marks: &mut Marks,
        buffer: &mut BodyBuffer,
    ) -> Result<bool> {
        let kind = Kind::of(entry.header.kind);
        let is_of_kind = filter.kinds.iter().any(|name| name == entry.header.kind)
            || filter.kinds.is_empty() && !kind.is_bookkeeping();
        let span = filter.since.unwrap_or(Micros::MIN)..=filter.until.unwrap_or(Micros::MAX);
        let fits_header = is_of_kind
            && filter.producer.as_deref().is_none_or(|producer| producer == entry.header.producer)
            && (!filter.has_times()
                || entry
                    .header
                    .produced_at
                    .and_then(time::micros)
                    .is_some_and(|at| span.contains(&at)));
        if !fits_header || !filter.needs_body() {
            return Ok(fits_header);
        }
        self.read_marks(entry.seq, marks)?;
        let (_, body) = self.body(entry, marks, buffer)?;
        let has_label =
            |Label(key, value): &Label| body.label_pairs().any(|(k, v)| k == *key && v == *value);
        let has_subject = |subject: &str| body.subjects_of(kind).any(|given| given == subject);
        Ok(filter.subject.as_deref().is_none_or(has_subject) && filter.labels.iter().all(has_label))
    }
}
