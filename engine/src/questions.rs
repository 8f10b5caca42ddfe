//! The questions that any reader may ask. Ids are resolved here; `whyledger_query` finds the answers.

use std::borrow::Cow;

use whyledger_query::{
    AsOf, Calibration, Chain, Diff, Direction, Filter, Lineage, View, WalkOptions,
};
use whyledger_schema::{Kind, ProducerType, Record, Seq, json::excerpt};

use crate::{Error, Ledger, LogError, Result, access::Right, openlineage, telemetry};

/// The imported records that their source calls `name`: by a qualified name, an event's id or a `runId`.
fn called(view: &View, name: &str) -> Result<Vec<Seq>> {
    let mut seqs = view.expand(name)?;
    if seqs.is_empty() && uuid::Uuid::try_parse(name).is_ok() {
        for filter in [telemetry::with_event_id(name), openlineage::with_run_id(name)] {
            seqs.extend(view.matches::<Vec<_>>(&filter)?);
        }
    }
    Ok(seqs)
}

/// The record with this id, or else the one imported record that its source calls so.
pub(crate) fn resolve(view: &View, id: &str) -> Result<Seq> {
    if let Some(seq) = view.seq_of(id)? {
        return Ok(seq);
    }
    match &called(view, id)?[..] {
        [] if view.snapshot().find(id)?.is_some() => {
            Err(Error::NotFound(format!("{} had not been recorded by then", excerpt(id))))
        }
        [] => Err(Error::no_record(id)),
        [only] => Ok(*only),
        several => {
            let ids = several
                .iter()
                .take(10)
                .map(|seq| view.id(*seq).map(excerpt))
                .collect::<Result<Vec<_>, _>>()?;
            Err(Error::Invalid(format!(
                "{} is ambiguous; use a full id, such as {}",
                excerpt(id),
                ids.join(" or ")
            )))
        }
    }
}

/// A misspelt kind would otherwise look like an empty answer.
fn check_kinds(kinds: &[String]) -> Result<()> {
    kinds.iter().try_for_each(|kind| {
        Kind::check(kind).map(drop).map_err(|fault| Error::Invalid(fault.message))
    })
}

pub(crate) fn check_filter(filter: &Filter) -> Result<()> {
    if let Some(producer) =
        filter.producer.as_deref().filter(|producer| ProducerType::of(producer).is_none())
    {
        return Err(Error::Invalid(format!(
            "{} is not a producer, which is a type and a name, such as \"agent:scorer\"",
            excerpt(producer)
        )));
    }
    check_kinds(&filter.kinds)
}

/// A filter that a person gave, ready for the index.
pub(crate) fn prepare<'f>(view: &View, filter: &'f Filter) -> Result<Cow<'f, Filter>> {
    check_filter(filter)?;
    telemetry::with_aliases(view, filter)
}

impl Ledger {
    /// The ledger as it stands, for questions by position and for petgraph's algorithms.
    pub fn view(&self) -> Result<View> {
        self.view_for(Right::Query)
    }

    /// One record.
    pub fn get(&self, id: impl AsRef<str>) -> Result<Record> {
        let view = self.view()?;
        Ok(view.record(resolve(&view, id.as_ref())?)?)
    }

    /// A record and all that it derives from, nearest first, each once. The walk is lazy: taking
    /// ten records costs about ten records, however long the chain.
    pub fn lineage(&self, id: impl AsRef<str>) -> Result<Lineage> {
        self.lazy_walk(id.as_ref(), Direction::Up)
    }

    /// A record and all that derives from it, as lazily as [`lineage`](Self::lineage).
    pub fn impact(&self, id: impl AsRef<str>) -> Result<Lineage> {
        self.lazy_walk(id.as_ref(), Direction::Down)
    }

    fn lazy_walk(&self, id: &str, direction: Direction) -> Result<Lineage> {
        let view = self.view()?;
        let root = resolve(&view, id)?;
        Ok(Lineage::new(view, root, direction))
    }

    /// A walk as a whole answer: cut by depth, kind, time or page, with its gaps and successors.
    pub fn walk(
        &self,
        id: impl AsRef<str>,
        direction: Direction,
        options: &WalkOptions,
    ) -> Result<Chain> {
        if options.hinges && direction == Direction::Down {
            return Err(Error::Invalid("only a walk to the sources has hinges".into()));
        }
        let view = self.narrowed_view(options)?;
        let root = resolve(&view, id.as_ref())?;
        Ok(view.chain(root, direction, options)?)
    }

    /// The records that match, oldest first. A hidden or erased body matches no subject or label.
    /// `options` gives the limit, the page and the moment.
    pub fn find(&self, filter: &Filter, options: &WalkOptions) -> Result<Chain> {
        let view = self.narrowed_view(options)?;
        let filter = prepare(&view, filter)?;
        Ok(view.find(&filter, options)?)
    }

    /// The latest `limit` records that match, before the seq `before` if it is given, newest first.
    pub fn latest(&self, filter: &Filter, before: Option<Seq>, limit: usize) -> Result<Chain> {
        let view = self.view()?;
        let filter = prepare(&view, filter)?.into_owned();
        Ok(view.latest_of(&[filter], before.unwrap_or(Seq::MAX), limit, |_| true)?)
    }

    /// Appends the JSON of [`find`](Self::find) in one pass and in constant memory: `drain` is shown
    /// `out` after each record, and may empty it.
    pub fn find_json<E: From<Error> + From<LogError>>(
        &self,
        filter: &Filter,
        options: &WalkOptions,
        out: &mut Vec<u8>,
        drain: impl FnMut(&mut Vec<u8>) -> Result<(), E>,
    ) -> Result<(), E> {
        let view = self.narrowed_view(options)?;
        view.write_found(&*prepare(&view, filter)?, options, out, drain)
    }

    /// The records that match, at depth 0, and all that derives from any of them.
    pub fn impact_of(&self, filter: &Filter, options: &WalkOptions) -> Result<Chain> {
        if filter.is_empty() {
            return Err(Error::Invalid(
                "give an id, or a filter that chooses the records to start from".into(),
            ));
        }
        let view = self.narrowed_view(options)?;
        let starts = view.matches(&*prepare(&view, filter)?)?;
        Ok(view.impact_of(starts, options)?)
    }

    /// A shortest path between two records, whichever derives from the other.
    pub fn path(
        &self,
        from: impl AsRef<str>,
        to: impl AsRef<str>,
        as_of: Option<AsOf>,
    ) -> Result<Chain> {
        let (from, to, view) = (from.as_ref(), to.as_ref(), self.view_as_of(as_of)?);
        let ends = (resolve(&view, from)?, resolve(&view, to)?);
        let none = || {
            Error::NotFound(format!(
                "there is no path: neither of {} and {} derives from the other",
                excerpt(from),
                excerpt(to)
            ))
        };
        Some(view.path(ends.0, ends.1)?).filter(|path| path.count() > 0).ok_or_else(none)
    }

    /// The current records that still rest on a superseded one, nearest first.
    pub fn stale(&self, options: &WalkOptions) -> Result<Chain> {
        Ok(self.narrowed_view(options)?.stale(options)?)
    }

    /// How the why-chain of `b` differs from that of `a`.
    pub fn diff(&self, a: impl AsRef<str>, b: impl AsRef<str>) -> Result<Diff> {
        let view = self.view()?;
        Ok(view.diff(resolve(&view, a.as_ref())?, resolve(&view, b.as_ref())?)?)
    }

    /// How well each producer's confidence matched the `outcome` records. With `upstream`, an
    /// outcome also judges all that its parents derive from.
    pub fn calibration(&self, upstream: bool, as_of: Option<AsOf>) -> Result<Calibration> {
        Ok(self.view_as_of(as_of)?.calibration(upstream)?)
    }

    fn view_as_of(&self, as_of: Option<AsOf>) -> Result<View> {
        self.narrowed_view(&WalkOptions { as_of, ..WalkOptions::default() })
    }

    fn narrowed_view(&self, options: &WalkOptions) -> Result<View> {
        check_kinds(&options.kinds)?;
        let view = self.view()?;
        // Such as a date typed without its hyphens, which would otherwise mean now.
        if let Some(AsOf::Seq(seq)) = options.as_of
            && seq > view.size()
        {
            let why = format!("there is no seq {seq}; the ledger ends at {}", view.size() - 1);
            return Err(Error::Invalid(why));
        }
        Ok(view.narrowed(options)?)
    }
}
