//! One connection, whose calls block until they are answered or their time is up.

use std::{collections::HashMap, time::Duration};

use tokio::{runtime::Runtime, time::timeout};
use tokio_postgres::{
    Client, Row, Statement,
    error::{Severity, SqlState},
    types::ToSql,
};

use super::address;
use crate::Error;

/// A commit must be durable whatever the database's default is, and no lock is worth a long wait.
const SESSION: &str = "SET lock_timeout = '5s'; SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";
/// How long a statement may take that does little, and one that moves a segment's worth of bytes.
pub(super) const BRIEF: Duration = Duration::from_secs(8);
pub(super) const LONG: Duration = Duration::from_secs(300);

pub(super) type Values<'a> = &'a [&'a (dyn ToSql + Sync)];

/// A statement, and how long it may take.
#[derive(Clone, Copy)]
pub(super) struct Sql(pub &'static str, pub Duration);

pub(super) struct Failure {
    cause: String,
    /// What the database refused with. Without it the connection is lost, and the statement may have run.
    pub code: Option<SqlState>,
}

impl Failure {
    /// The driver keeps an error's causes out of its own message.
    fn lost(error: &dyn std::error::Error) -> Self {
        let causes = std::iter::successors(Some(error), |error| error.source());
        Self { cause: causes.map(ToString::to_string).collect::<Vec<_>>().join(": "), code: None }
    }
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        let refusal =
            error.as_db_error().filter(|error| error.parsed_severity() == Some(Severity::Error));
        Self { code: refusal.map(|error| error.code().clone()), ..Self::lost(&error) }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::Database(failure.cause)
    }
}

pub(super) struct Connection {
    client: Client,
    prepared: HashMap<&'static str, Statement>,
    pub is_lost: bool,
    runtime: Runtime,
}

fn within<T>(
    runtime: &Runtime,
    limit: Duration,
    work: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, Failure> {
    let late =
        |_| Failure { cause: format!("no answer within {} seconds", limit.as_secs()), code: None };
    Ok(runtime.block_on(async { timeout(limit, work).await }).map_err(late)??)
}

impl Connection {
    pub fn open(url: &str) -> Result<Self, Failure> {
        let (config, tls) = address::parse(url).map_err(|why| Failure::lost(&*why))?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|why| Failure::lost(&why))?;
        let client = within(&runtime, 2 * BRIEF * config.get_hosts().len().max(1) as u32, async {
            let (client, connection) = config.connect(tls).await?;
            tokio::spawn(connection);
            client.batch_execute(SESSION).await.map(|()| client)
        })?;
        Ok(Self { client, prepared: HashMap::new(), is_lost: false, runtime })
    }

    pub fn query(
        &mut self,
        Sql(text, limit): Sql,
        values: Values<'_>,
    ) -> Result<Vec<Row>, Failure> {
        let rows = within(&self.runtime, limit, async {
            if !self.prepared.contains_key(text) {
                self.prepared.insert(text, self.client.prepare(text).await?);
            }
            self.client.query(&self.prepared[text], values).await
        });
        rows.inspect_err(|failure| self.is_lost |= failure.code.is_none())
    }

    /// Runs several statements.
    pub fn run(&mut self, script: &str) -> Result<(), Failure> {
        within(&self.runtime, LONG, self.client.batch_execute(script))
    }
}
