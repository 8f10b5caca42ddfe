//! Keeps this process's snapshot level with the log, and the index's files with the snapshot.

use std::{
    io::{self, ErrorKind},
    path::Path,
    sync::{Arc, atomic::Ordering},
};

use parking_lot::{Mutex, RwLock};
use whyledger_schema::Seq;

use super::{
    Layout, Run,
    folder::{Folder, Listed},
    merge::{Merger, merge_start},
    replay,
};
use crate::{
    Error, Identity, Position, Result, Snapshot, Store, error::AtPath, files::disk::Lock,
    merkle::Frontier, snapshot::Source,
};

/// The tail is written out once it reflects this much log, which bounds what opening must replay.
const TAIL_BYTES: u64 = 4 << 20;
/// A run this many tails long is merged in the background.
const LARGE_TAILS: u64 = 16;
/// How often a listing that a merge has outdated is taken again before the log is replayed instead.
const RELISTS: usize = 8;

pub(crate) struct Keeper {
    /// Replaced only while `updating` is held.
    current: RwLock<Arc<Snapshot>>,
    updating: Mutex<()>,
    tidying: Mutex<()>,
    tail_records: u64,
    merger: Merger,
}

impl Keeper {
    pub fn new(
        store: Arc<dyn Store>,
        identity: Identity,
        layout: Layout,
        folder: &Path,
        tail_records: u64,
    ) -> Self {
        let folder = Folder { path: folder.into(), layout_version: layout.version };
        let empty = Snapshot::empty(Arc::new(Source { store, identity, layout, folder }));
        Self {
            current: RwLock::new(Arc::new(empty)),
            updating: Mutex::new(()),
            tidying: Mutex::new(()),
            tail_records,
            merger: Merger::default(),
        }
    }

    /// Every commit that is durable at this moment. Makes no system call unless there are new ones.
    #[inline]
    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let current = self.current.read().clone();
        if current.is_current() && !self.merger.has_news.load(Ordering::Relaxed) {
            return Ok(current);
        }
        self.update(current)
    }

    #[inline]
    pub fn needs_reindexing(&self) -> bool {
        let current = self.current.read();
        current.erased_through != current.store().erased_through()
    }

    #[cold]
    fn update(&self, seen: Arc<Snapshot>) -> Result<Arc<Snapshot>> {
        // Taking up a merged file is not worth waiting for.
        let updating =
            if seen.is_current() { self.updating.try_lock() } else { Some(self.updating.lock()) };
        let Some(_updating) = updating else { return Ok(seen) };
        let mut snapshot = Snapshot::clone(&self.current.read());
        let (store, has_news) = (seen.store(), self.merger.has_news.swap(false, Ordering::Acquire));
        if snapshot.erased_through != store.erased_through() && store.is_replaced() {
            return Err(Error::Replaced);
        }
        let (head, end) = (store.head(), snapshot.end());
        let is_near = end > Position::default() && head.0.saturating_sub(end.0) < TAIL_BYTES;
        if has_news || !is_near || snapshot.erased_through != store.erased_through() {
            snapshot = self.assemble(&snapshot)?;
        } else if end < head {
            snapshot
                .push(replay(&snapshot, snapshot.frontier.clone(), end, |_, next| next >= head)?);
        }
        // A reader who is following a writer leaves the files to it, unless it falls far behind.
        let is_following = seen.size() > 0 && seen.erased_through == snapshot.erased_through;
        let tails = if is_following { LARGE_TAILS } else { 1 };
        Ok(self.publish(self.tidied(snapshot, tails)))
    }

    /// Publishes the run of a commit that this process has just made durable.
    pub fn add(&self, applied: (Run, Frontier)) {
        let _updating = self.updating.lock();
        let mut snapshot = Snapshot::clone(&self.current.read());
        // A reader may have seen the new head and replayed the commit first.
        if snapshot.size() == applied.0.span.start {
            snapshot.push(applied);
            self.publish(snapshot);
        }
    }

    /// Writes out the tail however short it is, so that the next process replays nothing.
    pub fn write_tail(&self) {
        let _updating = self.updating.lock();
        let current = self.current.read().clone();
        if let Some(mut snapshot) = self
            .assemble(&current)
            .ok()
            .filter(|snapshot| tail_start(snapshot) < snapshot.runs.len())
        {
            self.merge_newest(&mut snapshot, true);
            self.publish(snapshot);
        }
    }

    /// Merges and writes out the newest runs if that is due. Readers and commits go on meanwhile.
    /// If another thread is at it, what that one misses is left for the next time.
    pub fn tidy(&self) {
        let Some(_tidying) = self.tidying.try_lock() else { return };
        let before = self.current.read().clone();
        let mut tidied = self.tidied(Snapshot::clone(&before), 1);
        let _updating = self.updating.lock();
        let current = self.current.read().clone();
        let newer =
            &current.runs[current.runs.partition_point(|run| run.span.end <= tidied.size())..];
        let has_only_grown = before.runs.iter().zip(&current.runs).all(|(a, b)| Arc::ptr_eq(a, b));
        // Otherwise another has rearranged it meanwhile, and any file that was written is found later.
        if has_only_grown
            && tidied.erased_through == current.erased_through
            && newer.first().is_none_or(|run| run.span.start == tidied.size())
        {
            if !newer.is_empty() {
                tidied.runs.extend_from_slice(newer);
                tidied.frontier = current.frontier.clone();
            }
            self.publish(tidied);
        }
    }

    fn publish(&self, snapshot: Snapshot) -> Arc<Snapshot> {
        let snapshot = Arc::new(snapshot);
        // Unmapping the old runs is slow, so it waits until the lock is released.
        let _old = std::mem::replace(&mut *self.current.write(), snapshot.clone());
        snapshot
    }

    /// The tail is written out if it is `tails` times the usual length.
    fn tidied(&self, snapshot: Snapshot, tails: u64) -> Snapshot {
        // Another process may have written the tail out already.
        let assembled =
            self.is_tail_due(&snapshot, 1).then(|| self.assemble(&snapshot).ok()).flatten();
        let mut snapshot = assembled.unwrap_or(snapshot);
        let is_due = self.is_tail_due(&snapshot, tails);
        self.merge_newest(&mut snapshot, is_due);
        snapshot
    }

    fn is_tail_due(&self, snapshot: &Snapshot, tails: u64) -> bool {
        let tail = snapshot.runs[tail_start(snapshot)..].iter().map(|run| run.span);
        let (records, bytes) = tail
            .fold((0, 0), |(records, bytes), span| (records + span.len(), bytes + span.log_bytes));
        records >= tails * self.tail_records || bytes >= tails * TAIL_BYTES
    }

    /// The index is derived, so a merge that fails costs only speed, and is tried again later.
    fn merge_newest(&self, snapshot: &mut Snapshot, write_out: bool) {
        let (tail, large_records) = (tail_start(snapshot), self.tail_records * LARGE_TAILS);
        if write_out {
            let small = snapshot.runs[..tail]
                .iter()
                .rposition(|run| run.span.len() >= large_records)
                .map_or(0, |last| last + 1);
            let start =
                merge_start(&snapshot.runs[small..]).map_or(tail, |start| tail.min(small + start));
            if let Ok(run) = write(snapshot, start) {
                if run.span.len() >= large_records {
                    self.merger.wake(&snapshot.source, large_records);
                }
                return snapshot.replace_from(start, run);
            }
        }
        let Some(start) = merge_start(&snapshot.runs[tail..]).map(|start| tail + start) else {
            return;
        };
        if let Ok(run) = sections_from(snapshot, start).and_then(|parts| Run::in_memory(&parts)) {
            snapshot.replace_from(start, run);
        }
    }

    /// A snapshot up to the head, from the files, the runs of `old` that still hold, and the log.
    fn assemble(&self, old: &Snapshot) -> Result<Snapshot> {
        let (source, mut relists) = (&old.source, 0..RELISTS);
        let mut snapshot = Snapshot::empty(source.clone());
        let (mut files, head) = (source.folder.list(), source.store.head());
        let in_memory = |start: Seq, stop: Seq, erased_through: Seq| {
            let fits = |run: &&Arc<Run>| {
                run.inode.is_none() && run.span.start == start && run.span.end <= stop
            };
            old.runs.iter().find(fits).filter(|_| old.erased_through == erased_through).cloned()
        };
        loop {
            let size = snapshot.size();
            // A file that starts earlier, and is not in use, is left over from a merge.
            for Listed { records, .. } in files.extract_if(.., |file| file.records.start < size) {
                if records.end <= size
                    && !snapshot.runs.iter().any(|run| (run.span.start..run.span.end) == records)
                {
                    source.folder.remove(&records);
                }
            }
            let next_file = files.first().map_or(Seq::MAX, |file| file.records.start);
            if next_file == size {
                match open(old, &files.remove(0)) {
                    Ok(run) => snapshot.runs.push(run),
                    Err(error)
                        if error.kind() == ErrorKind::NotFound && relists.next().is_some() =>
                    {
                        files = source.folder.list()
                    }
                    Err(_) => {}
                }
                continue;
            }
            if snapshot.end() >= head {
                break;
            }
            match in_memory(size, next_file, snapshot.erased_through) {
                Some(run) => snapshot.runs.push(run),
                None => {
                    // A listing taken during a merge can miss both the inputs and the result.
                    let again = source.folder.list();
                    if again.iter().any(|file| file.records.start == size)
                        && relists.next().is_some()
                    {
                        files = again;
                        continue;
                    }
                    let stop = next_file.min(size + 2 * self.tail_records * LARGE_TAILS);
                    let frontier = Frontier::of(&snapshot, size)?;
                    snapshot.push(replay(&snapshot, frontier, snapshot.end(), |size, next| {
                        size >= stop || next >= head
                    })?);
                }
            }
            if snapshot.size() >= next_file
                || snapshot.end() < head
                    && self.is_tail_due(&snapshot, 1)
                    && snapshot.size() > old.size()
            {
                self.merge_newest(&mut snapshot, true);
            }
        }
        snapshot.frontier = match snapshot.size() {
            size if size == old.size() => old.frontier.clone(),
            size => Frontier::of(&snapshot, size)?,
        };
        Ok(snapshot)
    }

    /// Runs `erase` while no process writes a run, and removes the runs that knew these sorted
    /// records' bodies before `finish` tells every process to drop its own.
    pub fn forget<T>(
        &self,
        seqs: &[Seq],
        state: &mut T,
        erase: impl FnOnce(&mut T) -> Result<()>,
        finish: impl FnOnce(&mut T) -> Result<()>,
    ) -> Result<()> {
        let source = self.current.read().source.clone();
        let folder = &source.folder;
        let _alone = folder.handle().and_then(Lock::alone).at(&folder.path)?;
        erase(state)?;
        folder.forget(seqs).at(&folder.path)?;
        finish(state)
    }
}

/// The index of the first run after the last that has a file.
fn tail_start(snapshot: &Snapshot) -> usize {
    snapshot.runs.iter().rposition(|run| run.inode.is_some()).map_or(0, |last| last + 1)
}

/// The run of a listed file, mapped anew unless `old` has it.
fn open(old: &Snapshot, file: &Listed) -> io::Result<Arc<Run>> {
    let is_same = |run: &&Arc<Run>| {
        run.inode == Some(file.inode) && (run.span.start..run.span.end) == file.records
    };
    match old.runs.iter().find(is_same) {
        Some(run) => Ok(run.clone()),
        None => old.source.folder.open(&file.records, old.store()).map(Arc::new),
    }
}

fn sections_from(snapshot: &Snapshot, start: usize) -> io::Result<Vec<super::run::Sections<'_>>> {
    let sections = snapshot.runs[start..].iter().map(|run| snapshot.read(run, Run::sections));
    sections.collect::<Result<_>>().map_err(io::Error::other)
}

/// Writes the runs from `start` onwards as one file, in place of theirs.
fn write(snapshot: &Snapshot, start: usize) -> io::Result<Run> {
    let folder = &snapshot.source.folder;
    let _shared = Lock::shared_now(folder.handle()?)?;
    if snapshot.erased_through != snapshot.store().erased_through() {
        return Err(ErrorKind::Interrupted.into());
    }
    let merged = folder.write(&sections_from(snapshot, start)?)?;
    for run in snapshot.runs[start..].iter().filter(|run| run.inode.is_some()) {
        folder.remove(&(run.span.start..run.span.end));
    }
    Ok(merged)
}
