//! OpenLineage: a back end for its clients, and questions about datasets, jobs and columns by name.

mod catalogs;
mod import;
mod questions;
mod staging;

use whyledger_formats::openlineage::{ADAPTER, Damaged, Keyer, RUN_KIND, RUN_LABEL};
pub use whyledger_formats::openlineage::{Cursor, State, answers::*};
use whyledger_query::{Filter, Label, View};

pub(crate) use self::{
    catalogs::Catalogs,
    import::{Dated, Waiting},
};
pub use self::{
    import::{BatchReport, BatchSummary, FailedEvent},
    questions::{ColumnOptions, PAGE_RUNS},
};
use crate::{Error, Fault, LogError};

/// The catalog's own failure, which rebuilding it mends, or any other.
enum Trouble {
    Catalog,
    Other(Error),
}

impl From<Damaged> for Trouble {
    fn from(_: Damaged) -> Self {
        Self::Catalog
    }
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

impl From<LogError> for Trouble {
    fn from(error: LogError) -> Self {
        Self::Other(error.into())
    }
}

impl From<Fault> for Trouble {
    fn from(fault: Fault) -> Self {
        Self::Other(fault.into())
    }
}

/// Lets `work` make keys with the ledger's secret.
fn with_keyer<T>(view: &View, work: impl FnOnce(Keyer<'_>) -> T) -> T {
    work(Keyer(&|bytes| view.snapshot().identity().keyed_hash("openlineage", bytes)))
}

/// The records that may be events. Only those whose control section calls them documents are.
fn events() -> Filter {
    Filter { producer: Some(ADAPTER.into()), kinds: vec!["evidence".into()], ..Filter::default() }
}

/// The record of the run with this `runId`.
pub(crate) fn with_run_id(id: &str) -> Filter {
    let labels = vec![Label(RUN_LABEL.into(), id.to_ascii_lowercase())];
    Filter { labels, kinds: vec![RUN_KIND.into()], ..Filter::default() }
}
