//! The handle.

use std::{path::Path, sync::Arc, time::Duration};

use whyledger_ledger::Log;
use whyledger_query::View;
use whyledger_schema::Visibility;

use crate::{
    Options, Result,
    access::{Access, Right},
    append::{Queue, Refusals},
    openlineage::{Catalogs, Waiting},
};

/// One organization's ledger. Clones share it, and any number of threads may use them.
#[derive(Clone)]
pub struct Ledger {
    pub(crate) shared: Arc<Shared>,
    pub(crate) access: Arc<Access>,
}

pub(crate) struct Shared {
    pub options: Options,
    pub log: Arc<Log>,
    pub queue: Queue,
    pub refusals: Refusals,
    pub catalogs: Catalogs,
    pub waiting_events: Waiting,
}

impl Ledger {
    /// Opens the default organization's ledger in the data folder `folder`, making it if there is
    /// none. [`Options`] has the other choices.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Options::new(folder).open()
    }

    /// The organization that it belongs to.
    pub fn org(&self) -> &str {
        &self.log().identity().org
    }

    /// What an operator should know, such as a torn commit that recovery set aside.
    pub fn notices(&self) -> Result<Vec<String>> {
        Ok([self.log().store().notices()?, self.shared.options.replaced_ledgers()].concat())
    }

    /// Whether it writes no more, after a failed sync or a restore, and must be opened anew.
    pub fn is_stopped(&self) -> bool {
        self.log().is_stopped()
    }

    /// Signs a checkpoint over what this handle appended. Dropping the last clone does the same,
    /// but cannot report a failure.
    pub fn close(self) -> Result<()> {
        self.shared.close()
    }

    pub(crate) fn log(&self) -> &Arc<Log> {
        &self.shared.log
    }

    /// The ledger as it stands, for a handle with this right.
    #[inline]
    pub(crate) fn view_for(&self, right: Right) -> Result<View> {
        self.require(right)?;
        Ok(self.access.restrict(View::latest(self.log(), Visibility::Public)?))
    }
}

impl Shared {
    fn close(&self) -> Result<()> {
        self.catalogs.save();
        self.write_merged_refusals(Duration::ZERO)?;
        Ok(self.log.close()?)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // The records are durable either way, and the next checkpoint covers them.
        self.close().ok();
    }
}

impl std::fmt::Debug for Ledger {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Ledger")
            .field("origin", &self.log().identity().origin())
            .finish_non_exhaustive()
    }
}
