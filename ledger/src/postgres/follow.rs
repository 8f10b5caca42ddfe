//! Keeps a node's cache of the log level with the database, and notices a database that has gone back in time.

use std::sync::atomic::Ordering;

use whyledger_schema::Code;

use super::{
    PostgresStore,
    connection::{BRIEF, LONG, Sql},
};
use crate::{
    Error, Position, Result, Store,
    commit::{Commit, CommitHeader},
    copy::last_commit,
};

const HEAD: Sql = Sql("SELECT position, root, EXISTS (SELECT FROM whyledger_notes n WHERE n.org = h.org AND name = 'copy' AND text <> '')
    FROM whyledger_heads h WHERE org = $1", BRIEF);
/// To the end of a segment.
const COMMITS: Sql = Sql(
    "SELECT position, previous, bytes FROM whyledger_commits
    WHERE org = $1 AND position >= $2 AND position <= $2 | 2147483647 ORDER BY position",
    LONG,
);
const ONE_COMMIT: Sql =
    Sql("SELECT bytes FROM whyledger_commits WHERE org = $1 AND position = $2", LONG);

/// Where a log ends, and its root there; no root if it is empty.
#[derive(Clone, Default, PartialEq)]
pub(super) struct End(pub Position, pub Vec<u8>);

pub(super) fn number(position: Position) -> i64 {
    position.0 as i64
}

fn gone_back(at: Position) -> Error {
    let cause = "the database lacks commits that this node has seen: it has gone back in time, or this is another database's cache";
    Error::damage(Code::Inconsistent, None, at, cause)
}

impl PostgresStore {
    /// The end of the cache, which other processes move too.
    pub(super) fn cached_end(&self) -> Result<End> {
        let (mut end, head) = (self.end.lock(), self.cache.head());
        if end.0 != head {
            let last = last_commit(&self.cache, end.0, head)?;
            *end = End(head, last.map(|(_, header)| header.root.0.into()).unwrap_or_default());
        }
        Ok(end.clone())
    }

    pub(super) fn follow(&self) -> Result<()> {
        // Taken first, so that the database cannot rightly be behind it.
        let seen = self.cached_end()?;
        let rows = self.database.read(HEAD, &[&self.org])?;
        let head = rows.first().map_or_else(End::default, |row| {
            End(Position(row.get::<_, i64>(0) as u64), row.get(1))
        });
        self.is_copy.store(rows.first().is_some_and(|row| row.get(2)), Ordering::Relaxed);
        if head.0 <= seen.0 {
            return if head == seen { Ok(()) } else { Err(gone_back(head.0)) };
        }
        let mut turn = self.cache.take_turn()?;
        loop {
            let End(start, root) = self.cached_end()?;
            if start >= head.0 {
                return Ok(());
            }
            let rows = self.database.read(COMMITS, &[&self.org, &number(start)])?;
            let first =
                rows.first().filter(|row| (row.get(0), row.get(1)) == (number(start), &root[..]));
            first.ok_or_else(|| gone_back(start))?;
            let (mut starts, mut bytes, mut next) = (Vec::new(), Vec::new(), start);
            for row in rows {
                let commit: &[u8] = row.get(2);
                let header = CommitHeader::decode(commit)?.filter(|header| {
                    header.size_bytes() == commit.len() && number(next) == row.get::<_, i64>(0)
                });
                let header = header.ok_or_else(|| {
                    Error::damage(
                        Code::Altered,
                        None,
                        next,
                        "a commit in the database is altered or missing",
                    )
                })?;
                starts.push(next);
                bytes.extend_from_slice(commit);
                next = header.next(next);
            }
            turn.append_all(&starts, &bytes, next)?;
        }
    }

    pub(super) fn stored_commit(&self, at: Position) -> Result<Option<Vec<u8>>> {
        Ok(self.database.read(ONE_COMMIT, &[&self.org, &number(at)])?.first().map(|row| row.get(0)))
    }

    /// Fails unless the database holds the very bytes of the cache.
    pub(super) fn compare(&self) -> Result<()> {
        let (mut at, head, mut rows) =
            (Position::default(), self.cache.head(), Vec::new().into_iter());
        while at < head {
            // The audit of the cache reports what is wrong with that.
            let Some(cached) = Commit::peek(&self.cache, at)? else { return Ok(()) };
            if at.offset_bytes() == 0 {
                rows = self.database.read(COMMITS, &[&self.org, &number(at)])?.into_iter();
            }
            let is_same = |stored: &[u8]| {
                stored.strip_prefix(&cached.header.encode()[..]) == Some(cached.entries)
            };
            if !rows
                .next()
                .is_some_and(|row| row.get::<_, i64>(0) == number(at) && is_same(row.get(2)))
            {
                let cause = "the database and this node's cache differ in its commit";
                return Err(Error::damage(Code::Altered, cached.header.first_seq, at, cause));
            }
            at = cached.next();
        }
        Ok(())
    }
}
