//! The connections to one database, which all its organizations share, and its migrations.

use std::{
    ops::{Deref, DerefMut},
    sync::atomic::{AtomicBool, Ordering},
};

use parking_lot::{Condvar, Mutex};
use tokio_postgres::{Row, error::SqlState};

use super::connection::{BRIEF, Connection, Failure, Sql, Values};
use crate::{Error, Result};

const MIGRATIONS: [&str; 1] = [include_str!("../../../migrations/postgres/1.sql")];
/// The most connections for reading, and as many again for writers' turns.
const CONNECTIONS: usize = 16;
const ORGS: Sql = Sql(r#"SELECT org FROM whyledger_heads ORDER BY org COLLATE "C""#, BRIEF);
const VERSION: Sql = Sql("SELECT count(*) FROM whyledger_migrations", BRIEF);

#[derive(Default)]
pub(super) struct Pool {
    /// The idle connections, and how many are lent.
    state: Mutex<(Vec<Connection>, usize)>,
    returned: Condvar,
}

/// A connection that goes back to its pool, unless it has broken.
pub(super) struct Lent<'a>(Option<Connection>, &'a Pool);

impl Deref for Lent<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.0.as_ref().expect("it is taken only when this is dropped")
    }
}

impl DerefMut for Lent<'_> {
    fn deref_mut(&mut self) -> &mut Connection {
        self.0.as_mut().expect("it is taken only when this is dropped")
    }
}

impl Drop for Lent<'_> {
    fn drop(&mut self) {
        let mut state = self.1.state.lock();
        state.1 -= 1;
        match self.0.take() {
            Some(connection) if !connection.is_lost => state.0.push(connection),
            // Whatever broke one connection has most likely broken the idle ones too.
            _ => state.0.clear(),
        }
        self.1.returned.notify_one();
    }
}

/// A PostgreSQL database. It connects when it is first used, and its calls block.
pub struct Database {
    url: String,
    pub(super) readers: Pool,
    /// Apart from the readers', since a writer also reads during its turn.
    pub(super) writers: Pool,
    is_migrated: AtomicBool,
}

impl Database {
    /// The database at a `postgres://` URL.
    pub fn at(url: &str) -> Self {
        let (readers, writers, is_migrated) = Default::default();
        Self { url: url.into(), readers, writers, is_migrated }
    }

    /// The organizations that have a ledger in it.
    pub fn orgs(&self) -> Result<Vec<String>> {
        let rows = self.read(ORGS, &[])?;
        Ok(rows.iter().map(|row| row.get(0)).collect())
    }

    fn connect(&self) -> Result<Connection> {
        let mut connection = Connection::open(&self.url)?;
        if !self.is_migrated.load(Ordering::Acquire) {
            migrate(&mut connection)?;
            self.is_migrated.store(true, Ordering::Release);
        }
        Ok(connection)
    }

    pub(super) fn borrow<'a>(&self, pool: &'a Pool) -> Result<Lent<'a>> {
        let mut state = pool.state.lock();
        pool.returned.wait_while(&mut state, |state| state.1 >= CONNECTIONS);
        state.1 += 1;
        let mut lent = Lent(state.0.pop(), pool);
        drop(state);
        if lent.0.is_none() {
            lent.0 = Some(self.connect()?);
        }
        Ok(lent)
    }

    /// Runs a statement that does no harm twice. An idle connection may have died, so it gets a second try.
    pub(super) fn read(&self, sql: Sql, values: Values<'_>) -> Result<Vec<Row>> {
        let first = self.borrow(&self.readers)?.query(sql, values);
        match first {
            Err(Failure { code: None, .. }) => {
                Ok(self.borrow(&self.readers)?.query(sql, values)?)
            }
            rows => Ok(rows?),
        }
    }
}

/// The URL may hold a password.
impl std::fmt::Debug for Database {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Database")
    }
}

fn version(connection: &mut Connection) -> Result<usize, Failure> {
    Ok(connection.query(VERSION, &[])?[0].get::<_, i64>(0) as usize)
}

/// A database that is up to date needs no right to change it.
fn migrate(connection: &mut Connection) -> Result<()> {
    match version(connection) {
        Ok(newer) if newer > MIGRATIONS.len() => return Err(Error::NewerFormat(newer as u32)),
        Ok(current) if current == MIGRATIONS.len() => return Ok(()),
        Err(failure) if failure.code != Some(SqlState::UNDEFINED_TABLE) => {
            return Err(failure.into());
        }
        _ => {}
    }
    connection.run(
        "BEGIN; SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(hashtext('whyledger_migrations'));
        CREATE TABLE IF NOT EXISTS whyledger_migrations (version int PRIMARY KEY, applied_at timestamptz DEFAULT now())",
    )?;
    for (number, script) in (1..).zip(MIGRATIONS).skip(version(connection)?) {
        connection.run(&format!("{script}; INSERT INTO whyledger_migrations VALUES ({number})"))?;
    }
    Ok(connection.run("COMMIT")?)
}
