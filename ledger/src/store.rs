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
    /// Present in a copy that must never take a write of its own.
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
}

/// One writer's turn, which ends when this is dropped.
pub trait Turn {
    /// Makes `commit` durable at `at` and moves the head to `next`, provided that the head is
    /// still `at`; otherwise stores nothing and returns `false`.
    fn append(&mut self, at: Position, commit: &[u8], next: Position) -> Result<bool>;

    /// As [`append`](Self::append) for several commits of one segment, which start at `starts` and
    /// lie back to back in `bytes`.
    fn append_all(&mut self, starts: &[Position], bytes: &[u8], next: Position) -> Result<bool> {
        append_each(self, starts, bytes, next)
    }

    /// Durably zeroes these spans, and any copy of unacknowledged data that the store keeps.
    fn erase(&mut self, bodies: &[(Position, usize)]) -> Result<()>;

    /// Notes that every erasure up to the record `seq` is carried out.
    fn mark_erased_through(&mut self, seq: Seq) -> Result<()>;

    /// Durably replaces the text under this name.
    fn keep_note(&mut self, note: Note, text: &str) -> Result<()>;
}

pub(crate) fn append_each(
    turn: &mut (impl Turn + ?Sized),
    starts: &[Position],
    mut bytes: &[u8],
    next: Position,
) -> Result<bool> {
    for (index, at) in starts.iter().enumerate() {
        let following = starts.get(index + 1);
        let length = following.map_or(bytes.len(), |next| next.offset_bytes() - at.offset_bytes());
        if !turn.append(*at, &bytes[..length], *following.unwrap_or(&next))? {
            return Ok(false);
        }
        bytes = &bytes[length..];
    }
    Ok(true)
}
