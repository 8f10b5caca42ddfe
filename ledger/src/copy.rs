//! Copies a log from one store to another, commit for commit, so that both have the same root.

use whyledger_schema::{Code, Seq};

use crate::{
    Error, Note, Position, Result, Store, Turn,
    commit::{Commit, CommitHeader},
    store::format_note,
};

/// The text of [`Note::Copy`].
pub const MARK: &str = "This is a copy of a ledger. It takes no writes until it is restored.\n";

/// The last commit before `head`, and where it starts. A commit is known to start at `known`.
pub(crate) fn last_commit(
    store: &dyn Store,
    known: Position,
    head: Position,
) -> Result<Option<(Position, CommitHeader)>> {
    let segment = head.segment().saturating_sub(usize::from(head.offset_bytes() == 0));
    let (mut at, mut last) = (known.max(Position::start_of(segment)), None);
    while at < head {
        let damage =
            || Error::damage(Code::Altered, None, at, "a commit of the copy is altered or missing");
        let header = Commit::peek(store, at)?.ok_or_else(damage)?.header;
        (last, at) = (Some((at, header)), header.next(at));
    }
    Ok(last)
}

/// Brings `to`, whose `turn` it is, up to the first `size` records of `from`, or all that it has, and gives the bytes
/// that it copied. What `to` holds already must be the start of the same history.
pub fn commits(from: &dyn Store, size: Seq, to: &dyn Store, turn: &mut dyn Turn) -> Result<u64> {
    let mut seq = 0;
    if let Some((at, theirs)) = last_commit(to, Position::default(), to.head())? {
        let ours = Commit::peek(from, at)?.filter(|_| at < from.head());
        ours.filter(|ours| ours.header.encode() == theirs.encode()).ok_or(Error::OtherHistory)?;
        seq = theirs.end_seq();
    } else {
        turn.keep_note(Note::Format, &format_note())?;
    }
    let (mut at, mut copied, mut starts, mut bytes) = (to.head(), 0, Vec::new(), Vec::new());
    let end = from.head();
    while seq < size && at < end {
        let commit = Commit::read(from, at, seq)?;
        commit.for_each(|_| Ok(()))?;
        starts.push(at);
        bytes.extend_from_slice(&commit.header.encode());
        bytes.extend_from_slice(commit.entries);
        (at, seq) = (commit.next(), commit.header.end_seq());
        if commit.header.ends_segment || seq >= size || at >= end {
            if !turn.append_all(&starts, &bytes, at)? {
                return Err(Error::OtherHistory);
            }
            copied += bytes.len() as u64;
            starts.clear();
            bytes.clear();
        }
    }
    Ok(copied)
}
