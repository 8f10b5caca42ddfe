//! The default [`Store`]: segment files in a local folder.
//!
//! Writers take turns by locking the folder. Readers take no lock: they learn of durable commits
//! from the mapped head.

pub(crate) mod disk;
mod head;
mod recovery;
mod salvage;
mod segments;
mod turn;
pub mod whole;

use std::{
    fs::{self, File},
    io::ErrorKind,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use whyledger_schema::Seq;

pub use self::salvage::Salvage;
use self::{
    disk::Lock,
    head::Head,
    segments::Segments,
    turn::{FileTurn, Writer},
};
use crate::{Error, Note, Position, Result, Store, Turn, error::AtPath};

/// How the name of a file starts that holds a torn commit.
const SET_ASIDE: &str = "torn-";

/// A log in a local folder, which several processes may open at once.
pub struct FileStore {
    folder: PathBuf,
    /// That of the folder when it was opened.
    inode: u64,
    head: Head,
    segments: Segments,
    /// Held for each turn.
    writer: Mutex<Writer>,
}

impl FileStore {
    /// Opens the log in `folder`, making the folder if it is missing and `create` is set, and
    /// recovers from a crash. A folder that cannot be written opens for reading.
    pub fn open(folder: &Path, create: bool) -> Result<Self> {
        if create {
            disk::create_folder(folder).at(folder)?;
        }
        let metadata = fs::metadata(folder).map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => Error::Missing(folder.parent().unwrap_or(folder).into()),
            _ => Error::Io { path: folder.into(), cause },
        })?;
        let segments = Segments::new(folder);
        // A newer format is refused before anything is written.
        crate::check_format(&read_note(folder, Note::Format)?.unwrap_or_default())?;
        crate::commit::CommitHeader::decode(segments.read(Position::default(), 0)?)?;
        let head = Head::open(&folder.join("head"))?;
        let store = Self {
            folder: folder.into(),
            inode: metadata.ino(),
            head,
            segments,
            writer: Mutex::default(),
        };
        store.settle()?;
        Ok(store)
    }

    /// Bytes beyond the head are a live writer's commit on its way, or what a crash left.
    fn settle(&self) -> Result<()> {
        let seen = self.head.position();
        while self.head.position() == seen && !self.is_settled()? {
            match File::open(&self.folder).and_then(Lock::alone_now) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    thread::sleep(Duration::from_micros(100))
                }
                lock => {
                    return FileTurn::new(self, self.writer.lock(), lock.at(&self.folder)?)
                        .recover_for_reading();
                }
            }
        }
        Ok(())
    }

    fn is_settled(&self) -> Result<bool> {
        let Some(head) = self.head.position() else { return Ok(false) };
        Ok(self.read(head, 1)?.iter().take(crate::commit::HEADER_BYTES).all(|byte| *byte == 0))
    }

    /// Those of torn commits, and `with_staged` all that a crash left half written.
    fn set_aside_files(&self, with_staged: bool) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for file in fs::read_dir(&self.folder).at(&self.folder)? {
            let file = file.at(&self.folder)?;
            let name = file.file_name().to_string_lossy().into_owned();
            if if name.ends_with(disk::STAGED) { with_staged } else { name.starts_with(SET_ASIDE) }
            {
                files.push(file.path());
            }
        }
        files.sort();
        Ok(files)
    }
}

fn read_note(folder: &Path, note: Note) -> Result<Option<String>> {
    let path = folder.join(note.name());
    match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => Ok(Some(String::from_utf8_lossy(&read.at(&path)?).into_owned())),
    }
}

impl Store for FileStore {
    #[inline]
    fn head(&self) -> Position {
        self.head.position().unwrap_or_default()
    }

    #[inline]
    fn read(&self, at: Position, wanted_bytes: usize) -> Result<&[u8]> {
        self.segments.read(at, wanted_bytes)
    }

    fn take_turn(&self) -> Result<Box<dyn Turn + '_>> {
        self.head.check_writable().at(&self.folder)?;
        let writer = self.writer.lock();
        // Opened for each turn: a forked child would keep a lasting handle locked if this process were killed.
        let lock = File::open(&self.folder).and_then(Lock::alone).at(&self.folder)?;
        if self.is_replaced() {
            return Err(Error::Replaced);
        }
        let mut turn = FileTurn::new(self, writer, lock);
        turn.begin()?;
        Ok(Box::new(turn))
    }

    fn note(&self, note: Note) -> Result<Option<String>> {
        read_note(&self.folder, note)
    }

    fn is_replaced(&self) -> bool {
        fs::metadata(&self.folder).is_ok_and(|now| now.ino() != self.inode)
    }

    fn erased_through(&self) -> Seq {
        self.head.erased_through()
    }

    fn notices(&self) -> Result<Vec<String>> {
        let notice = |file: PathBuf| {
            format!(
                "a commit that a crash tore before it was acknowledged is set aside in {}; delete that file once you have looked into it",
                file.display()
            )
        };
        Ok(self.set_aside_files(false)?.into_iter().map(notice).collect())
    }
}
