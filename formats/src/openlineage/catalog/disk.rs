//! A catalog's saved rows, in sled.

use std::{
    ops::Range,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
};

use super::{
    Catalog, Damaged,
    store::{Changes, Disk, Row, Scanned},
};

const CACHE_BYTES: u64 = 64 << 20;

/// sled answers some damage to its files with a panic.
fn guarded<T>(work: impl FnOnce() -> sled::Result<T>) -> Result<T, Damaged> {
    catch_unwind(AssertUnwindSafe(work)).ok().and_then(Result::ok).ok_or(Damaged)
}

impl Catalog {
    /// The catalog that is saved in `folder`, which is empty if there is none.
    pub fn open(folder: &Path) -> Result<Self, Damaged> {
        let mut catalog = Self::default();
        let config = sled::Config::new().path(folder).cache_capacity(CACHE_BYTES);
        catalog.store.disk = Some(Box::new(guarded(|| config.open())?));
        catalog.roll_back().map(|()| catalog)
    }
}

struct Scan(sled::Iter);

impl Scan {
    fn step(
        &mut self,
        next: fn(&mut sled::Iter) -> Option<<sled::Iter as Iterator>::Item>,
    ) -> Option<Scanned> {
        let next = guarded(|| next(&mut self.0).transpose()).transpose()?;
        Some(next.map(|(row, value)| (row.to_vec(), value.to_vec())))
    }
}

impl Iterator for Scan {
    type Item = Scanned;

    fn next(&mut self) -> Option<Scanned> {
        self.step(Iterator::next)
    }
}

impl DoubleEndedIterator for Scan {
    fn next_back(&mut self) -> Option<Scanned> {
        self.step(DoubleEndedIterator::next_back)
    }
}

impl Disk for sled::Db {
    fn get(&self, row: &[u8]) -> Result<Option<Vec<u8>>, Damaged> {
        Ok(guarded(|| sled::Tree::get(self, row))?.map(|value| value.to_vec()))
    }

    fn scan(&self, rows: Range<Row>) -> Box<dyn DoubleEndedIterator<Item = Scanned> + '_> {
        Box::new(Scan(self.range(rows)))
    }

    fn change(&self, changes: &Changes) -> Result<(), Damaged> {
        let mut batch = sled::Batch::default();
        for (row, value) in changes {
            match value {
                Some(value) => batch.insert(&row[..], &value[..]),
                None => batch.remove(&row[..]),
            }
        }
        guarded(|| self.apply_batch(batch))
    }
}
