//! SQLite as a careful engineer would build a ledger on it: WAL with full syncs, prepared
//! statements, integer keys, records and edges tables, and a hash chain.

use std::{collections::HashMap, path::Path, sync::mpsc::sync_channel, thread};

use rusqlite::{Connection, params};
use sha2::{Digest, Sha256};

use crate::{
    Result,
    workload::{Parsed, lines},
};

const SETUP: &str = "
    PRAGMA page_size = 4096;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    PRAGMA cache_size = -2000000;
    PRAGMA mmap_size = 8000000000;
    PRAGMA temp_store = MEMORY;
    PRAGMA wal_autocheckpoint = 65536;
    CREATE TABLE records (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL,
        producer TEXT NOT NULL, produced_at TEXT NOT NULL, hash BLOB NOT NULL, json TEXT NOT NULL);
    CREATE TABLE edges (child INTEGER NOT NULL, parent INTEGER NOT NULL, PRIMARY KEY (child, parent)) WITHOUT ROWID;
    CREATE INDEX edges_by_parent ON edges (parent, child);";

/// Made after loading, off the clock, though whyledger keeps its own while it appends.
pub const SEARCH_INDEXES: &str = "
    CREATE INDEX records_by_producer ON records (producer, produced_at);
    CREATE TABLE subjects (subject TEXT, seq INTEGER, PRIMARY KEY (subject, seq)) WITHOUT ROWID;
    INSERT INTO subjects SELECT s.value, seq FROM records, json_each(records.json, '$.subjects') s ORDER BY 1, 2;
    CREATE TABLE labels (key TEXT, value TEXT, seq INTEGER, PRIMARY KEY (key, value, seq)) WITHOUT ROWID;
    INSERT INTO labels SELECT l.key, l.value, seq FROM records, json_each(records.json, '$.labels') l ORDER BY 1, 2, 3;
    CREATE TABLE gaps (seq INTEGER, code TEXT, status TEXT, PRIMARY KEY (seq, code)) WITHOUT ROWID;
    INSERT INTO gaps SELECT seq, 'ungrounded', 'open' FROM records
        WHERE producer GLOB 'agent:*' AND NOT EXISTS (SELECT 1 FROM edges WHERE child = seq);
    ANALYZE;
    PRAGMA wal_checkpoint(TRUNCATE);";

/// The walks keep no depth and no order, which is the cheapest form of the query.
pub const UP: &str = "WITH RECURSIVE walk(seq) AS (SELECT seq FROM records WHERE id = ?1
    UNION SELECT parent FROM walk CROSS JOIN edges ON child = walk.seq)";
pub const DOWN: &str = "WITH RECURSIVE walk(seq) AS (SELECT seq FROM records WHERE id = ?1
    UNION SELECT child FROM walk CROSS JOIN edges ON parent = walk.seq)";

/// Records to a sync, for a load that is not timed.
pub const UNTIMED_BATCH: usize = 200_000;

pub struct Database {
    pub connection: Connection,
    previous_hash: [u8; 32],
}

pub struct Row<'a> {
    record: Parsed<'a>,
    hash: [u8; 32],
    json: &'a str,
}

impl Database {
    pub fn create(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute_batch(SETUP)?;
        Ok(Self { connection, previous_hash: [0; 32] })
    }

    pub fn append_one(&mut self, json: &str) -> Result {
        commit(&self.connection, &[row(json, &mut self.previous_hash)?])
    }

    /// Parses and hashes on a second thread, as whyledger does.
    pub fn append_stream(&mut self, ndjson: &[u8], batch_records: usize) -> Result {
        let (batches, to_commit) = sync_channel(1);
        let previous_hash = &mut self.previous_hash;
        thread::scope(|scope| {
            scope.spawn(move || {
                let mut lines = lines(ndjson).peekable();
                while lines.peek().is_some() {
                    let rows: Result<Vec<_>> = lines
                        .by_ref()
                        .take(batch_records)
                        .map(|json| row(json, previous_hash))
                        .collect();
                    if batches.send(rows).is_err() {
                        break;
                    }
                }
            });
            to_commit.into_iter().try_for_each(|rows| commit(&self.connection, &rows?))
        })
    }
}

fn row<'a>(json: &'a str, previous_hash: &mut [u8; 32]) -> Result<Row<'a>> {
    *previous_hash =
        Sha256::new().chain_update(*previous_hash).chain_update(json).finalize().into();
    Ok(Row { record: serde_json::from_str(json)?, hash: *previous_hash, json })
}

fn commit(connection: &Connection, rows: &[Row<'_>]) -> Result {
    connection.prepare_cached("BEGIN IMMEDIATE")?.execute([])?;
    let mut insert = connection.prepare_cached("INSERT INTO records (id, kind, producer, produced_at, hash, json) VALUES (?, ?, ?, ?, ?, ?)")?;
    let mut link = connection.prepare_cached("INSERT INTO edges VALUES (?, ?)")?;
    let mut look_up = connection.prepare_cached("SELECT seq FROM records WHERE id = ?")?;
    let mut in_batch = HashMap::with_capacity(rows.len());
    for Row { record, hash, json } in rows {
        let seq = insert.insert(params![
            record.id,
            record.kind,
            record.provenance.produced_by,
            record.provenance.produced_at,
            hash,
            json
        ])?;
        in_batch.insert(record.id, seq);
        for parent in &record.provenance.derived_from {
            let parent = in_batch
                .get(parent)
                .map_or_else(|| look_up.query_row([parent], |row| row.get(0)), |seq| Ok(*seq))?;
            link.execute([seq, parent])?;
        }
    }
    connection.prepare_cached("COMMIT")?.execute([])?;
    Ok(())
}
