//! A node's turn to write. Its lock only spares wasted work: the compare-and-swap keeps one history.

use std::{
    sync::atomic::Ordering::Relaxed,
    thread,
    time::{Duration, Instant},
};

use tokio_postgres::error::SqlState;
use whyledger_schema::Seq;

use super::{
    PostgresStore,
    connection::{BRIEF, LONG, Sql, Values},
    database::Lent,
    follow::{End, number},
};
use crate::{
    Error, Note, Position, Result, Store, Turn, commit::HEADER_BYTES, store::split_commits,
};

const LOCK: Sql =
    Sql("SELECT pg_advisory_lock('whyledger_heads'::regclass::oid::int, hashtext($1))", BRIEF);
const TRY_LOCK: Sql =
    Sql("SELECT pg_try_advisory_lock('whyledger_heads'::regclass::oid::int, hashtext($1))", BRIEF);
const UNLOCK: Sql = Sql("SELECT pg_advisory_unlock_all()", BRIEF);
const APPEND: Sql = Sql(
    "INSERT INTO whyledger_commits (org, position, next, previous, bytes)
    SELECT $1, * FROM unnest($2::bigint[], $3::bigint[], $4::bytea[], $5::bytea[]) RETURNING 1",
    LONG,
);
const APPEND_ONE: &str = "INSERT INTO whyledger_commits (org, position, next, previous, bytes) VALUES ($1, $2, $3, $4, $5) RETURNING 1";
const ERASE: Sql = Sql("UPDATE whyledger_commits c SET erased = erased + spans FROM (
        SELECT start, range_agg(int4range((at - start)::int, (at - start + bytes)::int)) spans
        FROM unnest($2::bigint[], $3::bigint[]) body (at, bytes),
            LATERAL (SELECT max(position) FROM whyledger_commits WHERE org = $1 AND position <= at) holder (start)
        GROUP BY start) bodies
    WHERE org = $1 AND position = start AND NOT erased @> spans", LONG);
const KEEP_NOTE: Sql = Sql(
    "INSERT INTO whyledger_notes VALUES ($1, $2, $3) ON CONFLICT (org, name) DO UPDATE SET text = $3",
    BRIEF,
);

/// PostgreSQL holds a value of 1 GiB, and needs room to erase in it.
const COMMIT_BYTES: usize = 512 << 20;
/// Each commit of one statement leaves a version of the head, which the next must pass over.
const COMMITS_AT_ONCE: usize = 256;
/// How long a commit whose connection is cut is tried again, which settles its outcome.
const SETTLING: Duration = Duration::from_secs(15);

pub(super) struct PostgresTurn<'a> {
    store: &'a PostgresStore,
    /// The one that holds the lock, unless that is lost.
    connection: Option<Lent<'a>>,
}

impl<'a> PostgresTurn<'a> {
    /// A node that has frozen in its turn is waited for once, until the lock times out.
    pub fn take(store: &'a PostgresStore) -> Result<Self> {
        let mut connection = store.database.borrow(&store.database.writers)?;
        let was_stuck = store.is_lock_stuck.load(Relaxed);
        let is_stuck = match connection
            .query(if was_stuck { TRY_LOCK } else { LOCK }, &[&store.org])
        {
            Ok(rows) => was_stuck && !rows[0].get::<_, bool>(0),
            Err(failure) if failure.code == Some(SqlState::LOCK_NOT_AVAILABLE) => true,
            Err(failure) if failure.code.is_none() => return Ok(Self { store, connection: None }),
            Err(failure) => return Err(failure.into()),
        };
        store.is_lock_stuck.store(is_stuck, Relaxed);
        Ok(Self { store, connection: Some(connection) })
    }

    /// Runs a statement that does no harm twice, until the database has answered it. Gives its
    /// number of rows, and whether an earlier try may have run.
    fn settle(&mut self, sql: Sql, values: Values<'_>) -> Result<(usize, bool)> {
        let (database, mut lost_at) = (&*self.store.database, None::<Instant>);
        loop {
            let failure =
                match self.connection.take().map_or_else(|| database.borrow(&database.writers), Ok)
                {
                    Ok(mut connection) => match connection.query(sql, values) {
                        Err(error) if error.code.is_none() => {
                            lost_at.get_or_insert_with(Instant::now);
                            error.into()
                        }
                        answer => {
                            self.connection = Some(connection);
                            match answer {
                                Ok(rows) => return Ok((rows.len(), lost_at.is_some())),
                                Err(error) => error.into(),
                            }
                        }
                    },
                    Err(error) => error,
                };
            match lost_at {
                None => return Err(failure),
                Some(since) if since.elapsed() > SETTLING => {
                    return Err(Error::UnknownOutcome(failure.to_string()));
                }
                Some(_) => thread::sleep(Duration::from_millis(50)),
            }
        }
    }

    /// Stores commits that follow `end`, and tells whether they are the database's.
    fn insert(&mut self, end: &mut End, commits: &[(Position, &[u8], Position)]) -> Result<bool> {
        let (store, mut starts, mut nexts, mut roots, mut all) =
            (self.store, Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for (at, commit, next) in commits.iter().copied() {
            if commit.len() > COMMIT_BYTES {
                return Err(Error::Database(format!(
                    "a commit has at most {} MiB here",
                    COMMIT_BYTES >> 20
                )));
            }
            roots.push(std::mem::replace(end, End(next, commit[24..56].into())).1);
            starts.push(number(at));
            nexts.push(number(next));
            all.push(commit);
        }
        let (stored, was_retried) = match all[..] {
            [only] => {
                // A second for each MiB.
                let limit = BRIEF + Duration::from_secs((only.len() >> 20) as u64);
                self.settle(
                    Sql(APPEND_ONE, limit),
                    &[&store.org, &starts[0], &nexts[0], &roots[0], &only],
                )?
            }
            _ => self.settle(APPEND, &[&store.org, &starts, &nexts, &roots, &all])?,
        };
        let (at, last, _) = commits[commits.len() - 1];
        let is_ours = || {
            store
                .stored_commit(at)
                .map(|found| found.is_some_and(|found| found.starts_with(&last[..HEADER_BYTES])))
        };
        Ok(stored == commits.len()
            || was_retried && is_ours().map_err(|why| Error::UnknownOutcome(why.to_string()))?)
    }

    /// Stores commits in the database, calls `durable`, and then copies them to the cache.
    fn store_all(
        &mut self,
        starts: &[Position],
        bytes: &[u8],
        next: Position,
        durable: &mut dyn FnMut(),
    ) -> Result<bool> {
        let mut end = self.store.cached_end()?;
        if end.0 != starts[0] {
            return Ok(false);
        }
        for commits in Vec::from_iter(split_commits(starts, bytes, next)).chunks(COMMITS_AT_ONCE) {
            if !self.insert(&mut end, commits)? {
                return Ok(false);
            }
        }
        // A reader may have fetched them first. If the cache fails, the commits stand all the same.
        let cached = self.store.cache.take_turn().and_then(|mut turn| {
            durable();
            turn.append_all(starts, bytes, next)
        });
        cached.map(|_| true).map_err(|why| Error::UnknownOutcome(why.to_string()))
    }
}

impl Turn for PostgresTurn<'_> {
    fn append(&mut self, at: Position, commit: &[u8], next: Position) -> Result<bool> {
        self.append_all(&[at], commit, next)
    }

    fn append_and_tell(
        &mut self,
        at: Position,
        commit: &[u8],
        next: Position,
        durable: &mut dyn FnMut(),
    ) -> Result<bool> {
        self.store_all(&[at], commit, next, durable)
    }

    fn append_all(&mut self, starts: &[Position], bytes: &[u8], next: Position) -> Result<bool> {
        self.store_all(starts, bytes, next, &mut || {})
    }

    fn erase(&mut self, bodies: &[(Position, usize)]) -> Result<()> {
        let (starts, lengths): (Vec<_>, Vec<_>) =
            bodies.iter().map(|(at, bytes)| (number(*at), *bytes as i64)).unzip();
        self.settle(ERASE, &[&self.store.org, &starts, &lengths])?;
        self.store.cache.take_turn()?.erase(bodies)
    }

    fn mark_erased_through(&mut self, seq: Seq) -> Result<()> {
        self.store.cache.take_turn()?.mark_erased_through(seq)
    }

    fn keep_note(&mut self, note: Note, text: &str) -> Result<()> {
        self.settle(KEEP_NOTE, &[&self.store.org, &note.name(), &text])?;
        if note == Note::Checkpoint { self.store.remember(text) } else { Ok(()) }
    }
}

impl Drop for PostgresTurn<'_> {
    fn drop(&mut self) {
        // If this fails the connection is closed, which releases the lock too.
        self.connection.as_mut().map(|connection| connection.query(UNLOCK, &[]));
    }
}
