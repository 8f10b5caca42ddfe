//! Keeps the catalog level with the log. It is derived, so whatever is wrong with it, it is built anew.

use std::{
    fs::{self, File},
    path::PathBuf,
    process,
    sync::LazyLock,
};

use parking_lot::{RwLock, RwLockReadGuard, RwLockWriteGuard};
use whyledger_formats::openlineage::{ADAPTER, Catalog, Event, Mark};
use whyledger_ledger::Entries;
use whyledger_query::{Filter, Topic, View, WalkOptions};
use whyledger_schema::{Action, Seq, Visibility, json};

use super::{Trouble, events, with_keyer};
use crate::{Error, Ledger, Result};

/// How many changed rows wait in memory before they go to disk.
pub(super) const UNSAVED_ROWS: usize = 8192;

/// A catalog for each clearance, since each holds only what its readers may see. That of all events
/// is on disk, and serves internal readers too until an event is restricted.
pub(crate) struct Catalogs {
    folder: PathBuf,
    slots: [RwLock<Slot>; 3],
}

#[derive(Default)]
pub(super) struct Slot {
    pub catalog: Catalog,
    /// Where it is saved, unless it is private to this handle.
    folder: Option<PathBuf>,
    /// Keeps other handles from the folder. It is dropped after the catalog.
    lock: Option<File>,
}

impl Catalogs {
    pub fn new(folder: PathBuf) -> Self {
        let slots: [RwLock<Slot>; 3] = Default::default();
        slots[Visibility::Restricted as usize].write().folder = Some(folder.clone());
        Self { folder, slots }
    }

    pub(super) fn of(&self, clearance: Visibility) -> &RwLock<Slot> {
        &self.slots[clearance as usize]
    }

    /// Saves the catalog, unless it is in use. A failure shows when it is next read.
    pub fn save(&self) {
        if let Some(mut slot) = self.of(Visibility::Restricted).try_write() {
            slot.catalog.save(1).ok();
        }
    }

    /// Removes the catalog's files if any of `erased` is an event. Whoever has them open finds the
    /// erasure in the log before answering again.
    pub fn forget(&self, view: &View, erased: &[Seq]) -> Result<()> {
        if has_event(view, erased.iter().copied())? {
            fs::remove_dir_all(&self.folder).ok();
        }
        Ok(())
    }
}

fn has_event(view: &View, seqs: impl IntoIterator<Item = Seq>) -> Result<bool> {
    let is_event = |seq| -> Result<bool> {
        let entry = view.snapshot().entry(seq)?;
        Ok(entry.header.producer == ADAPTER && entry.control()?.document)
    };
    seqs.into_iter().try_fold(false, |found, seq| Ok(found || is_event(seq)?))
}

impl Slot {
    /// Runs `work` on a catalog that is level with `view`. If that proves wrong, it runs again on
    /// what was last saved, then on a new catalog, and then on one that is in memory alone.
    pub fn mending<T>(
        &mut self,
        view: &View,
        mut work: impl FnMut(&mut Catalog) -> Result<T, Trouble>,
    ) -> Result<T> {
        self.open();
        for attempt in 0..4 {
            match catch_up(&mut self.catalog, view).and_then(|()| work(&mut self.catalog)) {
                Ok(done) => return Ok(done),
                Err(Trouble::Other(error)) => return Err(error),
                Err(Trouble::Catalog) if attempt == 0 => self.roll_back(),
                Err(Trouble::Catalog) if attempt == 1 => self.clear(),
                Err(Trouble::Catalog) => *self = Self::default(),
            }
        }
        Err(Error::Invalid("the catalog of OpenLineage events cannot be built".into()))
    }

    /// Takes the saved catalog, on first use, if nobody else has it.
    fn open(&mut self) {
        let Some(folder) = self.folder.as_ref().filter(|_| self.lock.is_none()) else { return };
        let path = folder.with_extension("lock");
        let lock = path
            .parent()
            .and_then(|index| fs::create_dir_all(index).and_then(|()| File::create(&path)).ok());
        // sled would wait for ever in a forked child, for threads that only the parent has.
        static FIRST_USER: LazyLock<u32> = LazyLock::new(process::id);
        self.lock = lock.filter(|lock| *FIRST_USER == process::id() && lock.try_lock().is_ok());
        match self.lock.as_ref().map(|_| Catalog::open(folder)) {
            Some(Ok(saved)) => self.catalog = saved,
            Some(Err(_)) => self.clear(),
            None => self.folder = None,
        }
    }

    /// Goes back to what was last saved.
    pub fn roll_back(&mut self) {
        self.catalog.roll_back().unwrap_or_else(|_| self.clear());
    }

    /// Starts again from nothing.
    pub fn clear(&mut self) {
        self.catalog = Catalog::default();
        if let Some(folder) = &self.folder {
            fs::remove_dir_all(folder).ok();
            self.catalog = Catalog::open(folder).unwrap_or_default();
        }
    }
}

/// Adds the events that the catalog lacks. It fails if the catalog has one that it should not.
fn catch_up(catalog: &mut Catalog, view: &View) -> Result<(), Trouble> {
    let (Mark { size, hash, .. }, snapshot) = (catalog.mark, view.snapshot());
    if let Some(last) = size.checked_sub(1)
        && (size > view.size() || *snapshot.entry(last)?.hash != hash || is_outdated(view, size)?)
    {
        return Err(Trouble::Catalog);
    }
    let from = WalkOptions { next: Some(view.page_from(size)), ..WalkOptions::default() };
    view.for_each_match(&events(), &from, |record, _| {
        let is_document = json::member(record.control, "document").is_some();
        if let Some(event) = is_document.then(|| Event::read(record.body.value).ok()).flatten() {
            let stamp = record.stamp;
            with_keyer(view, |keyer| catalog.add(keyer, &event, stamp.seq))?;
            let has_restricted =
                catalog.mark.has_restricted || stamp.level == Visibility::Restricted;
            catalog.mark = Mark { size: stamp.seq + 1, hash: stamp.hash.0, has_restricted };
            catalog.save(UNSAVED_ROWS)?;
        }
        Ok::<_, Trouble>(())
    })?;
    catalog.mark =
        Mark { size: view.size(), hash: *snapshot.entry(view.size() - 1)?.hash, ..catalog.mark };
    Ok(())
}

/// Whether an event before `size` has been erased since, or has had its level changed.
fn is_outdated(view: &View, size: Seq) -> Result<bool> {
    if size == view.size() {
        return Ok(false);
    }
    let mut changes = view.candidates(Topic::Action(Action::Erase), size)?;
    let levels = Filter { kinds: vec!["visibility".into()], ..Filter::default() };
    let from = WalkOptions { next: Some(view.page_from(size)), ..WalkOptions::default() };
    view.for_each_match(&levels, &from, |record, _| {
        changes.push(record.stamp.seq);
        Ok::<_, Error>(())
    })?;
    changes.into_iter().try_fold(false, |found, change| {
        let targets = view.control(change)?.targets;
        Ok(found || has_event(view, targets.into_iter().filter(|target| *target < size))?)
    })
}

impl Ledger {
    /// The catalog of what a reader with this clearance may see, level with the log.
    fn catalog_at(&self, clearance: Visibility) -> Result<RwLockReadGuard<'_, Slot>> {
        let slot = self.shared.catalogs.of(clearance);
        let shared = slot.read();
        if shared.catalog.mark.size == self.size()? {
            return Ok(shared);
        }
        drop(shared);
        let mut slot = slot.write();
        slot.mending(&View::latest(self.log(), clearance)?, |_| Ok(()))?;
        Ok(RwLockWriteGuard::downgrade(slot))
    }

    /// Runs `ask` on the catalog of what this handle may see.
    pub(super) fn with_catalog<T>(
        &self,
        mut ask: impl FnMut(&Catalog) -> Result<T, Trouble>,
    ) -> Result<T> {
        let own = self.access.grant.clearance;
        let mut clearance = if own == Visibility::Public { own } else { Visibility::Restricted };
        let mut slot = self.catalog_at(clearance)?;
        if clearance != own && slot.catalog.mark.has_restricted {
            drop(slot);
            clearance = own;
            slot = self.catalog_at(own)?;
        }
        match ask(&slot.catalog) {
            Ok(answer) => return Ok(answer),
            Err(Trouble::Other(error)) => return Err(error),
            Err(Trouble::Catalog) => drop(slot),
        }
        // An event may have been restricted meanwhile, so only this reader's own catalog is safe.
        if clearance != own {
            self.shared.catalogs.of(clearance).write().clear();
        }
        let mut slot = self.shared.catalogs.of(own).write();
        slot.mending(&View::latest(self.log(), own)?, |catalog| ask(catalog))
    }
}
