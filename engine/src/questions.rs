//! The questions that any reader may ask. Ids are resolved here; `whyledger_query` finds the answers.

use whyledger_query::{Chain, Direction, Lineage, View, WalkOptions};
use whyledger_schema::{Kind, Record, Seq, json::excerpt};

use crate::{Error, Ledger, Result, access::Right};

/// The record with this id, or else the one imported record with this qualified name.
pub(crate) fn resolve(view: &View, id: &str) -> Result<Seq> {
    if let Some(seq) = view.seq_of(id)? {
        return Ok(seq);
    }
    match &view.expand(id)?[..] {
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
pub(crate) fn check_kinds(kinds: &[String]) -> Result<()> {
    kinds.iter().try_for_each(|kind| {
        Kind::check(kind).map(drop).map_err(|fault| Error::Invalid(fault.message))
    })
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
        check_kinds(&options.kinds)?;
        let view = self.view()?.narrowed(options)?;
        let root = resolve(&view, id.as_ref())?;
        Ok(view.chain(root, direction, options)?)
    }
}
