//! How the log fails.

use std::{
    fmt, io,
    path::{Path, PathBuf},
};

use whyledger_schema::{Code, Fault, Seq};

use crate::Position;

/// The result of an operation on the log.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation on the log failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no ledger to read.
    #[error("there is no ledger in {}; the first write makes one", .0.display())]
    Missing(PathBuf),
    /// A file could not be used. Nothing was committed.
    #[error("{}: {cause}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The database cannot be reached or used. Nothing was committed.
    #[error("the database: {0}")]
    Database(String),
    /// The log is not what was committed.
    #[error("{0}")]
    Damaged(Box<Damage>),
    /// A later release wrote the ledger. It was left untouched.
    #[error("the ledger has format {0}, which this release does not know; upgrade whyledger")]
    NewerFormat(u32),
    /// The commit may or may not be stored. Reopen the ledger, and send the same ids again.
    #[error(
        "the commit may or may not be stored ({0}); reopen the ledger and send the same ids again"
    )]
    UnknownOutcome(String),
    /// An earlier commit had an unknown outcome, so this handle writes no more.
    #[error(
        "an earlier commit failed to reach the disk, so this handle writes no more; reopen the ledger"
    )]
    Stopped,
    /// It is a backup, or what a restore replaced.
    #[error(
        "this is a backup, or what a move or a restore left behind, so it takes no writes and signs nothing"
    )]
    Copy,
    /// The ledger's folder is no longer the one that was opened.
    #[error("the ledger was moved, deleted or restored while it was open; reopen it")]
    Replaced,
    /// A copy was to be made where another history is.
    #[error("the destination holds another ledger, or another history of this one")]
    OtherHistory,
    /// The ledger holds as many records as it can.
    #[error("the ledger is full: it holds at most {} records", crate::index::MAX_RECORDS)]
    Full,
    /// The signing key is unusable.
    #[error("signing key {}: {cause}", path.display())]
    Key {
        /// The key's file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
}

/// What is wrong with the log, and where.
#[derive(Clone, Debug)]
pub struct Damage {
    /// What sort of damage it is.
    pub code: Code,
    /// The first record affected, if that is known.
    pub seq: Option<Seq>,
    /// Where in the files, if that is known.
    pub position: Option<Position>,
    /// What was found.
    pub cause: String,
}

impl Damage {
    /// The damage as a failed verification reports it.
    pub fn to_fault(&self) -> Fault {
        let place = self.position.map(|position| format!(" ({position})")).unwrap_or_default();
        let mut fault = Fault::new(self.code, "", format!("{}{place}", self.cause));
        fault.seq = self.seq;
        fault
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the log is damaged: {}", self.to_fault())
    }
}

impl Error {
    /// Whether the cause is that the ledger may be read but not written.
    pub fn is_read_only(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if is_read_only(cause)) || matches!(self, Self::Copy)
    }

    /// Whether the cause is a disk or a quota with no room left.
    pub fn is_full(&self) -> bool {
        matches!(self, Self::Io { cause, .. } if matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
    }

    /// The damage as a failed verification reports it, if that is what this is.
    pub fn to_fault(&self) -> Option<Fault> {
        if let Self::Damaged(damage) = self { Some(damage.to_fault()) } else { None }
    }

    /// Damage to the record or commit at `seq`.
    #[cold]
    pub fn damage(
        code: Code,
        seq: impl Into<Option<Seq>>,
        position: impl Into<Option<Position>>,
        cause: impl Into<String>,
    ) -> Self {
        Self::Damaged(Box::new(Damage {
            code,
            seq: seq.into(),
            position: position.into(),
            cause: cause.into(),
        }))
    }
}

/// Names the file in an I/O error.
pub(crate) trait AtPath<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::Io { path: path.to_owned(), cause })
    }
}

pub(crate) fn is_read_only(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem)
}
