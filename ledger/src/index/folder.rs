//! The files of the index. Each is named for the records that it covers and never changes, so
//! processes need no agreement: whoever finds one missing, stale or damaged makes it anew.

use std::{
    fs::{self, File},
    io::{self, ErrorKind},
    ops::Range,
    os::unix::fs::{DirEntryExt, MetadataExt},
    path::PathBuf,
};

use whyledger_schema::Seq;

use super::run::{Run, Sections, joined_span};
use crate::{
    Position, Store,
    commit::Commit,
    files::disk::{self, STAGED},
};

/// A run this long is synced, since rebuilding it after a power cut would take seconds.
const SYNCED_RECORDS: u64 = 2_000_000;

/// A file that claims to be a run.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Listed {
    pub records: Range<Seq>,
    pub inode: u64,
}

pub(crate) struct Folder {
    pub(super) path: PathBuf,
    pub(super) layout_version: u64,
}

impl Folder {
    fn file(&self, records: &Range<Seq>) -> PathBuf {
        self.path.join(format!("{:010}-{:010}.run", records.start, records.end))
    }

    /// The runs by their start, the longest first. A folder that cannot be read has none.
    pub(super) fn list(&self) -> Vec<Listed> {
        let parse = |file: fs::DirEntry| {
            let name = file.file_name();
            let (start, end) = name.to_str()?.strip_suffix(".run")?.split_once('-')?;
            Some(Listed { records: start.parse().ok()?..end.parse().ok()?, inode: file.ino() })
        };
        let mut files: Vec<_> =
            fs::read_dir(&self.path).into_iter().flatten().flatten().filter_map(parse).collect();
        files.sort_by_key(|file| (file.records.start, !file.records.end));
        files
    }

    /// Maps a run, provided that it is intact and reflects this log. Otherwise removes it.
    pub(super) fn open(&self, records: &Range<Seq>, store: &dyn Store) -> io::Result<Run> {
        let file = File::open(self.file(records))?;
        let reflects_log = |run: &Run| {
            let span = &run.span;
            let last = Commit::peek(store, Position(span.last_commit))
                .ok()
                .flatten()
                .filter(|last| !last.is_cut_off());
            (span.start..span.end) == *records
                && !records.is_empty()
                && span.next_position() <= store.head()
                && last.is_some_and(|last| {
                    (last.header.end_seq(), last.header.root.0, last.next().0)
                        == (span.end, span.root, span.next_commit)
                })
        };
        Run::map(&file, file.metadata()?.ino(), self.layout_version)?
            .filter(reflects_log)
            .ok_or_else(|| {
                self.remove(records);
                ErrorKind::InvalidData.into()
            })
    }

    /// Writes adjacent stretches as one run, and maps it.
    pub(super) fn write(&self, parts: &[Sections<'_>]) -> io::Result<Run> {
        let span = joined_span(parts);
        let staged =
            self.path.join(const_hex::encode(crate::random_bytes::<8>())).with_extension(STAGED);
        let file = disk::open(&staged)?;
        let write = || {
            // The lock tells a file that is being written from one that a crash left behind.
            let _writing = disk::Lock::alone(file.try_clone()?)?;
            Run::write(&file, parts, self.layout_version)?;
            if span.len() >= SYNCED_RECORDS {
                file.sync_data()?;
            }
            fs::rename(&staged, self.file(&(span.start..span.end)))?;
            Run::map(&file, file.metadata()?.ino(), self.layout_version)?
                .ok_or(ErrorKind::InvalidData.into())
        };
        write().inspect_err(|_| drop(fs::remove_file(&staged)))
    }

    /// Failing to remove a run costs only space, or another look at it.
    pub(crate) fn remove(&self, records: &Range<Seq>) {
        fs::remove_file(self.file(records)).ok();
    }

    /// Removes what crashed writers left half written.
    pub(super) fn remove_abandoned(&self) -> io::Result<()> {
        for file in fs::read_dir(&self.path)? {
            let path = file?.path();
            if path.extension().is_some_and(|e| e == STAGED)
                && File::open(&path).is_ok_and(|file| file.try_lock().is_ok())
            {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    /// The folder itself, made if need be. Whoever writes a run shares its lock; erasure holds it alone.
    pub(super) fn handle(&self) -> io::Result<File> {
        File::open(&self.path)
            .or_else(|_| disk::create_folder(&self.path).and_then(|()| File::open(&self.path)))
    }

    /// Durably removes every run that covers one of these sorted records.
    pub(super) fn forget(&self, seqs: &[Seq]) -> io::Result<()> {
        for Listed { records, .. } in self.list() {
            let next = seqs.get(seqs.partition_point(|seq| *seq < records.start));
            if next.is_some_and(|seq| records.contains(seq)) {
                match fs::remove_file(self.file(&records)) {
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                    _ => {}
                }
            }
        }
        self.remove_abandoned()?;
        // An earlier index that someone has deleted must not come back either.
        disk::sync_path(&self.path)
    }
}
