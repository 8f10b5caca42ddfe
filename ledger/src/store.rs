//! Where commits are kept. A store knows bytes and positions, and nothing of records' meaning.

use whyledger_schema::Seq;

use crate::{Position, Result};

/// The signed texts that a store keeps beside its commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Note {
    /// The newest checkpoint.
    Checkpoint,
    /// The newest checkpoint that each witness has cosigned, as a JSON array of them.
    Witnessed,
}

impl Note {
    /// What a store calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Checkpoint => "checkpoint",
            Self::Witnessed => "witnessed",
        }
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
}

/// One writer's turn, which ends when this is dropped.
pub trait Turn {
    /// Makes `commit` durable at `at` and moves the head to `next`, provided that the head is
    /// still `at`; otherwise stores nothing and returns `false`.
    fn append(&mut self, at: Position, commit: &[u8], next: Position) -> Result<bool>;

    /// Durably zeroes these spans, and any copy of unacknowledged data that the store keeps.
    fn erase(&mut self, bodies: &[(Position, usize)]) -> Result<()>;

    /// Notes that every erasure up to the record `seq` is carried out.
    fn mark_erased_through(&mut self, seq: Seq) -> Result<()>;

    /// Durably replaces the text under this name.
    fn keep_note(&mut self, note: Note, text: &str) -> Result<()>;
}
