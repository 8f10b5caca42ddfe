//! Where commits are kept. A store knows bytes and positions, and nothing of records' meaning.

use whyledger_schema::Seq;

use crate::{Error, Position, Result, commit::FORMAT};

/// The texts that a store keeps beside its commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// The newest checkpoint.
    Checkpoint,
    /// The newest checkpoint that each witness has cosigned, as a JSON array of them.
    Witnessed,
    /// The format of all that the store holds.
    Format,
    /// In a copy that must never take a write of its own, any text but the empty one.
    Copy,
}

impl Note {
    /// What a store calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Checkpoint => "checkpoint",
            Self::Witnessed => "witnessed",
            Self::Format => "format",
            Self::Copy => "copy",
        }
    }
}

const FORMAT_IS: &str = "whyledger format ";

/// The text of [`Note::Format`].
pub(crate) fn format_note() -> String {
    format!("{FORMAT_IS}{FORMAT}\n")
}

/// Refuses a later format. Each commit names its own too, so a note that is lost does no harm.
pub fn check_format(note: &str) -> Result<()> {
    match note.strip_prefix(FORMAT_IS).and_then(|number| number.trim().parse().ok()) {
        Some(format) if format > u32::from(FORMAT) => Err(Error::NewerFormat(format)),
        _ => Ok(()),
    }
}

/// A durable sequence of commits that several processes may share.
pub trait Store: Send + Sync {
    /// Where the next commit will go. All before it survives a power cut. Every read asks, so it
    /// must be cheap.
    fn head(&self) -> Position;

    /// The bytes from `at` onwards: at least `wanted_bytes` unless the segment ends sooner.
    fn read(&self, at: Position, wanted_bytes: usize) -> Result<&[u8]>;

    /// Waits until no other writer is at work.
    fn take_turn(&self) -> Result<Box<dyn Turn + '_>>;

    /// The text last kept under this name.
    fn note(&self, note: Note) -> Result<Option<String>>;

    /// The `seq` of the last erasure that was carried out in full; 0 if none was. Must be cheap.
    fn erased_through(&self) -> Seq;

    /// What an operator should know, such as a torn commit that was set aside.
    fn notices(&self) -> Result<Vec<String>>;

    /// Whether another store has taken this one's place since it was opened.
    fn is_replaced(&self) -> bool {
        false
    }

    /// Whether it is marked as a copy. A writer asks in each turn.
    fn is_copy(&self) -> Result<bool> {
        Ok(self.note(Note::Copy)?.is_some_and(|mark| !mark.is_empty()))
    }

    /// For a store that reads from a cache: moves the head past all that is committed by now.
    fn catch_up(&self) -> Result<()> {
        Ok(())
    }

    /// For the same: fails unless what it reads is what is stored.
    fn check_cache(&self) -> Result<()> {
        Ok(())
    }
}

/// One writer's turn, which ends when this is dropped.
pub trait Turn {
    /// Makes `commit` durable at `at` and moves the head to `next`, provided that the head is
    /// still `at`; otherwise stores nothing and returns `false`.
    fn append(&mut self, at: Position, commit: &[u8], next: Position) -> Result<bool>;

    /// As [`append`](Self::append). A store whose commits are durable well before they are in its
    /// cache calls `durable` in between, when [`Store::catch_up`] would already wait for this one.
    fn append_and_tell(
        &mut self,
        at: Position,
        commit: &[u8],
        next: Position,
        _durable: &mut dyn FnMut(),
    ) -> Result<bool> {
        self.append(at, commit, next)
    }

    /// As [`append`](Self::append) for several commits of one segment, which start at `starts` and
    /// lie back to back in `bytes`.
    fn append_all(&mut self, starts: &[Position], bytes: &[u8], next: Position) -> Result<bool>;

    /// Durably zeroes these spans, and any copy of unacknowledged data that the store keeps.
    fn erase(&mut self, bodies: &[(Position, usize)]) -> Result<()>;

    /// Notes that every erasure up to the record `seq` is carried out.
    fn mark_erased_through(&mut self, seq: Seq) -> Result<()>;

    /// Durably replaces the text under this name.
    fn keep_note(&mut self, note: Note, text: &str) -> Result<()>;
}

/// Each of the commits that [`Turn::append_all`] is given, with where it starts and where the next does.
pub(crate) fn split_commits<'a>(
    starts: &'a [Position],
    bytes: &'a [u8],
    next: Position,
) -> impl Iterator<Item = (Position, &'a [u8], Position)> {
    let offset = |at: &Position| at.offset_bytes() - starts[0].offset_bytes();
    starts.iter().enumerate().map(move |(index, at)| {
        let following = starts.get(index + 1);
        (
            *at,
            &bytes[offset(at)..following.map_or(bytes.len(), offset)],
            *following.unwrap_or(&next),
        )
    })
}
