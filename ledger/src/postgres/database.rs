//! The connections to one database, which all its organizations share, and its migrations.

use std::{
    collections::HashMap,
    ops::{Deref, DerefMut},
    sync::atomic::{AtomicBool, Ordering},
};

use parking_lot::{Condvar, Mutex};
use postgres::{
    Client, Config, Row, Statement,
    error::{DbError, Severity, SqlState},
    types::ToSql,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address;
use crate::{Error, Result};

const MIGRATIONS: [&str; 1] = [include_str!("../../../migrations/postgres/1.sql")];
/// The most connections for reading, and as many again for writers' turns.
const CONNECTIONS: usize = 16;
/// A commit must be durable whatever the database's default is, and no lock is worth a long wait.
const SESSION: &str = "SET lock_timeout = '5s'; SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) type Answer<T> = std::result::Result<T, postgres::Error>;

/// An error with its causes, which the driver keeps out of its own message.
fn failure(error: &dyn std::error::Error) -> Error {
    let causes = std::iter::successors(Some(error), |error| error.source());
    Error::Database(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        failure(&error)
    }
}

/// Whether the connection has gone, so that a statement may or may not have run.
pub(super) fn is_lost(error: &postgres::Error) -> bool {
    error.as_db_error().and_then(DbError::parsed_severity) != Some(Severity::Error)
}

pub(super) struct Connection {
    client: Client,
    prepared: HashMap<&'static str, Statement>,
    is_broken: bool,
}

impl Connection {
    pub fn query(&mut self, sql: &'static str, values: &[&(dyn ToSql + Sync)]) -> Answer<Vec<Row>> {
        let mut run = || {
            if !self.prepared.contains_key(sql) {
                self.prepared.insert(sql, self.client.prepare(sql)?);
            }
            self.client.query(&self.prepared[sql], values)
        };
        run().inspect_err(|error| self.is_broken |= is_lost(error))
    }
}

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
            Some(connection) if !connection.is_broken => state.0.push(connection),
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
        let rows = self.read(r#"SELECT org FROM whyledger_heads ORDER BY org COLLATE "C""#, &[])?;
        Ok(rows.iter().map(|row| row.get(0)).collect())
    }

    fn connect(&self) -> Result<Connection> {
        let (config, tls): (Config, MakeRustlsConnect) =
            address::parse(&self.url).map_err(|why| failure(&*why))?;
        let mut client = config.connect(tls)?;
        client.batch_execute(SESSION)?;
        if !self.is_migrated.load(Ordering::Acquire) {
            migrate(&mut client)?;
            self.is_migrated.store(true, Ordering::Release);
        }
        Ok(Connection { client, prepared: HashMap::new(), is_broken: false })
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
    pub(super) fn read(
        &self,
        sql: &'static str,
        values: &[&(dyn ToSql + Sync)],
    ) -> Result<Vec<Row>> {
        let first = self.borrow(&self.readers)?.query(sql, values);
        match first {
            Err(error) if is_lost(&error) => Ok(self.borrow(&self.readers)?.query(sql, values)?),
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

fn version(client: &mut impl postgres::GenericClient) -> Answer<usize> {
    Ok(client.query_one("SELECT count(*) FROM whyledger_migrations", &[])?.get::<_, i64>(0)
        as usize)
}

/// A database that is up to date needs no right to change it.
fn migrate(client: &mut Client) -> Result<()> {
    match version(client) {
        Ok(newer) if newer > MIGRATIONS.len() => return Err(Error::NewerFormat(newer as u32)),
        Ok(current) if current == MIGRATIONS.len() => return Ok(()),
        Err(error) if error.code() != Some(&SqlState::UNDEFINED_TABLE) => return Err(error.into()),
        _ => {}
    }
    let mut transaction = client.transaction()?;
    transaction.batch_execute(
        "SET LOCAL lock_timeout = 0; SELECT pg_advisory_xact_lock(hashtext('whyledger_migrations'));
        CREATE TABLE IF NOT EXISTS whyledger_migrations (version int PRIMARY KEY, applied_at timestamptz DEFAULT now())",
    )?;
    for (number, sql) in (1i32..).zip(MIGRATIONS).skip(version(&mut transaction)?) {
        transaction.batch_execute(sql)?;
        transaction.execute("INSERT INTO whyledger_migrations VALUES ($1)", &[&number])?;
    }
    Ok(transaction.commit()?)
}
