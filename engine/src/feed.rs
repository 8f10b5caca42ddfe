//! Following a ledger as it grows, and the upkeep of one that stays open.

use whyledger_schema::{Record, Seq};

use crate::{Ledger, Result, append::MERGE_FOR};

/// One call gives no more than about this much, unless a single record is larger.
const FEED_BYTES: usize = 256 << 10;

impl Ledger {
    /// The number of records, audit records included. It makes no system call unless there are new ones.
    pub fn size(&self) -> Result<Seq> {
        Ok(self.log().snapshot()?.size())
    }

    /// Whether the next call may take long, since an erasure has dropped a part of the index. An
    /// async caller then makes it on a thread that may block.
    pub fn needs_reindexing(&self) -> bool {
        self.log().needs_reindexing()
    }

    /// The next few records from `start` onwards, in order, audit records included; none if there
    /// are none yet. Going on from the one after the last misses nothing.
    pub fn records_from(&self, start: Seq) -> Result<Vec<Record>> {
        let (view, mut bytes) = (self.view()?, 0);
        let fits = |record: &Result<Record, _>| {
            let had_room = bytes < FEED_BYTES;
            bytes += record.as_ref().map_or(0, |record| record.size_bytes());
            had_room
        };
        Ok(view.records(start..view.size()).take_while(fits).collect::<Result<_, _>>()?)
    }

    /// Whether its log is in a database.
    pub fn is_in_database(&self) -> bool {
        self.shared.options.is_database()
    }

    /// With a database: fetches all that is committed by now, and carries out its erasures in this
    /// machine's cache.
    pub fn catch_up(&self) -> Result<()> {
        if !self.is_in_database() {
            return Ok(());
        }
        self.log().store().catch_up()?;
        self.finish_erasures()
    }

    /// Writes merged refusals that are due, and signs a checkpoint if there are new records. A
    /// server calls it at least once a second.
    pub fn keep_up(&self) -> Result<()> {
        self.catch_up()?;
        self.shared.catalogs.save();
        self.shared.write_merged_refusals(MERGE_FOR)?;
        Ok(self.log().checkpoint().map(drop)?)
    }
}
