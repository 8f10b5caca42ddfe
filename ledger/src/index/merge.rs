//! When runs are merged, and the thread that merges the large ones.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, JoinHandle},
};

use parking_lot::Mutex;

use super::Run;
use crate::{files::disk, snapshot::Source};

/// Runs are merged once they add up to this many times the first of them. A higher number copies
/// each record less often, and leaves more runs for each look-up to ask.
const FAN_IN: u64 = 4;
/// Runs that add up to no more than this are always merged.
const TINY_RECORDS: u64 = 64;

/// The index in `runs` from which they should be merged, if any should.
pub(super) fn merge_start(runs: &[Arc<Run>]) -> Option<usize> {
    let mut total = runs.last()?.span.len();
    let mut start = None;
    for (index, run) in runs.iter().enumerate().rev().skip(1) {
        total += run.span.len();
        if total >= FAN_IN * run.span.len() || total <= TINY_RECORDS {
            start = Some(index);
        }
    }
    start
}

/// Merges large runs away from the commit path. It works on the files alone.
#[derive(Default)]
pub(super) struct Merger {
    thread: Mutex<Option<JoinHandle<()>>>,
    /// Set when there is a merged file for snapshots to take up.
    pub has_news: Arc<AtomicBool>,
}

impl Merger {
    pub fn wake(&self, source: &Arc<Source>, large_records: u64) {
        let mut thread = self.thread.lock();
        if thread.as_ref().is_none_or(JoinHandle::is_finished) {
            let (source, has_news) = (source.clone(), self.has_news.clone());
            // The index is derived: if merging fails it is only slower, and is tried again later.
            let work = move || drop(merge_large(&source, large_records, &has_news));
            *thread = thread::Builder::new().name("whyledger-merge".into()).spawn(work).ok();
        }
    }
}

impl Drop for Merger {
    fn drop(&mut self) {
        self.thread.get_mut().take().map(JoinHandle::join);
    }
}

fn merge_large(source: &Source, large_records: u64, has_news: &AtomicBool) -> io::Result<()> {
    let folder = &source.folder;
    let _shared = disk::Lock::shared_now(folder.handle()?)?;
    let _only_merger = disk::Lock::alone_now(disk::open(&folder.path.join("merge.lock"))?)?;
    folder.remove_abandoned()?;
    loop {
        let mut runs: Vec<Arc<Run>> = Vec::new();
        for file in folder.list() {
            if file.records.start == runs.last().map_or(0, |run| run.span.end) {
                runs.push(Arc::new(folder.open(&file.records, &*source.store)?));
            }
        }
        // The runs after the last large one belong to the commit path.
        runs.truncate(
            runs.iter().rposition(|run| run.span.len() >= large_records).map_or(0, |last| last + 1),
        );
        let Some(start) = merge_start(&runs) else { return Ok(()) };
        let records = |run: &Run| run.span.start..run.span.end;
        let intact = runs[start..].iter().map(|run| {
            run.sections().ok_or_else(|| {
                folder.remove(&records(run));
                io::Error::from(io::ErrorKind::InvalidData)
            })
        });
        folder.write(&intact.collect::<io::Result<Vec<_>>>()?)?;
        runs[start..].iter().for_each(|run| folder.remove(&records(run)));
        has_news.store(true, Ordering::Release);
    }
}
